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
    """How a layer's input is rounded. Each vector has one value for every input channel."""

    low: Vector  # the input that level 0 stands for
    step: Vector  # between one level and the next
    mean: Vector  # of the input, on sample photos


class QuantisedLayer(NamedTuple):
    """output ≈ row_steps · (weight @ levels) + bias."""

    weight: NDArray[np.int8]  # (outputs, inputs)
    row_steps: Vector  # (outputs,)
    bias: Vector  # (outputs,)


def quantised(weight: NDArray[np.float32], bias: Vector, scale: Scale) -> QuantisedLayer:
    """The layer in int8. Its bias takes up the weights' rounding, so that the mean input gives the exact output."""
    per_level = weight * scale.step
    row_steps = np.abs(per_level).max(axis=1) / _LARGEST_WEIGHT
    rounded = np.round(per_level / row_steps[:, None])
    mean_levels = (scale.mean - scale.low) / scale.step
    exact_mean = weight.astype(float) @ scale.mean + bias
    rounded_mean = row_steps * (rounded.astype(float) @ mean_levels)
    return QuantisedLayer(rounded.astype(np.int8), row_steps, (exact_mean - rounded_mean).astype(np.float32))


def best_steps(weight: NDArray[np.float32], widths: Vector, variances: Vector) -> Vector:
    """The step of each input channel, for inputs whose ranges have these `widths` and these `variances`.

    Of several candidates that all cover the ranges, it is the one with the least variance of the output's error.
    Rounding to a step s adds a variance of s² / 12, to an input and to a weight alike. So that error is, times 12,

        Σ_c step[c]² ‖weight[:, c]‖²  +  Σ_r row_step[r]² × Σ_c variance[c] / step[c]²
    """
    finest = widths / (LEVELS - 1)
    magnitudes = np.abs(weight)
    squared_norms = np.square(weight).sum(axis=0)

    def error(steps: Vector) -> float:
        row_steps = (magnitudes * steps).max(axis=1) / _LARGEST_WEIGHT
        input_error = np.square(steps) @ squared_norms
        weight_error = np.square(row_steps).sum() * (variances / np.square(steps)).sum()
        return float(input_error + weight_error)

    # A profile gives the channels' steps up to a common factor. Each balances the two errors in its own way.
    profiles = [(variances / squared_norms) ** 0.25, squared_norms**-0.5, 1 / magnitudes.max(axis=0)]
    candidates = []
    for profile in profiles:
        for share in (0, 0.25, 0.5, 0.75, 0.9, 0.98):
            factor = np.quantile(finest / profile, share)  # with which this share of the channels is covered
            candidates.append(np.maximum(finest, profile * factor))
    return min(candidates, key=error).astype(np.float32)
