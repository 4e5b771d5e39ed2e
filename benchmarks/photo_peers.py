"""What a practitioner would otherwise pick for photos. Each is a system for `flickr.tuned`, with its grid."""

from collections import Counter
from functools import cache

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid

from benchmarks.flickr import gold, siglip
from tuplet.baselines.spred import SPred, summed_top_k
from tuplet.photos.fields import FIELDS


def _top_five(training, scores):
    return summed_top_k(scores, [list(training.vocabulary.labels[name]) for name in FIELDS], 5).labels


def zero_shot(training):
    """The label's prompts against the photo, perhaps less the mean photo, and plus the label's log frequency."""
    G, mean, text = siglip(gold()[0]), siglip(training.names).mean(axis=0), training.source.text
    counts = {name: np.array(list(training.vocabulary.labels[name].values())) for name in FIELDS}

    def system(centred, frequency):
        return _top_five(
            training, [(G - centred * mean) @ text[name][1:].T + frequency * np.log(counts[name]) for name in FIELDS]
        )

    return system, ParameterGrid({"centred": [0, 1], "frequency": [0, 0.01, 0.015, 0.02, 0.03, 0.05]})


def probe_scores(training, alpha, binary=True):
    targets = [training.weights(name) for name in FIELDS]
    targets = [y > 0 if binary else y for y in targets]
    scores = Ridge(alpha).fit(siglip(training.names), np.hstack(targets)).predict(siglip(gold()[0]))
    return np.split(scores, np.cumsum([y.shape[1] for y in targets])[:-1], axis=1)


def linear_probe(training):
    """Ridge regression, one against all, on whether or how often a label is said. A tuple sums or multiplies."""
    fitted = cache(lambda alpha, binary: probe_scores(training, alpha, binary))

    def system(alpha, binary, product):
        return _top_five(training, [np.log(s.clip(1e-4)) if product else s for s in fitted(alpha, binary)])

    return system, ParameterGrid(
        {"alpha": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3], "binary": [0, 1], "product": [0, 1]}
    )


def linear_svms(training):
    """The paper's SPred: a probe with a hinge."""
    X, G = siglip(training.names), siglip(gold()[0])
    return lambda C: SPred(C).fit(X, training.named).predict_top_k(G).labels, ParameterGrid({"C": [0.1, 0.3, 1, 3]})


def caption_transfer(training):
    """The tuples of the nearest training photos' captions vote, the nearer with more weight."""
    X = siglip(training.names)
    unit = [
        (v := vectors - X.mean(axis=0)) / np.linalg.norm(v, axis=1, keepdims=True) for vectors in (siglip(gold()[0]), X)
    ]
    similarities = unit[0] @ unit[1].T
    nearest = np.argsort(-similarities, axis=1)[:, :300]
    complete = [{t: weight for t, weight in example.items() if all(t)} for example in training.vocabulary.examples]

    def system(neighbours, temperature):
        found = []
        for row, near in zip(similarities, nearest[:, :neighbours], strict=True):
            votes = Counter()
            for photo, closeness in zip(near, np.exp(row[near].astype(float) / temperature).tolist(), strict=True):
                for labels, weight in complete[photo].items():
                    votes[labels] += closeness * weight
            found.append([labels for labels, _ in votes.most_common(5)])
        return found

    return system, ParameterGrid({"neighbours": [10, 30, 100, 300], "temperature": [0.05, 0.1, 0.2, 0.4, 0.8]})


PEERS = {
    "Zero-shot SigLIP 2": zero_shot,
    "Linear probe": linear_probe,
    "Linear SVMs": linear_svms,
    "Nearest-neighbour captions": caption_transfer,
}
