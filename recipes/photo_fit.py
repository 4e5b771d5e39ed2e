"""Fit the built-in photo model's scores. Its constants were chosen on the dev photos.

With x a photo's vector, c the mean photo and t a label's text vector less its field's mean, the unary score is

    learnt label:  (x − c)·(s t + W t + v) + log count + b
    rare actor:    s′ x·t + (x − c)·W t + familiarity + b′

Each field has its s and W, and each learnt label its v and b. Links start from the captions' mutual information.
"""

from itertools import pairwise

import numpy as np

from tuplet.core.correction import CorrectionLoss, Strengths
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated
from tuplet.estimators.fitting import counter
from tuplet.photos.fields import EMPTY

STRENGTHS = Strengths(unary=[0.6] * 3, pairwise=30, bias=3)
ITERATIONS = 40
PRIOR_START = 80
INDICATOR, EMPTY_INDICATOR = 0.5, 2.0  # lengths, beside a text vector of length 1
LINK_WEIGHT, LINK_SMOOTHING = 0.7, 0.3
RARE_SCALE, RARE_BIAS = 100, 2.3
RARE_ALLOWANCE = 2.0  # training photos that a rare actor may take without being lowered much
STAND_IN_NOISE = 0.6


class Corpus:
    """How often captions use each class, and each pair of neighbours. Fields are in the chain's order."""

    def __init__(self, labels, examples):
        self.classes = {name: [EMPTY, *some] for name, some in labels.items()}
        tuples = self.numbered(examples, np.ones(len(examples)))
        sizes = list(map(len, self.classes.values()))
        self.n_tuples = len(tuples.rows)
        self.counts = {name: tuples.counts(t, sizes[t]) for t, name in enumerate(self.classes)}
        self.pairs = [np.zeros(shape) for shape in pairwise(sizes)]
        for t, table in enumerate(self.pairs):
            known = (tuples.labels[:, t : t + 2] != UNKNOWN).all(axis=1)
            np.add.at(table, tuple(tuples.labels[known, t : t + 2].T), tuples.weights[known])

    def numbered(self, examples, row_weights):
        numbers = [{label: number for number, label in enumerate(some)} for some in self.classes.values()]
        rows, labels, weights = [], [], []
        for row, example in enumerate(examples):
            for written, weight in example.items():
                rows.append(row)
                labels.append([known.get(label, UNKNOWN) for known, label in zip(numbers, written, strict=True)])
                weights.append(weight * row_weights[row])
        return Tuples(np.array(rows), np.array(labels), np.array(weights))

    def potentials(self, n_features):
        """Log counts and smoothed pointwise mutual information, which take no notice of the photo."""
        links = []
        for table in self.pairs:
            by_chance = np.outer(table.sum(axis=1) + 0.1, table.sum(axis=0) + 0.1) / table.sum()
            links.append(
                LINK_WEIGHT * np.log((table + LINK_SMOOTHING) / (by_chance + LINK_SMOOTHING), dtype=np.float32)
            )
        biases = [np.log(counts + 1, dtype=np.float32) for counts in self.counts.values()]
        return Potentials([np.zeros((n_features, len(bias)), np.float32) for bias in biases], biases, links)


class TextSpace:
    """A field's text vectors, less the mean of its learnt labels'."""

    def __init__(self, text):
        self.mean = text.mean(axis=0)
        self.centred = np.vstack([np.zeros_like(self.mean), text - self.mean])  # with the empty label's zeros
        self.length = np.sqrt(np.square(text - self.mean).sum(axis=1).mean())

    @property
    def label_vectors(self):
        indicators = np.diag([EMPTY_INDICATOR] + [INDICATOR] * (len(self.centred) - 1))
        return np.hstack([self.centred / self.length, indicators], dtype=np.float32)


