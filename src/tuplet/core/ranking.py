"""Losses for learning from candidate sets, over the bilinear score

    s(i, r) = x_iᵀ W ψ_r + uᵀ f(i, r) + bᵀ ψ_r

on a fixed list of (row, label) pairs. X W has a row per input and ψ a row per label, so the outer product
of the two is never built. Parameters travel as the blocks [W, u, b].
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Blocks, Floats, Ints, Mask, Matrix
from tuplet.core.bilinear import Side
from tuplet.core.compiling import compiled

PairFeatures = Callable[[Ints, Ints], Matrix]


@dataclass(frozen=True)
class Pairs:
    """Row i's pairs are starts[i] to starts[i + 1]: its candidates up to splits[i], then its negatives."""

    starts: Ints
    splits: Ints
    labels: Ints

    @classmethod
    def of(cls, candidates: sparse.csr_array, negative_starts: Ints, negatives: Ints) -> "Pairs":
        starts = candidates.indptr.astype(np.int64) + negative_starts
        splits = starts[:-1] + np.diff(candidates.indptr)
        pairs = cls(starts, splits, np.empty(starts[-1], np.int32))
        pairs.labels[pairs.is_candidate], pairs.labels[~pairs.is_candidate] = candidates.indices, negatives
        return pairs

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.splits), dtype=np.int32), np.diff(self.starts))

    @property
    def is_candidate(self) -> Mask:
        sizes = np.column_stack([self.splits - self.starts[:-1], self.starts[1:] - self.splits]).ravel()
        return np.repeat(np.tile([True, False], len(self.splits)), sizes)


@compiled(fastmath=True)
def _gather(starts: Ints, labels: Ints, hidden: Floats, first: Ints, columns: Ints, values: Floats) -> Floats:
    scores = np.zeros(len(labels))
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            for entry in range(first[labels[pair]], first[labels[pair] + 1]):
                scores[pair] += hidden[row, columns[entry]] * values[entry]
    return scores


@compiled(fastmath=True)
def _scatter(
    starts: Ints, labels: Ints, slopes: Floats, first: Ints, columns: Ints, values: Floats, out: Floats
) -> None:
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            if slopes[pair] != 0:
                for entry in range(first[labels[pair]], first[labels[pair] + 1]):
                    out[row, columns[entry]] += slopes[pair] * values[entry]


def pair_scores(starts: Ints, labels: Ints, hidden: Floats, vectors: sparse.csr_array) -> Floats:
    """hidden[row] · vectors[label] for each pair."""
    return _gather(starts, labels, np.ascontiguousarray(hidden), vectors.indptr, vectors.indices, vectors.data)


class PairLoss(Protocol):
    stiffness: float  # roughly, the second derivative in a row's scores

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """The loss, and its slope in each pair's score."""


class Hinge:
    """ARank: Σ_rows the mean over (candidate, negative) of max(0, 1 − s_i + s_j).

    The corner is rounded over a width of `rounding`, which changes a term by at most an eighth of that.
    """

    stiffness = 1.0

    def __init__(self, pairs: Pairs, rounding: float = 0.05) -> None:
        self._pairs, self._rounding = pairs, rounding

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        return _hinge(self._pairs.starts, self._pairs.splits, scores, self._rounding)


@compiled(fastmath=True)
def _hinge(starts: Ints, splits: Ints, scores: Floats, rounding: float) -> tuple[float, Floats]:
    total, slopes = 0.0, np.zeros(len(scores))
    for row in range(len(splits)):
        negatives, theirs = scores[splits[row] : starts[row + 1]], slopes[splits[row] : starts[row + 1]]
        weight = 1 / max(1, (splits[row] - starts[row]) * len(negatives))
        for i in range(starts[row], splits[row]):
            loss = pull = 0.0
            for j in range(len(negatives)):
                excess = 1 + rounding / 2 - scores[i] + negatives[j]
                slope = min(max(excess / rounding, 0.0), 1.0)
                loss += slope * (excess - slope * rounding / 2)
                pull += slope
                theirs[j] += weight * slope
            total += weight * loss
            slopes[i] = -weight * pull
    return total, slopes


class CandidateLikelihood:
    """Σ_rows [ −log Σ_{candidates} e^s + log Σ_{negatives} share × e^s ]. It is not convex."""

    stiffness = 0.5

    def __init__(self, pairs: Pairs, log_shares: Floats) -> None:
        self._pairs, self._log_shares = pairs, log_shares

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        return _likelihood(self._pairs.starts, self._pairs.splits, scores + self._log_shares)


@compiled(fastmath=True)
def _likelihood(starts: Ints, splits: Ints, scores: Floats) -> tuple[float, Floats]:
    total, slopes = 0.0, np.zeros(len(scores))
    for row in range(len(splits)):
        for first, last, sign in ((starts[row], splits[row], -1.0), (splits[row], starts[row + 1], 1.0)):
            peak, mass = scores[first:last].max(), 0.0
            for pair in range(first, last):
                slopes[pair] = np.exp(scores[pair] - peak)
                mass += slopes[pair]
            slopes[first:last] *= sign / mass
            total += sign * (peak + np.log(mass))
    return total, slopes


class RankingLoss:
    """A loss over pairs, as a function of [W, u, b], in the coordinates of `inputs`. b is empty without a bias."""

    def __init__(
        self,
        inputs: Side,
        vectors: sparse.csr_array,
        pairs: Pairs,
        features: Matrix,
        loss: PairLoss,
        bias: bool,
    ) -> None:
        self._inputs, self._vectors, self._pairs, self._features, self._loss = inputs, vectors, pairs, features, loss
        self.total_weight = float(len(pairs.splits))
        shares = (np.bincount(pairs.labels, minlength=vectors.shape[0]) + 0.5) / len(pairs.labels)
        energy, scale = shares @ vectors.power(2), self.total_weight * loss.stiffness
        spread = np.asarray((features * features).sum(axis=0)).ravel() / len(pairs.labels)
        blocks = [np.outer(inputs.energy, energy), spread[:, None], energy if bias else energy[:0]]
        self.curvature = [(scale * block).astype(inputs.energy.dtype) for block in blocks]

    def start(self) -> Blocks:
        return [np.zeros_like(block) for block in self.curvature]

    def scores(self, blocks: Blocks) -> Floats:
        w, u, b = blocks
        hidden = self._inputs.times(w)
        if len(b):
            hidden += b
        return pair_scores(self._pairs.starts, self._pairs.labels, hidden, self._vectors) + self._features @ u[:, 0]

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        value, slopes = self._loss(self.scores(blocks))
        pairs, vectors, dtype = self._pairs, self._vectors, blocks[0].dtype
        by_hidden = np.zeros((len(pairs.splits), vectors.shape[1]), dtype)
        _scatter(pairs.starts, pairs.labels, slopes, vectors.indptr, vectors.indices, vectors.data, by_hidden)
        by_bias = by_hidden.sum(axis=0)[: len(blocks[2])]
        return value, [
            self._inputs.transposed_times(by_hidden),
            (slopes @ self._features).astype(dtype)[:, None],
            by_bias,
        ]
