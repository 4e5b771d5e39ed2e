"""What the lines that a user has settled teach about all the others."""

from collections.abc import Mapping

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.counting import sigmoid
from tuplet.core.logistic import logistic_regression
from tuplet.records.batch import Batch

BIAS = "bias"  # the name of the feature that is always 1

_RIDGE = 10.0  # on the weight of a standardised feature
_LOOSE_RIDGE = 1.0  # on the bias, and on the scale of the logit
_SCALE_FLOOR = 0.05  # is added to each standard deviation, since a feature may be constant


def answer_weights(features: Mapping[str, Floats], logits: Floats, batch: Batch) -> dict[str, float]:
    """A weight for each feature, such that logits + Σ weight × feature fits the links of the settled lines.

    It is a ridge logistic regression, with the logits as offsets. Features are standardised with each link weighted
    by p(1 − p), since the uncertain links are the ones that a correction can change.
    """
    probabilities = sigmoid(logits)
    uncertainties = probabilities * (1 - probabilities)
    names = [name for name in features if name != BIAS]
    moments = [_mean_and_scale(features[name], uncertainties) for name in names]
    means = np.array([mean for mean, _ in moments])
    scales = np.array([scale for _, scale in moments])

    settled = batch.settled
    settled_features = np.column_stack([features[name][settled] for name in names])
    standardised = (settled_features - means) / scales
    design = np.column_stack([standardised, np.ones(len(standardised))])
    ridge = np.array([_LOOSE_RIDGE if name in ("logit", BIAS) else _RIDGE for name in [*names, BIAS]])
    coefficients = logistic_regression(design, batch.answers[settled], ridge, logits[settled])

    weights = coefficients[:-1] / scales
    bias = float(coefficients[-1] - weights @ means)
    return dict(zip(names, weights.tolist(), strict=True)) | {BIAS: bias}


def _mean_and_scale(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights)
    return mean, np.sqrt(variance) + _SCALE_FLOOR
