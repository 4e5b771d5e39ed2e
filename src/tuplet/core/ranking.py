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

PairFeatures = Callable[[Ints, Ints], Matrix]  # f: from the rows and the labels of m pairs, to m rows of features


@dataclass(frozen=True)
class Pairs:
    """Row i's pairs are starts[i] to starts[i + 1]: its candidates up to splits[i], then its negatives."""

    starts: Ints
    splits: Ints
    labels: Ints

    @classmethod
    def of(cls, candidates: sparse.csr_array, negative_starts: Ints, negatives: Ints) -> "Pairs":
        """From a mask of the candidates, and all rows' negatives end to end."""
        starts = candidates.indptr.astype(np.int64) + negative_starts
        splits = starts[:-1] + np.diff(candidates.indptr)
        pairs = cls(starts, splits, np.empty(starts[-1], np.int32))
        is_candidate = pairs.is_candidate
        pairs.labels[is_candidate] = candidates.indices
        pairs.labels[~is_candidate] = negatives
        return pairs

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.splits), dtype=np.int32), np.diff(self.starts))

    @property
    def is_candidate(self) -> Mask:
        n_candidates = self.splits - self.starts[:-1]
        n_negatives = self.starts[1:] - self.splits
        alternating_sizes = np.column_stack([n_candidates, n_negatives]).ravel()
        return np.repeat(np.tile([True, False], len(self.splits)), alternating_sizes)


def pair_scores(starts: Ints, labels: Ints, projected: Floats, vectors: sparse.csr_array) -> Floats:
    """projected[row] · vectors[label] for each pair, where `projected` is X W + b."""
    return _gather(starts, labels, np.ascontiguousarray(projected), vectors.indptr, vectors.indices, vectors.data)


@compiled(fastmath=True)
def _gather(starts: Ints, labels: Ints, projected: Floats, indptr: Ints, indices: Ints, data: Floats) -> Floats:
    """`pair_scores`, on the three arrays of the sparse label vectors."""
    scores = np.zeros(len(labels))
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            for entry in range(indptr[labels[pair]], indptr[labels[pair] + 1]):
                scores[pair] += projected[row, indices[entry]] * data[entry]
    return scores


@compiled(fastmath=True)
def _scatter(
    starts: Ints, labels: Ints, slopes: Floats, indptr: Ints, indices: Ints, data: Floats, out: Floats
) -> None:
    """The transpose of `_gather`: add slope × vectors[label] to out[row] for each pair."""
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            if slopes[pair] != 0:
                for entry in range(indptr[labels[pair]], indptr[labels[pair] + 1]):
                    out[row, indices[entry]] += slopes[pair] * data[entry]


class PairLoss(Protocol):
    """A loss as a function of the scores of `pairs`."""

    pairs: Pairs
    row_curvature: float  # roughly, the second derivative in a row's scores

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """The loss, and its slope in each pair's score."""


class Hinge:
    """ARank: Σ_rows the mean over (candidate, negative) of max(0, 1 − s_i + s_j).

    The corner is rounded over a width of `rounding`, which changes a term by at most an eighth of that.
    """

    row_curvature = 1.0

    def __init__(self, pairs: Pairs, rounding: float = 0.05) -> None:
        self.pairs = pairs
        self._rounding = rounding

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        return _hinge(self.pairs.starts, self.pairs.splits, scores, self._rounding)


@compiled(fastmath=True)
def _hinge(starts: Ints, splits: Ints, scores: Floats, rounding: float) -> tuple[float, Floats]:
    total = 0.0
    slopes = np.zeros(len(scores))
    for row in range(len(splits)):
        negative_scores = scores[splits[row] : starts[row + 1]]
        negative_slopes = slopes[splits[row] : starts[row + 1]]
        weight = 1 / max(1, (splits[row] - starts[row]) * len(negative_scores))
        for i in range(starts[row], splits[row]):
            loss = 0.0
            total_slope = 0.0
            for j in range(len(negative_scores)):
                # Huber's function of the excess: 0, then excess² / (2 rounding), then excess − rounding / 2.
                excess = 1 + rounding / 2 - scores[i] + negative_scores[j]
                slope = min(max(excess / rounding, 0.0), 1.0)
                loss += slope * (excess - slope * rounding / 2)
                total_slope += slope
                negative_slopes[j] += weight * slope
            total += weight * loss
            slopes[i] = -weight * total_slope
    return total, slopes


