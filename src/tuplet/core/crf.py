"""The bilinear chain CRF's loss, as a function of its parameters.

    score(x, y) = Σ_t [ φ_t(x)ᵀ (s_t W₀_t + W_t Ψ_tᵀ) + b_t ][y_t] + Σ_t [ Ψ_t Z_t Ψ_{t+1}ᵀ ][y_t, y_{t+1}]

Ψ_t (L_t, m_t) holds field t's label vectors. W₀_t (d_t, L_t) is an optional prior, of learnt strength s_t.
Parameters travel as one list of blocks: T of W, T − 1 of Z, T of b, then one s for each prior.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise as neighbours
from typing import Self

import numpy as np

from tuplet.core.arrays import Blocks, Floats, Ints, Matrix
from tuplet.core.bilinear import Side
from tuplet.core.chain import Chain
from tuplet.core.likelihood import Likelihood, Tuples
from tuplet.core.penalties import WEAK_RIDGE, Penalty, Ridge
from tuplet.core.potentials import Potentials


class ChainLoss:
    """Equation 5's loss, in the coordinates of `Side`. Fields that share one feature matrix share its side."""

    def __init__(
        self,
        features: Sequence[Matrix],
        label_vectors: Sequence[Matrix],
        tuples: Tuples,
        priors: Sequence[Floats | None],
        centred: bool = True,
    ) -> None:
        self._sizes = [vectors.shape[0] for vectors in label_vectors]
        self._dtype = features[0].dtype
        self._observation = min(1.0, float(tuples.weights.mean()))  # weights may have been scaled to sum to 1
        self._observe(tuples, features[0].shape[0])
        distinct = {id(x): x for x in features}
        row_weights = np.bincount(tuples.rows, tuples.weights, self._n_rows)
        sides = {key: Side(x, row_weights, centred) for key, x in distinct.items()}
        self._inputs = [sides[id(x)] for x in features]
        self._labels = [
            Side(vectors, counts, centred) for vectors, counts in zip(label_vectors, self._counts, strict=True)
        ]
        self._priors = {t: prior for t, prior in enumerate(priors) if prior is not None}
        self._rotated = {t: self._inputs[t].rotate(prior) for t, prior in self._priors.items()}

    def of_rows(self, kept: Ints) -> Self:
        """The loss of some rows, in the same coordinates, so that one's solution can start the other."""
        part = copy(self)
        part._observe(self._tuples.of_rows(kept), len(kept))
        sides = {side: side.of_rows(kept) for side in set(self._inputs)}
        part._inputs = [sides[side] for side in self._inputs]
        return part

    def _observe(self, tuples: Tuples, n_rows: int) -> None:
        self._tuples, self._n_rows, self.observed = tuples, n_rows, np.unique(tuples.rows)
        for stale in ("_likelihood", "curvature"):
            vars(self).pop(stale, None)
        self.total_weight = float(tuples.weights.sum())
        # Half an observation for every label keeps rare and unseen ones in the metric.
        self._counts = [tuples.counts(t, size) + self._observation / 2 for t, size in enumerate(self._sizes)]

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self._tuples, self._n_rows)

    @cached_property
    def curvature(self) -> Blocks:
        """The Hessian's diagonal, roughly, where every row predicts the label frequencies."""
        pairs = [*zip(self._inputs, self._labels, strict=True), *neighbours(self._labels)]
        blocks = [np.outer(self.total_weight * left.energy, right.energy) for left, right in pairs]
        blocks += self._counts
        blocks += [self._inputs[t].energy @ prior**2 @ self._counts[t][:, None] for t, prior in self._rotated.items()]
        return [block.astype(self._dtype, copy=False) for block in blocks]

    def curvature_of_indicators(self) -> Blocks:
        """Nearer the truth where every label vector is an indicator, since it knows which labels go together."""
        blocks = list(self.curvature)
        fields = len(self._labels)
        for t in range(fields - 1):
            independent = blocks[fields + t]
            blocks[fields + t] = (independent + self._tuples.pair_counts(t, independent.shape)) / 2
        return blocks

    def start(self) -> Blocks:
        """The label frequencies, and each prior as it was given."""
        blocks = [np.zeros_like(block) for block in self.curvature]
        _, _, biases, strengths = self.split(blocks)
        for bias, counts in zip(biases, self._counts, strict=True):
            bias += np.log(counts) - np.log(counts).mean()
        for strength in strengths.values():
            strength += 1
        return blocks

    def penalties(self, unary: Penalty, pairwise: Penalty) -> list[Penalty]:
        """A penalty for each block."""
        fields = len(self._labels)
        weak: Penalty = Ridge(WEAK_RIDGE * self._observation)
        return [unary] * fields + [pairwise] * (fields - 1) + [weak] * (fields + len(self._priors))

    def _scores(self, blocks: Blocks) -> Potentials:
        """The model, on the features in `Side`'s coordinates."""
        ws, zs, biases, strengths = self.split(blocks)
        weights = [labels.times(w.T).T for labels, w in zip(self._labels, ws, strict=True)]
        for t, strength in strengths.items():
            weights[t] += strength * self._rotated[t]
        return Potentials(weights, biases, self._pairwise(zs))

    def _chain(self, blocks: Blocks) -> Chain:
        scores = self._scores(blocks)
        unary = [inputs.times(weights) for inputs, weights in zip(self._inputs, scores.weights, strict=True)]
        for table, bias in zip(unary, scores.biases, strict=True):
            table += bias
        return Chain(unary, scores.pairwise)

    def _in_scores(self, chain: Chain) -> tuple[float, list[Floats], list[Floats]]:
        """The value, and its gradients in the unary and in the pairwise scores."""
        return self._likelihood.value_and_gradient(chain)

    def value(self, blocks: Blocks) -> float:
        return self._likelihood.value(self._chain(blocks))

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        value, by_unary, by_pair = self._in_scores(self._chain(blocks))
        by_table = [inputs.transposed_times(g) for inputs, g in zip(self._inputs, by_unary, strict=True)]
        by_right = by_table + [left.transposed_times(g) for left, g in zip(self._labels, by_pair, strict=False)]
        rights = self._labels + self._labels[1:]
        gradient = [side.transposed_times(g.T).T for side, g in zip(rights, by_right, strict=True)]
        gradient += [g.sum(axis=0) for g in by_unary]
        gradient += [np.atleast_1d((by_table[t] * prior).sum()) for t, prior in self._rotated.items()]
        return value, gradient

    def potentials(self, blocks: Blocks) -> Potentials:
        """The same model, on the caller's features."""
        ws, zs, biases, strengths = self.split(blocks)
        weights = [
            inputs.unrotate(labels.times(w.T).T)
            for inputs, labels, w in zip(self._inputs, self._labels, ws, strict=True)
        ]
        for t, strength in strengths.items():
            weights[t] += strength * self._priors[t]
        shifted = [b - inputs.mean @ w for b, inputs, w in zip(biases, self._inputs, weights, strict=True)]
        return Potentials(weights, shifted, self._pairwise(zs))

    def coefficients(self, blocks: Blocks) -> tuple[Blocks, Blocks]:
        """The paper's W and Z, on the caller's features and label vectors."""
        fields = len(self._labels)
        sides = zip(self._inputs + self._labels[:-1], blocks, self._labels + self._labels[1:], strict=False)
        found = [left.unrotate(right.unrotate(block.T).T) for left, block, right in sides]
        return found[:fields], found[fields:]

    def blocks(self, ws: Blocks, zs: Blocks, biases: Blocks, strengths: Sequence[float]) -> Blocks:
        """The inverse of `coefficients`, with the biases of `potentials`, and a strength for each field."""
        sides = zip(self._inputs + self._labels[:-1], ws + zs, self._labels + self._labels[1:], strict=True)
        found = [left.rotate(right.rotate(block.T).T) for left, block, right in sides]
        found += [np.zeros_like(bias) for bias in biases] + [np.array([strengths[t]]) for t in self._priors]
        found = [block.astype(self._dtype, order="C") for block in found]
        for block, bias, shift in zip(self.split(found)[2], biases, self.potentials(found).biases, strict=True):
            block += bias - shift
        return found

    def _pairwise(self, zs: Blocks) -> list[Floats]:
        pairs = zip(neighbours(self._labels), zs, strict=True)
        return [left.times(right.times(z.T).T) for (left, right), z in pairs]

    def split(self, blocks: Blocks) -> tuple[Blocks, Blocks, Blocks, dict[int, Floats]]:
        """The Ws, the Zs, the biases, and the priors' strengths by field."""
        fields = len(self._labels)
        strengths = dict(zip(self._priors, blocks[3 * fields - 1 :], strict=True))
        return (
            blocks[:fields],
            blocks[fields : 2 * fields - 1],
            blocks[2 * fields - 1 : 3 * fields - 1],
            strengths,
        )