class Learnt:
    """The model of the labels that captions use often."""

    def __init__(self, corpus, text, vectors, centre, examples, row_weights, progress):
        self.corpus, self.centre = corpus, centre
        self.spaces = {name: TextSpace(text[name]) for name in corpus.classes}
        base = corpus.potentials(len(centre))
        loss = CorrectionLoss(
            base,
            vectors - centre,
            [space.label_vectors for space in self.spaces.values()],
            corpus.numbered(examples, row_weights),
            [PRIOR_START * space.centred.T for space in self.spaces.values()],
        )
        solution = Accelerated(0.01, ITERATIONS)(
            loss, loss.ridges(STRENGTHS), loss.start(), counter(progress, "Fitting")
        )
        about_centre = base + loss.potentials(solution.blocks)
        biases = [b - centre @ w for b, w in zip(about_centre.biases, about_centre.weights, strict=True)]
        self.potentials = Potentials(about_centre.weights, biases, about_centre.pairwise)
        self.shared = dict(zip(self.spaces, loss.coefficients(solution.blocks)[0], strict=True))  # W, then each v
        scales = loss.split(solution.blocks)[3].values()
        self.strengths = {name: PRIOR_START * scale.item() for name, scale in zip(self.spaces, scales, strict=True)}
        self.record = {
            "label_vectors": dict.fromkeys(self.spaces, "ind+text"),
            "penalty": "ridge",
            "c1": STRENGTHS.unary[0],
            "c2": STRENGTHS.pairwise,
            "solver": "accelerated",
            "history": [round(objective, 2) for objective in solution.history],
            "optimality": solution.optimality,
        }


def stand_ins(texts, paired_texts, paired_photos):
    """Vectors for photos of which there is only a caption.

    A ridge regression on the pairs says what a caption's photo is like. To that is added what it missed of a real photo
    with a similar caption.
    """
    mean_text, mean_photo = texts.mean(axis=0), paired_photos.mean(axis=0)
    texts, paired = texts - mean_text, paired_texts - mean_text
    identity = np.eye(len(mean_text), dtype=np.float32)
    inverse = np.linalg.inv(paired.T @ paired + identity)
    mapping = inverse @ (paired.T @ (paired_photos - mean_photo) + 0.5 * identity)  # shrunk towards half the identity
    leverage = ((paired @ inverse) * paired).sum(axis=1, keepdims=True)
    missed = (paired_photos - mean_photo - paired @ mapping) / (1 - leverage)  # as if each had been left out
    similar = np.argsort(-texts @ paired.T, axis=1)[:, :100]
    drawn = similar[np.arange(len(texts)), np.random.default_rng(0).integers(similar.shape[1], size=len(texts))]
    return mean_photo + texts @ mapping + STAND_IN_NOISE * missed[drawn]


def with_rare_actors(learnt, text, familiarity, photos):
    """The learnt potentials, with a class at the end of the actors' for each text vector."""
    space, before = learnt.spaces["actor"], learnt.potentials
    centred = text - space.mean
    shared = learnt.shared["actor"][:, : len(space.mean)] @ (centred / space.length).T
    # The photo is not centred for the zero-shot part. That would favour the words that the encoder does not know.
    weights = RARE_SCALE * centred.T + shared
    hoped = (RARE_BIAS + familiarity - learnt.centre @ shared).astype(np.float32)

    # A rare actor does what similar and common ones do.
    unit, learnt_unit = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (centred, space.centred[1:]))
    blend = np.exp(10 * unit @ learnt_unit.T) * np.sqrt(learnt.corpus.counts["actor"][1:] + 1, dtype=np.float32)
    links = np.log(np.exp(before.pairwise[-1][:, 1:]) @ (blend / blend.sum(axis=1, keepdims=True)).T)

    def potentials(biases):
        return Potentials(
            [*before.weights[:-1], np.hstack([before.weights[-1], weights])],
            [*before.biases[:-1], np.append(before.biases[-1], biases)],
            [*before.pairwise[:-1], np.hstack([before.pairwise[-1], links])],
        )

    # Captions of the training photos hardly use these words, so one that claims many of the photos is lowered.
    biases = hoped
    for _ in range(5):
        trial = potentials(biases)
        batches = np.array_split(photos, 16)
        claimed = sum(trial.chain([x] * 3).marginals()[-1][:, -len(text) :].sum(axis=0) for x in batches)
        biases = biases - np.log(claimed / RARE_ALLOWANCE + np.exp(biases - hoped))
    return potentials(biases)
