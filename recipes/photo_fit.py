"""Fit the built-in photo model's scores. Its constants were chosen on the dev photos.

With x a photo's vector, c the mean photo and t a label's text vector less its field's mean, the unary score is

    learnt label:  (x − c)·(s t + W t + v) + log count + b
    rare actor:    s′ x·t + (x − c)·W t + familiarity + b′

Each field has its s and W, and each learnt label its v and b. Links start from the captions' mutual information.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.correction import CorrectionLoss, Strengths
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated
from tuplet.estimators.fitting import StepCounter
from tuplet.photos.fields import EMPTY
from tuplet.photos.training.vocabulary import Example
from tuplet.progress import Progress

STRENGTHS = Strengths(unary=[0.6] * 3, pairwise=30, bias=3)
ITERATIONS = 40
PRIOR_START = 80  # s, before the fit
INDICATOR, EMPTY_INDICATOR = 0.5, 2.0  # lengths, beside a text vector of length 1
LINK_WEIGHT, LINK_SMOOTHING = 0.7, 0.3
RARE_SCALE, RARE_BIAS = 100, 2.3  # s′ and b′
RARE_ALLOWANCE = 2.0  # training photos that a rare actor may take without being lowered much
STAND_IN_NOISE, STAND_IN_NEIGHBOURS = 0.6, 100


class Corpus:
    """How often captions use each class, and each pair of neighbours. Fields are in the chain's order."""

    def __init__(self, labels: dict[str, list[str]], examples: Sequence[Example]) -> None:
        self.classes = {name: [EMPTY, *words] for name, words in labels.items()}
        sizes = list(map(len, self.classes.values()))
        tuples = self.numbered(examples, np.ones(len(examples)))
        self.n_tuples = len(tuples.rows)
        self.counts = {name: tuples.counts(t, sizes[t]) for t, name in enumerate(self.classes)}
        self.pairs = [np.zeros(shape) for shape in pairwise(sizes)]
        for t, table in enumerate(self.pairs):
            left, right = tuples.labels[:, t], tuples.labels[:, t + 1]
            known = (left != UNKNOWN) & (right != UNKNOWN)
            np.add.at(table, (left[known], right[known]), tuples.weights[known])

    def numbered(self, examples: Sequence[Example], row_weights: Sequence[float]) -> Tuples:
        """The examples' tuples, with labels as the numbers of their classes."""
        numbers = [{label: number for number, label in enumerate(classes)} for classes in self.classes.values()]
        rows, tuples, weights = [], [], []
        for row, example in enumerate(examples):
            for labels, weight in example.items():
                rows.append(row)
                tuples.append([known.get(label, UNKNOWN) for known, label in zip(numbers, labels, strict=True)])
                weights.append(weight * row_weights[row])
        return Tuples(np.array(rows), np.array(tuples), np.array(weights))

    def potentials(self, n_features: int) -> Potentials:
        """Log counts and smoothed pointwise mutual information, which take no notice of the photo."""
        links = []
        for table in self.pairs:
            by_chance = np.outer(table.sum(axis=1) + 0.1, table.sum(axis=0) + 0.1) / table.sum()
            lift = (table + LINK_SMOOTHING) / (by_chance + LINK_SMOOTHING)
            links.append(LINK_WEIGHT * np.log(lift, dtype=np.float32))
        biases = [np.log(counts + 1, dtype=np.float32) for counts in self.counts.values()]
        weights = [np.zeros((n_features, len(bias)), np.float32) for bias in biases]
        return Potentials(weights, biases, links)


class TextSpace:
    """A field's text vectors, less the mean of its learnt labels'."""

    def __init__(self, text: Floats) -> None:
        self.mean = text.mean(axis=0)
        self.centred = np.vstack([np.zeros_like(self.mean), text - self.mean])  # with the empty label's zeros
        self.length = np.sqrt(np.square(text - self.mean).sum(axis=1).mean())  # the root mean square

    @property
    def label_vectors(self) -> Floats:
        """Each class's text vector, and then its indicator."""
        indicators = np.diag([EMPTY_INDICATOR] + [INDICATOR] * (len(self.centred) - 1))
        return np.hstack([self.centred / self.length, indicators], dtype=np.float32)


