"""Logistic regression on a few dense features."""

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.counting import sigmoid

_MAX_ITERATIONS = 50
_SMALLEST_STEP = 1e-3  # in any weight


def logistic_regression(design: Floats, targets: Floats, ridge: Floats, offsets: Floats | float = 0.0) -> Floats:
    """The w that minimises the cross-entropy of sigmoid(offsets + design w), plus ½ Σ ridge w². By Newton's method."""
    design = design.astype(float)

    def objective(weights: Floats) -> float:
        logits = offsets + design @ weights
        return float(np.logaddexp(0, logits).sum() - targets @ logits + ridge @ weights**2 / 2)

    weights = np.zeros(design.shape[1])
    value = objective(weights)
    for _ in range(_MAX_ITERATIONS):
        probabilities = sigmoid(offsets + design @ weights)
        gradient = design.T @ (probabilities - targets) + ridge * weights
        hessian = (design.T * (probabilities * (1 - probabilities))) @ design + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient)
        if np.abs(step).max() < _SMALLEST_STEP:
            break
        next_value = objective(weights - step)
        while next_value > value:  # far from the optimum a full step overshoots
            step /= 2
            next_value = objective(weights - step)
        weights = weights - step
        value = next_value
    return weights
