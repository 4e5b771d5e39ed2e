"""From a label's marginal to the chance that it applies to the photo.

The marginals of a field sum to 1, so a man and a dog in one photo get half each. Platt scaling on
held-out photos turns that into the chance that one of the photo's captions names the label.
"""

import numpy as np

from tuplet.core.arrays import Floats, Mask

IDENTITY = (1.0, 0.0)  # slope and intercept


def _logit(marginals: Floats) -> Floats:
    clipped = np.clip(marginals, 1e-12, 1 - 1e-6, dtype=float)
    return np.log(clipped / (1 - clipped))


def calibrated(marginals: Floats, slope: float, intercept: float) -> Floats:
    return 1 / (1 + np.exp(-slope * _logit(marginals) - intercept))


def fit_calibration(marginals: Floats, applies: Mask) -> tuple[float, float]:
    """Slope and intercept. A unit Gaussian prior at the identity keeps them sane on a handful of photos."""
    from scipy.optimize import minimize
    from scipy.special import expit

    logits, truth = _logit(marginals).ravel(), applies.ravel()

    def objective(line: Floats) -> tuple[float, Floats]:
        scores, pull = line[0] * logits + line[1], line - IDENTITY
        errors = expit(scores) - truth
        value = np.logaddexp(0, scores).sum() - scores[truth].sum() + pull @ pull / 2
        return value, np.array([errors @ logits, errors.sum()]) + pull

    slope, intercept = minimize(objective, IDENTITY, jac=True, bounds=[(0.1, 10), (None, None)]).x
    return float(slope), float(intercept)
