import numpy as np
import pytest
from scipy import sparse

from tuplet.core.blockwise import Blockwise
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Tuples


def test_blocks_sum_to_the_whole():
    random = np.random.default_rng(0)
    tuples = Tuples(np.sort(random.integers(40, size=70)), random.integers(-1, 4, (70, 3)), random.random(70))
    priors = [None, random.normal(size=(5, 4)), None]
    loss = ChainLoss([random.normal(size=(40, 5))] * 3, [sparse.eye_array(4, format="csr")] * 3, tuples, priors)
    point = [random.normal(size=block.shape) for block in loss.start()]
    value, gradient = Blockwise(loss, loss.curvature, 7)(point)
    expected, expected_gradient = loss(point)
    assert value == pytest.approx(expected)
    for ours, theirs in zip(gradient, expected_gradient, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)
