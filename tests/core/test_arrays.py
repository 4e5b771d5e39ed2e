import numpy as np
import pytest

from tuplet.core.arrays import largest


@pytest.mark.parametrize("width", [0, 3, 5, 40, 96, 1013])
def test_largest_agrees_with_a_sort(width):
    values = np.random.default_rng(width).normal(size=(200, width))
    assert np.array_equal(np.sort(largest(values, 5)), np.sort(np.argsort(-values)[:, :5]))
