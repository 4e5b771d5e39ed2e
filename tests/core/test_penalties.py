import numpy as np
import pytest
from numpy.testing import assert_allclose

from tuplet.core.penalties import NuclearNorm


@pytest.mark.parametrize("shape", [(7, 4), (4, 7)])
def test_the_nuclear_prox_shrinks_singular_values(shape):
    block = np.random.default_rng(0).normal(size=shape)
    left, values, right = np.linalg.svd(block, full_matrices=False)
    shrunk, cost = NuclearNorm(4.0).prox(block, np.array([[0.5]]))
    assert values.min() < 2 < values.max()
    assert_allclose(shrunk, left * np.maximum(values - 2, 0) @ right, atol=1e-12)
    assert cost == pytest.approx(4 * np.linalg.norm(shrunk, "nuc"))
