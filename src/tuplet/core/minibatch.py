"""Proximal Adam, for losses whose whole gradient is too slow or too large to take a hundred times.

It works in the loss's decorrelated coordinates, where one rate suits all of a block's entries, and lowers that
rate to zero along a fixed plan. So it has no test of optimality: more steps come closer. Every entry has its
own step, so the penalties must be ridges.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tuplet.core.arrays import Blocks, Ints, row_blocks
from tuplet.core.penalties import Penalty
from tuplet.core.solvers import Loss, Solution

BATCH = 1024  # rows
_MOMENTUM, _MEMORY = 0.8, 0.99
_WARM_UP = 10  # steps


class RowLoss(Loss, Protocol):
    observed: Ints  # the rows that have a weight

    def of_rows(self, kept: Ints) -> Loss: ...


@dataclass(frozen=True)
class Minibatch:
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
        units = [(loss.total_weight / (float(block.sum()) or 1)) ** 0.5 for block in loss.curvature]
        blocks = [block.copy() for block in start]
        means, squares = ([np.zeros_like(block) for block in blocks] for _ in range(2))
        n_batches = -(-len(loss.observed) // BATCH)
        history: list[float] = []
        for step in range(1, self.steps + 1):
            if (place := (step - 1) % n_batches) == 0:
                batches = np.array_split(self.random.permutation(loss.observed), n_batches)
            value, gradients = loss.of_rows(np.sort(batches[place]))(blocks)
            if not np.isfinite(objective := value * n_batches):
                raise FloatingPointError("The loss is not finite. Scale the features down.")
            rate = self.rate * min(step / _WARM_UP, 1) * (self.steps + 1 - step) / self.steps
            for whole, penalty, unit in zip(
                zip(blocks, gradients, means, squares, strict=True), penalties, units, strict=True
            ):
                for part in row_blocks(len(whole[0]), 128 * whole[0][:1].size):  # parts that stay in the cache
                    block, gradient, mean, square = (array[part] for array in whole)
                    gradient = gradient * n_batches
                    mean += (1 - _MOMENTUM) / (1 - _MOMENTUM**step) * (gradient - mean)
                    square += (1 - _MEMORY) / (1 - _MEMORY**step) * (gradient * gradient - square)
                    length = 1 / (penalty.metric(np.sqrt(square) / (rate * unit)) + 1e-20)
                    block[:], cost = penalty.prox(block - length * mean, length)
                    objective += cost
            history.append(objective)
            on_step()
        return Solution(blocks, history, None)
