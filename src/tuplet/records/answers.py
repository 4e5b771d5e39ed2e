"""What the lines that a user has settled teach about all the others."""

from collections.abc import Mapping

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.counting import sigmoid
from tuplet.core.logistic import logistic_regression
from tuplet.records.batch import Batch

BIAS = "bias"

_RIDGE = 10.0  # on the weight of a feature's standard deviation
_LOOSE_RIDGE = 1.0  # on the bias, and on the scale of the logit


def answer_weights(features: Mapping[str, Floats], logits: Floats, batch: Batch) -> dict[str, float]:
    """By feature, what to add to the logits so that they fit the answers. One of the features is BIAS, which is 1.

    Features are standardised over the links that are in doubt, as those are the ones that a correction can change.
    """
    probabilities = sigmoid(logits)
    doubts = probabilities * (1 - probabilities)
    names = [name for name in features if name != BIAS]
    means = np.array([np.average(features[name], weights=doubts) for name in names])
    variances = [
        np.average((features[name] - mean) ** 2, weights=doubts) for name, mean in zip(names, means, strict=True)
    ]
    scales = np.sqrt(variances) + 0.05

    settled = batch.settled
    standardised = (np.column_stack([features[name][settled] for name in names]) - means) / scales
    design = np.column_stack([standardised, np.ones(len(standardised))])
    ridge = np.array([_LOOSE_RIDGE if name in ("logit", BIAS) else _RIDGE for name in [*names, BIAS]])
    *slopes, bias = logistic_regression(design, batch.answers[settled], ridge, logits[settled])
    weights = slopes / scales
    return dict(zip(names, weights.tolist(), strict=True)) | {BIAS: float(bias - weights @ means)}