class Learnt:
    """The model of the labels that captions use often: the corpus's potentials, and a correction that is fitted here.

    `vectors`, `examples` and `row_weights` are by row, and `text` has each field's text vectors.
    """

    def __init__(
        self,
        corpus: Corpus,
        text: dict[str, Floats],
        vectors: Floats,
        centre: Floats,
        examples: Sequence[Example],
        row_weights: Sequence[float],
        progress: Progress,
    ) -> None:
        self.corpus = corpus
        self.centre = centre
        self.spaces = {name: TextSpace(text[name]) for name in corpus.classes}

        base = corpus.potentials(len(centre))
        label_vectors = [space.label_vectors for space in self.spaces.values()]
        priors = [PRIOR_START * space.centred.T for space in self.spaces.values()]
        loss = CorrectionLoss(base, vectors - centre, label_vectors, corpus.numbered(examples, row_weights), priors)
        solver = Accelerated(0.01, ITERATIONS)
        with StepCounter(progress, "Fitting") as on_step:
            solution = solver(loss, loss.ridges(STRENGTHS), loss.start(), on_step)

        # These score x − c, and a model scores x.
        centred = base + loss.potentials(solution.blocks)
        biases = [bias - centre @ weights for bias, weights in zip(centred.biases, centred.weights, strict=True)]
        self.potentials = Potentials(centred.weights, biases, centred.pairwise)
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


def stand_ins(texts: Floats, paired_texts: Floats, paired_photos: Floats) -> Floats:
    """Vectors for photos of which there is only a caption. All three arguments are vectors, a row each.

    A ridge regression on the pairs says what a caption's photo is like. To that is added what it missed of a real photo
    with a similar caption.
    """
    mean_text, mean_photo = texts.mean(axis=0), paired_photos.mean(axis=0)
    texts = texts - mean_text
    paired_texts = paired_texts - mean_text
    paired_photos = paired_photos - mean_photo

    identity = np.eye(len(mean_text), dtype=np.float32)
    inverse = np.linalg.inv(paired_texts.T @ paired_texts + identity)
    mapping = inverse @ (paired_texts.T @ paired_photos + 0.5 * identity)  # shrunk towards half the identity
    leverage = ((paired_texts @ inverse) * paired_texts).sum(axis=1, keepdims=True)
    residuals = (paired_photos - paired_texts @ mapping) / (1 - leverage)  # as if each pair had been left out

    neighbours = np.argsort(-texts @ paired_texts.T, axis=1)[:, :STAND_IN_NEIGHBOURS]
    draws = np.random.default_rng(0).integers(neighbours.shape[1], size=len(texts))
    drawn = neighbours[np.arange(len(texts)), draws]
    return mean_photo + texts @ mapping + STAND_IN_NOISE * residuals[drawn]


def with_rare_actors(learnt: Learnt, text: Floats, familiarity: Floats, photos: Floats) -> Potentials:
    """The learnt potentials, with a class for each text vector at the end of the actors, the chain's last field."""
    space = learnt.spaces["actor"]
    centred = text - space.mean
    shared = learnt.shared["actor"][:, : len(space.mean)] @ (centred / space.length).T  # W t
    # The photo is not centred for the zero-shot part. That would favour the words that the encoder does not know.
    weights = RARE_SCALE * centred.T + shared
    links = _rare_links(learnt, centred)
    highest_biases = (RARE_BIAS + familiarity - learnt.centre @ shared).astype(np.float32)

    # Captions of the training photos hardly use these words, so one that claims many of the photos is lowered.
    biases = highest_biases
    for _ in range(5):
        trial = _extended(learnt.potentials, weights, biases, links)
        claimed = _photos_claimed(trial, photos, len(text))
        biases = biases - np.log(claimed / RARE_ALLOWANCE + np.exp(biases - highest_biases))
    return _extended(learnt.potentials, weights, biases, links)


def _rare_links(learnt: Learnt, centred: Floats) -> Floats:
    """(predicates, rare actors): a rare actor does what similar and common ones do."""
    rare_units, learnt_units = _unit_rows(centred), _unit_rows(learnt.spaces["actor"].centred[1:])
    commonness = np.sqrt(learnt.corpus.counts["actor"][1:] + 1, dtype=np.float32)
    blend = np.exp(10 * rare_units @ learnt_units.T) * commonness
    blend = blend / blend.sum(axis=1, keepdims=True)
    return np.log(np.exp(learnt.potentials.pairwise[-1][:, 1:]) @ blend.T)


def _unit_rows(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _extended(potentials: Potentials, weights: Floats, biases: Floats, links: Floats) -> Potentials:
    """The potentials, with more classes in their last field."""
    return Potentials(
        [*potentials.weights[:-1], np.hstack([potentials.weights[-1], weights])],
        [*potentials.biases[:-1], np.append(potentials.biases[-1], biases)],
        [*potentials.pairwise[:-1], np.hstack([potentials.pairwise[-1], links])],
    )


def _photos_claimed(potentials: Potentials, photos: Floats, n_rare: int) -> Floats:
    """Each rare actor's marginal, summed over the photos."""
    claimed = 0
    for batch in np.array_split(photos, 16):
        actors = potentials.chain([batch] * len(potentials.weights)).marginals()[-1]
        claimed = claimed + actors[:, -n_rare:].sum(axis=0)
    return claimed
