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
    """sigmoid(slope × logit(marginal) + intercept)"""
    return 1 / (1 + np.exp(-slope * _logit(marginals) - intercept))


def fit_calibration(marginals: Floats, named: Mask, coverage: Floats) -> tuple[float, float]:
    """The slope and intercept of most likelihood. A unit Gaussian prior at IDENTITY keeps them sane on few photos.

    `marginals` is (photos, labels), and `named` says which of those labels each photo's captions name.
    A photo with c × CAPTIONS captions has `coverage` c, and names a label of chance q with chance 1 − (1 − q)^c.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    logits = _logit(marginals).ravel()
    is_named = named.ravel()
    exposure = np.repeat(coverage, marginals.shape[1])

    def objective(parameters: Floats) -> tuple[float, Floats]:
        slope, intercept = parameters
        scores = slope * logits + intercept
        rates = exposure * np.logaddexp(0, scores)  # −log of the chance that no caption names the label
        chances_of_naming = -np.expm1(-rates[is_named])
        from_identity = parameters - IDENTITY
        loss = rates[~is_named].sum() - np.log(chances_of_naming).sum() + from_identity @ from_identity / 2

        gradient_by_rate = np.ones_like(rates)
        gradient_by_rate[is_named] = 1 - 1 / chances_of_naming
        gradient_by_score = gradient_by_rate * exposure * expit(scores)
        gradient = np.array([gradient_by_score @ logits, gradient_by_score.sum()]) + from_identity
        return loss, gradient

    slope, intercept = minimize(objective, IDENTITY, jac=True, bounds=[(0.1, 10), (-50, 50)]).x
    return float(slope), float(intercept)
