import numpy as np
import pytest
from scipy.special import expit, logit

from tuplet.photos.calibration import fit_calibration


@pytest.mark.parametrize("coverage", [1, 0.2])
def test_calibration_recovers_the_true_curve_from_five_captions_or_one(coverage):
    random = np.random.default_rng(0)
    marginals = random.random((6000, 10)) ** 3
    chances = expit(1.5 * logit(marginals) + 2)
    named = random.random(marginals.shape) < 1 - (1 - chances) ** coverage
    assert fit_calibration(marginals, named, np.full(6000, coverage)) == pytest.approx((1.5, 2), abs=0.1)
