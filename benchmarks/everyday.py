"""The built-in model on everyday photos, beside zero-shot SigLIP 2 and a linear probe, and search by a sentence."""

from functools import partial

import numpy as np
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score
from sklearn.model_selection import ParameterGrid

from benchmarks import flickr
from benchmarks.common import Score, cells, size
from benchmarks.everyday_scores import coco, place_scores, rare_scores, shown, sidecar_words
from tuplet import Annotator, TupleExtractor
from tuplet.photos.fields import FIELDS
from tuplet.photos.likely_tuples import LIKELY
from tuplet.photos.search import Query, Scorer, labels_in
from tuplet.photos.training.vocabulary import Choices, build_vocabulary


class Peer:
    """Labels photos from `scores`, which gives a matrix (n, labels) for each field, by the same rules as Tuplet.

    Its chances are fitted on the dev photos, on each photo's ten best labels.
    """

    def __init__(self, labels, scores):
        self._labels, self._scores, self._lines, dev = labels, scores, {}, coco("dev")
        for name, (best, values) in self._best(dev.vectors).items():
            right = [[labels[name][at] in named for at in row] for row, named in zip(best, dev.named, strict=True)]
            self._lines[name] = LogisticRegression(C=100).fit(values.reshape(-1, 1), np.ravel(right))

    def _best(self, vectors):
        best = {}
        for name, scores in self._scores(vectors).items():
            order = np.argsort(-scores, axis=1)[:, :10]
            best[name] = order, np.take_along_axis(scores, order, axis=1)
        return best

    def __call__(self, vectors):
        results = [{"uncertain": False, "fields": {}} for _ in vectors]
        for name, (best, values) in self._best(vectors).items():
            chances = expit(values * self._lines[name].coef_.item() + self._lines[name].intercept_)
            for result, row, likelihoods in zip(results, best[:, :5], chances[:, :5], strict=True):
                pairs = zip(row, likelihoods, strict=True)
                result["fields"][name] = [{"label": self._labels[name][at], "probability": q} for at, q in pairs]
        for result in results:
            actor = result["fields"]["actor"][0]["label"]
            labels = {"actor": actor}
            for name in ("predicate", "locative"):
                likely = (one["label"] for one in result["fields"][name] if one["probability"] >= LIKELY)
                labels[name] = next((label for label in likely if label != actor), None)
            result["tuples"] = [{"labels": labels}]
        return results


def zero_shot(model):
    """The model's own words, each with its log count in the captions."""
    labels = {name: field.classes[1:] for name, field in model.fields.items()}
    counts = {name: np.zeros(len(labels[name])) for name in FIELDS}
    for name, some in model.training["label_captions"].items():
        counts[name][: len(some)] = some

    def scores(vectors, centred, frequency):
        cosines = {name: (vectors - centred * model.centre) @ model.fields[name].text[1:].T for name in FIELDS}
        return {name: log_softmax(100 * cosines[name] + frequency * np.log1p(counts[name]), axis=1) for name in FIELDS}

    grid = ParameterGrid({"centred": [0, 0.5, 1], "frequency": [0.5, 1, 1.5, 2]})
    return [Peer(labels, partial(scores, **setting)) for setting in list(grid)[: size(None, 1)]]


def linear_probe(model):
    """Ridge regression, one against all, on the model's training photos. It knows the words that those have."""
    train, extractor = coco("train"), TupleExtractor()
    tuples = [[said for some in captions for said in some] for captions in flickr.extracted().values()]
    tuples += [[said for some in extractor.predict(texts) for said in some] for texts in train.captions.values()]
    known = {name: field.numbers for name, field in model.fields.items()}
    vocabulary = build_vocabulary(tuples, Choices(max_labels=0, known=known))
    training = flickr.Training(list(range(len(tuples))), vocabulary)
    vectors = np.vstack([flickr.siglip(flickr.captions()), train.vectors])
    # COCO's photos have fewer captions, so each target is the share of its photo's tuples.
    targets = {name: (y := training.weights(name)) / y.sum(axis=1, keepdims=True).clip(1e-9) for name in FIELDS}

    def peer(alpha):
        probes = {name: Ridge(alpha).fit(vectors, targets[name]) for name in FIELDS}
        labels = {name: list(vocabulary.labels[name]) for name in FIELDS}
        return Peer(labels, lambda x: {name: np.log(probes[name].predict(x).clip(1e-4)) for name in FIELDS})

    return list(map(peer, size([0.03, 0.1, 0.3, 1, 3], [1])))


