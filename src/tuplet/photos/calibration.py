"""From a label's marginal to the chance that it applies to the photo.

The marginals of a field sum to 1, so a man and a dog in one photo get half each. Platt scaling on
held-out photos turns that into the chance that one of five captions of the photo would name the label.
"""

import numpy as np

from tuplet.core.arrays import Floats, Mask

IDENTITY = (1.0, 0.0)  # slope and intercept
CAPTIONS = 5  # that a chance is defined on


def _logit(marginals: Floats) -> Floats:
    clipped = np.clip(marginals, 1e-12, 1 - 1e-6, dtype=float)
    return np.log(clipped / (1 - clipped))


def calibrated(marginals: Floats, slope: float, intercept: Floats | float) -> Floats:
    return 1 / (1 + np.exp(-slope * _logit(marginals) - intercept))


def fit_calibration(marginals: Floats, named: Mask, coverage: Floats) -> tuple[float, float]:
    """Slope and intercept. A unit Gaussian prior at the identity keeps them sane on a handful of photos.

    A photo with c × CAPTIONS captions has `coverage` c, and names a label of chance q with chance 1 − (1 − q)^c.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    logits, truth, exposure = _logit(marginals).ravel(), named.ravel(), np.repeat(coverage, marginals.shape[1])

    def objective(line: Floats) -> tuple[float, Floats]:
        scores, pull = line[0] * logits + line[1], line - IDENTITY
        rates = exposure * np.logaddexp(0, scores)  # −log of the chance that no caption names it
        hits = -np.expm1(-rates[truth])
        by_rate = np.ones_like(rates)
        by_rate[truth] = 1 - 1 / hits
        errors = by_rate * exposure * expit(scores)
        value = rates[~truth].sum() - np.log(hits).sum() + pull @ pull / 2
        return value, np.array([errors @ logits, errors.sum()]) + pull

    slope, intercept = minimize(objective, IDENTITY, jac=True, bounds=[(0.1, 10), (-50, 50)]).x
    return float(slope), float(intercept)
