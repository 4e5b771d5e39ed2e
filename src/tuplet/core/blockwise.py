"""A loss over many rows, summed over blocks of rows whose scores stay in the processor's cache."""

import numpy as np

from tuplet.core.arrays import Blocks
from tuplet.core.crf import ChainLoss


class Blockwise:
    """The same value and gradient as `loss`. The solver takes `curvature` as its metric."""

    def __init__(self, loss: ChainLoss, curvature: Blocks, rows_at_once: int) -> None:
        self.curvature = curvature
        self.total_weight = loss.total_weight
        n_parts = len(loss.observed) // rows_at_once
        if n_parts > 1:
            self._parts = [loss.of_rows(rows) for rows in np.array_split(loss.observed, n_parts)]
        else:
            self._parts = [loss]

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        value, gradient = self._parts[0](blocks)
        for part in self._parts[1:]:
            part_value, part_gradient = part(blocks)
            value += part_value
            for total, block in zip(gradient, part_gradient, strict=True):
                total += block
        return value, gradient
