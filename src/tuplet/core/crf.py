"""The bilinear chain CRF's loss, as a function of its parameters.

    score(x, y) = Σ_t [ φ_t(x)ᵀ (s_t W₀_t + W_t Ψ_tᵀ) + b_t ][y_t] + Σ_t [ Ψ_t Z_t Ψ_{t+1}ᵀ ][y_t, y_{t+1}]

Ψ_t (L_t, m_t) holds field t's label vectors. W₀_t (d_t, L_t) is an optional prior, of learnt strength s_t.
Parameters travel as one list of blocks: T of W, T − 1 of Z, T of b, then one s for each prior.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise as neighbours
from typing import NamedTuple, Self

import numpy as np

from tuplet.core.arrays import Blocks, Floats, Ints, Matrix
from tuplet.core.bilinear import Side
from tuplet.core.chain import Chain
from tuplet.core.likelihood import Evaluation, Likelihood, Tuples
from tuplet.core.penalties import WEAK_RIDGE, Penalty, Ridge
from tuplet.core.potentials import Potentials


class Parameters(NamedTuple):
    """A list of blocks, by name. They are views: writing into one changes the list's."""

    unary: Blocks  # W_t
    pairwise: Blocks  # Z_t
    biases: Blocks  # b_t
    prior_strengths: dict[int, Floats]  # s_t of shape (1,), for each t that has a prior


