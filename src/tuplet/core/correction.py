"""The bilinear chain CRF as a correction to scores that stay fixed.

    score(x, y) = base(x, y) + the score of `ChainLoss`

With all parameters at zero the model is the base, so a ridge pulls towards the base rather than towards ignorance.
For the same reason nothing is centred: a row whose features are zero keeps the base's scores, but for the biases.

A row may also *deny* a label. That costs −weight × log (1 − P(label | row)).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tuplet.core.arrays import Blocks, Floats, Ints, Mask, Matrix
from tuplet.core.chain import Chain
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Evaluation, Tuples
from tuplet.core.penalties import WEAK_RIDGE, Penalty, Ridge
from tuplet.core.potentials import Potentials


@dataclass(frozen=True)
class Denials:
    """The rows that rule labels out, each row once."""

    rows: Ints  # (m,)
    allowed: list[Mask]  # for each field, a mask of shape (m, L_t)
    weights: Floats  # (m,)

    def of_rows(self, kept: Ints) -> "Denials":
        """The denials of the kept rows, which must be in order, and are numbered afresh."""
        is_kept = np.isin(self.rows, kept)
        allowed = [mask[is_kept] for mask in self.allowed]
        return Denials(np.searchsorted(kept, self.rows[is_kept]), allowed, self.weights[is_kept])


@dataclass(frozen=True)
class Strengths:
    """The strength of the ridge on each part of a correction."""

    unary: Sequence[float | Floats]  # for each field, and perhaps for each column of its label vectors
    pairwise: float
    bias: float


class CorrectionLoss(ChainLoss):
    """The loss of `base` plus a correction, on features that all fields share.

    A row that only denies needs a tuple with no known field. `potentials` and `coefficients` give the correction alone.
    """

    def __init__(
        self,
        base: Potentials,
        features: Floats,
        label_vectors: Sequence[Matrix],
        tuples: Tuples,
        priors: Sequence[Floats] = (),
        denials: Denials | None = None,
    ) -> None:
        super().__init__([features] * len(label_vectors), label_vectors, tuples, priors, centred=False)
        self._base = replace(base, weights=[self._inputs[0].rotate(weights) for weights in base.weights])
        self._denials = denials

    def of_rows(self, kept: Ints) -> Self:
        part = super().of_rows(kept)
        if self._denials is not None:
            part._denials = self._denials.of_rows(kept)
        return part

    def _rotated_potentials(self, blocks: Blocks) -> Potentials:
        return super()._rotated_potentials(blocks) + self._base

    def _evaluate(self, chain: Chain) -> Evaluation:
        value, unary_gradients, pairwise_gradients = super()._evaluate(chain)
        if self._denials is None or not len(self._denials.rows):
            return Evaluation(value, unary_gradients, pairwise_gradients)

        # −log (1 − P(denied)) = log Z − log Z of the tuples that are still allowed
        rows, weights = self._denials.rows, self._denials.weights
        denying = Chain([scores[rows] for scores in chain.unary], chain.pairwise)
        every = denying.expectations(weights)
        allowed = denying.restrict(dict(enumerate(self._denials.allowed))).expectations(weights)
        value += float(weights @ (every.log_partition - allowed.log_partition))
        for t, gradient in enumerate(unary_gradients):
            gradient[rows] += every.unary[t] - allowed.unary[t]
        for t, gradient in enumerate(pairwise_gradients):
            gradient += every.pairwise[t] - allowed.pairwise[t]
        return Evaluation(value, unary_gradients, pairwise_gradients)

    def start(self) -> Blocks:
        """No correction, and each prior as it was given."""
        blocks = super().start()
        for bias in self.split(blocks).biases:
            bias[:] = 0
        return blocks

    def ridges(self, strengths: Strengths) -> list[Penalty]:
        """A penalty for each block."""
        parameters = self.split(self.curvature)
        penalties: list[Penalty] = [Ridge(strength) for strength in strengths.unary]
        penalties += [Ridge(strengths.pairwise)] * len(parameters.pairwise)
        penalties += [Ridge(strengths.bias)] * len(parameters.biases)
        penalties += [Ridge(WEAK_RIDGE)] * len(parameters.prior_strengths)
        return penalties
