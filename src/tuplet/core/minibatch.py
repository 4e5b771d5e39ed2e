"""Proximal Adam, for losses whose whole gradient is too slow or too large to take a hundred times.

It works in the loss's decorrelated coordinates, where one rate suits all of a block's entries, and lowers that
rate to zero along a fixed plan. So it has no test of optimality: more steps come closer. Every entry has its
own step, so the penalties must be ridges.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Protocol

import numpy as np

from tuplet.core.arrays import Blocks, Floats, Ints, row_blocks
from tuplet.core.penalties import Penalty
from tuplet.core.solvers import Loss, Solution

BATCH = 1024  # rows
_MEAN_DECAY = 0.8  # Adam's β₁
_SQUARE_DECAY = 0.99  # Adam's β₂
_WARM_UP = 10  # steps
_CACHE_DIVISOR = 128  # parts this many times smaller than those of `row_blocks` stay in the cache


class RowLoss(Loss, Protocol):
    observed: Ints  # the rows that have a weight

    def of_rows(self, kept: Ints) -> Loss: ...


@dataclass(frozen=True)
class Minibatch:
    """Takes `steps` steps, on batches that `random` draws."""

    steps: int
    random: np.random.RandomState
    rate: float = 0.4  # about how far one step moves a score, for each direction of the features

    def __call__(
        self,
        loss: RowLoss,
        penalties: Sequence[Penalty],
        start: Blocks,
        on_step: Callable[[], None] = lambda: None,
    ) -> Solution:
        """The history holds each batch's estimate of the objective."""
        optimisers = []
        for block, penalty, curvature in zip(start, penalties, loss.curvature, strict=True):
            unit = (loss.total_weight / (float(curvature.sum()) or 1)) ** 0.5
            optimisers.append(_Adam(block, penalty, unit))
        blocks = [optimiser.block for optimiser in optimisers]
        n_batches = ceil(len(loss.observed) / BATCH)
        batches = self._batches(loss.observed, n_batches)

        history: list[float] = []
        for step in range(1, self.steps + 1):
            value, gradients = loss.of_rows(next(batches))(blocks)
            objective = value * n_batches
            if not np.isfinite(objective):
                raise FloatingPointError("The loss is not finite. Scale the features down.")
            rate = self.rate * min(step / _WARM_UP, 1) * (self.steps + 1 - step) / self.steps
            for optimiser, gradient in zip(optimisers, gradients, strict=True):
                for part in optimiser.parts:
                    objective += optimiser.update(part, gradient[part] * n_batches, step, rate)
            history.append(objective)
            on_step()
        return Solution(blocks, history, None)

    def _batches(self, rows: Ints, n_batches: int) -> Iterator[Ints]:
        """Pass after pass over the rows, shuffled afresh each time."""
        while True:
            for batch in np.array_split(self.random.permutation(rows), n_batches):
                yield np.sort(batch)


class _Adam:
    """One block, with the running moments of its gradient. A change of `unit` in an entry moves a score by about 1."""

    def __init__(self, start: Floats, penalty: Penalty, unit: float) -> None:
        self.block = start.copy()
        self.parts = list(row_blocks(len(start), _CACHE_DIVISOR * start[:1].size))
        self._penalty = penalty
        self._unit = unit
        self._mean = np.zeros_like(self.block)
        self._mean_square = np.zeros_like(self.block)

    def update(self, part: slice, gradient: Floats, step: int, rate: float) -> float:
        """Move some rows of the block, in place, and return their penalty."""
        mean, mean_square = self._mean[part], self._mean_square[part]
        # Dividing by 1 − β^step is Adam's correction for having started at zero.
        mean += (1 - _MEAN_DECAY) / (1 - _MEAN_DECAY**step) * (gradient - mean)
        mean_square += (1 - _SQUARE_DECAY) / (1 - _SQUARE_DECAY**step) * (gradient * gradient - mean_square)
        curvature = np.sqrt(mean_square) / (rate * self._unit)
        lengths = 1 / (self._penalty.metric(curvature) + 1e-20)
        self.block[part], cost = self._penalty.prox(self.block[part] - lengths * mean, lengths)
        return cost