class ChainLoss:
    """Equation 5's loss, in the coordinates of `Side`. Fields that share one feature matrix share its side."""

    observed: Ints  # the rows that have a tuple
    total_weight: float  # of the tuples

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
        self._unit_weight = min(1.0, float(tuples.weights.mean()))  # weights may have been scaled to sum to 1
        self._set_tuples(tuples, features[0].shape[0])

        row_weights = np.bincount(tuples.rows, tuples.weights, self._n_rows)
        distinct = {id(matrix): matrix for matrix in features}
        sides = {key: Side(matrix, row_weights, centred) for key, matrix in distinct.items()}
        self._inputs = [sides[id(matrix)] for matrix in features]
        self._labels = [Side(vectors, self._counts[t], centred) for t, vectors in enumerate(label_vectors)]
        self._priors = {t: prior for t, prior in enumerate(priors) if prior is not None}
        self._rotated_priors = {t: self._inputs[t].rotate(prior) for t, prior in self._priors.items()}

    def of_rows(self, kept: Ints) -> Self:
        """The loss of some rows, in the same coordinates, so that one's solution can start the other."""
        part = copy(self)
        part._set_tuples(self._tuples.of_rows(kept), len(kept))
        sides = {side: side.of_rows(kept) for side in set(self._inputs)}
        part._inputs = [sides[side] for side in self._inputs]
        return part

    def _set_tuples(self, tuples: Tuples, n_rows: int) -> None:
        self._tuples = tuples
        self._n_rows = n_rows
        self.observed = np.unique(tuples.rows)
        self.total_weight = float(tuples.weights.sum())
        # Half an observation for every label keeps rare and unseen ones in the metric.
        self._counts = [tuples.counts(t, size) + self._unit_weight / 2 for t, size in enumerate(self._sizes)]
        for cached in ("_likelihood", "curvature"):
            vars(self).pop(cached, None)

    # The loss and its gradient

    def value(self, blocks: Blocks) -> float:
        return self._likelihood.value(self._chain(blocks))

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        """The value, and its gradient in each block.

        Each table of scores is A M Bᵀ, with a block M between two sides. If G is the gradient in the table, then
        Aᵀ G B is the gradient in M.
        """
        value, unary_gradients, pairwise_gradients = self._evaluate(self._chain(blocks))
        by_weights = [self._inputs[t].transposed_times(g) for t, g in enumerate(unary_gradients)]  # (d_t, L_t)
        by_links = [self._labels[t].transposed_times(g) for t, g in enumerate(pairwise_gradients)]  # (m_t, L_{t+1})

        gradient = [self._labels[t].transposed_times(g.T).T for t, g in enumerate(by_weights)]
        gradient += [self._labels[t + 1].transposed_times(g.T).T for t, g in enumerate(by_links)]
        gradient += [g.sum(axis=0) for g in unary_gradients]
        gradient += [np.atleast_1d((by_weights[t] * prior).sum()) for t, prior in self._rotated_priors.items()]
        return value, gradient

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self._tuples, self._n_rows)

    def _evaluate(self, chain: Chain) -> Evaluation:
        """The loss as a function of the scores. A subclass may add terms."""
        return self._likelihood.value_and_gradient(chain)

    def _chain(self, blocks: Blocks) -> Chain:
        potentials = self._rotated_potentials(blocks)
        unary = []
        for inputs, weights, bias in zip(self._inputs, potentials.weights, potentials.biases, strict=True):
            scores = inputs.times(weights)
            scores += bias
            unary.append(scores)
        return Chain(unary, potentials.pairwise)

    def _rotated_potentials(self, blocks: Blocks) -> Potentials:
        """The model, on the features in `Side`'s coordinates."""
        parameters = self.split(blocks)
        weights = self._label_weights(parameters.unary)
        for t, strength in parameters.prior_strengths.items():
            weights[t] += strength * self._rotated_priors[t]
        return Potentials(weights, parameters.biases, self._pairwise_tables(parameters.pairwise))

    def _label_weights(self, unary: Blocks) -> list[Floats]:
        """W_t Ψ_tᵀ for each field."""
        return [self._labels[t].times(w.T).T for t, w in enumerate(unary)]

    def _pairwise_tables(self, pairwise: Blocks) -> list[Floats]:
        """Ψ_t Z_t Ψ_{t+1}ᵀ for each link."""
        return [self._labels[t].times(self._labels[t + 1].times(z.T).T) for t, z in enumerate(pairwise)]

    # What a solver needs besides

    @cached_property
    def curvature(self) -> Blocks:
        """The Hessian's diagonal, roughly, where every row predicts the label frequencies."""
        blocks = [np.outer(self.total_weight * left.energy, right.energy) for left, right in self._sides_of_matrices()]
        blocks += self._counts
        for t, prior in self._rotated_priors.items():
            blocks.append(self._inputs[t].energy @ prior**2 @ self._counts[t][:, None])
        return [block.astype(self._dtype, copy=False) for block in blocks]

    def curvature_of_indicators(self) -> Blocks:
        """A better `curvature` where every label vector is an indicator, since it knows which labels go together."""
        blocks = list(self.curvature)
        n_fields = len(self._labels)
        for t, if_independent in enumerate(self.split(self.curvature).pairwise):
            blocks[n_fields + t] = (if_independent + self._tuples.pair_counts(t, if_independent.shape)) / 2
        return blocks

    def start(self) -> Blocks:
        """The label frequencies, and each prior as it was given."""
        blocks = [np.zeros_like(block) for block in self.curvature]
        parameters = self.split(blocks)
        for bias, counts in zip(parameters.biases, self._counts, strict=True):
            bias += np.log(counts) - np.log(counts).mean()
        for strength in parameters.prior_strengths.values():
            strength += 1
        return blocks

    def penalties(self, unary: Penalty, pairwise: Penalty) -> list[Penalty]:
        """A penalty for each block. The biases and the priors' strengths get a weak ridge."""
        n_fields = len(self._labels)
        weak: Penalty = Ridge(WEAK_RIDGE * self._unit_weight)
        return [unary] * n_fields + [pairwise] * (n_fields - 1) + [weak] * (n_fields + len(self._priors))

    # Between the blocks and the caller's coordinates

    def split(self, blocks: Blocks) -> Parameters:
        n_fields = len(self._labels)
        n_matrices = 2 * n_fields - 1
        return Parameters(
            unary=blocks[:n_fields],
            pairwise=blocks[n_fields:n_matrices],
            biases=blocks[n_matrices : n_matrices + n_fields],
            prior_strengths=dict(zip(self._priors, blocks[n_matrices + n_fields :], strict=True)),
        )

    def potentials(self, blocks: Blocks) -> Potentials:
        """The model, on the caller's features."""
        parameters = self.split(blocks)
        weights = [self._inputs[t].unrotate(w) for t, w in enumerate(self._label_weights(parameters.unary))]
        for t, strength in parameters.prior_strengths.items():
            weights[t] += strength * self._priors[t]
        biases = [bias - self._inputs[t].mean @ weights[t] for t, bias in enumerate(parameters.biases)]
        return Potentials(weights, biases, self._pairwise_tables(parameters.pairwise))

    def coefficients(self, blocks: Blocks) -> tuple[Blocks, Blocks]:
        """The paper's Ws and Zs, on the caller's features and label vectors."""
        matrices = []
        for (left, right), block in zip(self._sides_of_matrices(), blocks, strict=False):
            matrices.append(left.unrotate(right.unrotate(block.T).T))
        n_fields = len(self._labels)
        return matrices[:n_fields], matrices[n_fields:]

    def blocks(self, unary: Blocks, pairwise: Blocks, biases: Blocks, prior_strengths: Sequence[float]) -> Blocks:
        """The inverse of `coefficients`. It also takes the biases of `potentials`, and a strength for each field."""
        blocks = []
        for (left, right), matrix in zip(self._sides_of_matrices(), unary + pairwise, strict=True):
            blocks.append(left.rotate(right.rotate(matrix.T).T))
        blocks += [np.zeros_like(bias) for bias in biases]
        blocks += [np.array([prior_strengths[t]]) for t in self._priors]
        blocks = [block.astype(self._dtype, order="C") for block in blocks]

        centring_shifts = self.potentials(blocks).biases  # all that they hold, while the blocks' biases are zero
        for block, bias, shift in zip(self.split(blocks).biases, biases, centring_shifts, strict=True):
            block += bias - shift
        return blocks

    def _sides_of_matrices(self) -> list[tuple[Side, Side]]:
        """The left and the right side of each W, and then of each Z."""
        return [*zip(self._inputs, self._labels, strict=True), *neighbours(self._labels)]