def best_on_dev(peers):
    def merit(peer):
        scores = coco("dev").scores(peer(coco("dev").vectors))
        return scores["Subject"].value + 10 * scores["Keywords"] + rare_scores(peer, "first")["Rare"].value / 2

    return max(peers, key=merit)


def everyday():
    model, test = Annotator().model, coco("test")
    systems = {
        "Tuplet": partial(model.label, k=1),
        "Zero-shot SigLIP 2": best_on_dev(zero_shot(model)),
        "Linear probe": best_on_dev(linear_probe(model)),
    }
    common, rare = [], []
    for name, label in systems.items():
        labellings = label(test.vectors)
        written = test.keyword_scores(list(map(sidecar_words, labellings)))
        sidecars = {"In sidecars": written["Keywords"], "Their precision ": written["Their precision"]}
        common.append({"System": name} | shown(test.scores(labellings) | sidecars))
        for part, title in {"all": "all", "second": "untouched half"}.items():
            rare.append({"System": f"{name}, {title}"} | shown(rare_scores(label, part) | place_scores(label, part)))
    return {"everyday": common, "rare subjects and places": rare}


def text_search():
    """Each photo's first caption is a query."""
    model, test = Annotator().model, coco("test")
    captions = [texts[0] for texts in test.captions.values()]
    texts = flickr.encoder().encode_text(captions)
    queries = [
        Query(sentences=[text], hints=labels_in(model, said)) for text, said in zip(texts, captions, strict=True)
    ]
    scores = {
        "Tuplet": np.array([Scorer(model, query)(test.vectors) for query in queries]),
        "SigLIP 2": texts @ test.vectors.T,
    }
    ranks = {name: (table > table.diagonal()[:, None]).sum(axis=1) for name, table in scores.items()}
    firsts = {name: Score.ratio(rank == 0) for name, rank in ranks.items()}
    rows = [
        {"System": name}
        | cells(
            {"First": firsts[name], "Tuplet's lead": firsts["Tuplet"] - firsts[name], "In five": Score.ratio(rank < 5)}
        )
        for name, rank in ranks.items()
    ]
    return {"text search": rows}


def label_vectors():
    """New models of COCO's training photos rank its test photos for each rare label."""
    train, test = coco("train"), coco("test")
    variants = {
        "Text vectors and indicators, with the prior": {},
        "Indicators, with the prior": {"label_vectors": "ind"},
        "Text vectors": {"label_vectors": "text", "prior": False},
        "Indicators": {"label_vectors": "ind", "prior": False},
    }
    precisions = {}
    for title, settings in variants.items():
        annotator = Annotator().fit(train.paths, train.captions, start="none", max_labels=size(1000, 5), **settings)
        model, precisions[title] = annotator.model, []
        for field, marginals in zip(model.chain, model.distributions(test.vectors).marginals(), strict=True):
            for number, photos in enumerate(model.training["label_photos"][field.name], start=1):
                truth = [field.classes[number] in named for named in test.named]
                if photos <= 3 and sum(truth) >= size(3, 1):
                    precisions[title].append(average_precision_score(truth, marginals[:, number]))
    scores = {title: Score.ratio(some) for title, some in precisions.items()}
    return {
        "label vectors": [
            {"Labels are": title, "Rare labels": len(precisions[title])}
            | cells({"Mean average precision": score, "Over indicators": score - scores["Indicators"]})
            for title, score in scores.items()
        ]
    }