class CandidateLikelihood:
    """Σ_rows [ −log Σ_{candidates} e^s + log Σ_{negatives} weight × e^s ]. It is not convex.

    `log_weights` has an entry for each pair, which is 0 for a candidate.
    """

    row_curvature = 0.5

    def __init__(self, pairs: Pairs, log_weights: Floats) -> None:
        self.pairs = pairs
        self._log_weights = log_weights

    @classmethod
    def of(cls, candidates: sparse.csr_array, negative_weights: sparse.csr_array) -> "CandidateLikelihood":
        """From a mask of the candidates, and a matrix of the same shape with each negative's weight."""
        pairs = Pairs.of(candidates, negative_weights.indptr, negative_weights.indices)
        log_weights = np.zeros(len(pairs.labels))
        log_weights[~pairs.is_candidate] = np.log(negative_weights.data)
        return cls(pairs, log_weights)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        return _likelihood(self.pairs.starts, self.pairs.splits, scores + self._log_weights)


@compiled(fastmath=True)
def _likelihood(starts: Ints, splits: Ints, scores: Floats) -> tuple[float, Floats]:
    total = 0.0
    slopes = np.zeros(len(scores))
    for row in range(len(splits)):
        candidates = (starts[row], splits[row], -1.0)
        negatives = (splits[row], starts[row + 1], 1.0)
        for start, stop, sign in (candidates, negatives):  # each adds ± log Σ exp, whose slopes are ± a softmax
            peak = scores[start:stop].max()
            mass = 0.0
            for pair in range(start, stop):
                slopes[pair] = np.exp(scores[pair] - peak)
                mass += slopes[pair]
            slopes[start:stop] *= sign / mass
            total += sign * (peak + np.log(mass))
    return total, slopes


class RankingLoss:
    """A loss over pairs, as a function of [W, u, b], in the coordinates of `inputs`.

    `features` holds f, a row for each pair. u is one column, and b is empty without a `bias`.
    """

    def __init__(
        self, inputs: Side, label_vectors: sparse.csr_array, features: Matrix, pair_loss: PairLoss, bias: bool
    ) -> None:
        self.pair_loss = pair_loss
        self.total_weight = float(len(pair_loss.pairs.splits))
        self._inputs = inputs
        self._label_vectors = label_vectors
        self._features = features
        self._has_bias = bias
        self.curvature = self._estimate_curvature()

    def _estimate_curvature(self) -> Blocks:
        """The Hessian's diagonal, roughly: the mean square, over the pairs, of what each parameter multiplies."""
        labels = self.pair_loss.pairs.labels
        label_shares = (np.bincount(labels, minlength=self._label_vectors.shape[0]) + 0.5) / len(labels)
        label_energy = label_shares @ self._label_vectors.power(2)
        feature_energy = np.asarray((self._features * self._features).sum(axis=0)).ravel() / len(labels)
        bias_energy = label_energy if self._has_bias else np.zeros(0)
        energies = [np.outer(self._inputs.energy, label_energy), feature_energy[:, None], bias_energy]
        scale = self.total_weight * self.pair_loss.row_curvature
        return [(scale * energy).astype(self._inputs.energy.dtype) for energy in energies]

    def start(self) -> Blocks:
        return [np.zeros_like(block) for block in self.curvature]

    def scores(self, blocks: Blocks) -> Floats:
        """s(i, r) for each pair."""
        w, u, b = blocks
        pairs = self.pair_loss.pairs
        projected = self._inputs.times(w)
        if self._has_bias:
            projected += b
        return pair_scores(pairs.starts, pairs.labels, projected, self._label_vectors) + self._features @ u[:, 0]

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        value, slopes = self.pair_loss(self.scores(blocks))
        pairs = self.pair_loss.pairs
        vectors = self._label_vectors
        dtype = blocks[0].dtype

        by_projected = np.zeros((len(pairs.splits), vectors.shape[1]), dtype)
        _scatter(pairs.starts, pairs.labels, slopes, vectors.indptr, vectors.indices, vectors.data, by_projected)
        by_w = self._inputs.transposed_times(by_projected)
        by_u = (slopes @ self._features).astype(dtype)[:, None]
        by_b = by_projected.sum(axis=0) if self._has_bias else np.zeros(0, dtype)
        return value, [by_w, by_u, by_b]
