"""Run a linear layer in int8, on fixed ranges of its input.

Input channel c is rounded to one of 256 levels, x ≈ low[c] + step[c] · level. The steps are multiplied into the
weights, which are then rounded row by row. So, as in SmoothQuant, a finer step costs its weights precision.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEVELS = 256
_LARGEST_WEIGHT = 127

Vector = NDArray[np.float32]


class Scale(NamedTuple):
    """Each has a value for every input channel."""

    low: Vector
    step: Vector
    mean: Vector


class QuantisedLayer(NamedTuple):
    """output ≈ row_steps · (weight @ levels) + bias."""

    weight: NDArray[np.int8]
    row_steps: Vector
    bias: Vector


def quantised(weight: NDArray[np.float32], bias: Vector, scale: Scale) -> QuantisedLayer:
    """The bias takes up the weights' rounding, so that the mean input gives the exact output."""
    per_level = weight * scale.step
    row_steps = np.abs(per_level).max(axis=1) / _LARGEST_WEIGHT
    rounded = np.round(per_level / row_steps[:, None])
    mean_levels = (scale.mean - scale.low) / scale.step
    exact_mean = weight.astype(float) @ scale.mean + bias
    rounded_mean = row_steps * (rounded.astype(float) @ mean_levels)
    return QuantisedLayer(rounded.astype(np.int8), row_steps, (exact_mean - rounded_mean).astype(np.float32))


def best_steps(weight: NDArray[np.float32], widths: Vector, variances: Vector) -> Vector:
    """Steps that cover ranges of these `widths`, with the least variance of the output's rounding error.

    Rounding to a step s has the variance s² / 12, for an input and for a weight alike.
    """
    finest = widths / (LEVELS - 1)
    sizes, energies = np.abs(weight), np.square(weight).sum(axis=0)

    def error(steps: Vector) -> float:
        row_steps = (sizes * steps).max(axis=1) / _LARGEST_WEIGHT
        of_inputs = np.square(steps) @ energies
        of_weights = np.square(row_steps).sum() * (variances / np.square(steps)).sum()
        return float(of_inputs + of_weights)

    # Each shape balances the two errors in its own way, and is raised until it covers a share of the channels.
    shapes = (variances / energies) ** 0.25, energies**-0.5, 1 / sizes.max(axis=0)
    shares = 0, 0.25, 0.5, 0.75, 0.9, 0.98
    tries = [np.maximum(finest, shape * np.quantile(finest / shape, share)) for shape in shapes for share in shares]
    return min(tries, key=error).astype(np.float32)
