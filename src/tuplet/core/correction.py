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
from tuplet.core.likelihood import Tuples
from tuplet.core.penalties import WEAK_RIDGE, Penalty, Ridge
from tuplet.core.potentials import Potentials


@dataclass(frozen=True)
class Denials:
    """The rows that rule labels out, each row once."""

    rows: Ints  # (m,)
    allowed: list[Mask]  # for each field, a mask of shape (m, L_t)
    weights: Floats  # (m,)

    def of_rows(self, kept: Ints) -> "Denials":
        """Those of the kept rows, which must be in order, and are numbered afresh."""
        mine = np.isin(self.rows, kept)
        allowed = [mask[mine] for mask in self.allowed]
        return Denials(np.searchsorted(kept, self.rows[mine]), allowed, self.weights[mine])


@dataclass(frozen=True)
class Strengths:
    """Of the ridges on a correction's parts."""

    unary: Sequence[float | Floats]  # for each field, and perhaps for each column of its label vectors
    pairwise: float
    bias: float


class CorrectionLoss(ChainLoss):
    """All fields share the features. A row that only denies needs a tuple with no known field.

    `potentials` and `coefficients` give the correction alone.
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
        part._denials = self._denials and self._denials.of_rows(kept)
        return part

    def _scores(self, blocks: Blocks) -> Potentials:
        return super()._scores(blocks) + self._base

    def _in_scores(self, chain: Chain) -> tuple[float, list[Floats], list[Floats]]:
        value, by_unary, by_pair = super()._in_scores(chain)
        if self._denials is None or not len(self._denials.rows):
            return value, by_unary, by_pair
        rows, weights = self._denials.rows, self._denials.weights
        free = Chain([scores[rows] for scores in chain.unary], chain.pairwise)
        whole = free.expectations(weights)
        left = free.restrict(dict(enumerate(self._denials.allowed))).expectations(weights)
        for gradient, more, less in zip(by_unary, whole.unary, left.unary, strict=True):
            gradient[rows] += more - less
        for gradient, more, less in zip(by_pair, whole.pairwise, left.pairwise, strict=True):
            gradient += more - less
        return value + float(weights @ (whole.log_partition - left.log_partition)), by_unary, by_pair

    def start(self) -> Blocks:
        """No correction, and each prior as it was given."""
        blocks = super().start()
        for bias in self.split(blocks)[2]:
            bias[:] = 0
        return blocks

    def ridges(self, strengths: Strengths) -> list[Penalty]:
        """A penalty for each block."""
        _, zs, biases, priors = self.split(self.curvature)
        sizes = [*strengths.unary, *[strengths.pairwise] * len(zs), *[strengths.bias] * len(biases)]
        return [Ridge(size) for size in sizes + [WEAK_RIDGE] * len(priors)]
