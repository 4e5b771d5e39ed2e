import numpy as np
import pytest

from tuplet.core.arrays import largest, run_numbers, spread, starts


@pytest.mark.parametrize("width", [0, 3, 5, 40, 96, 1013])
def test_largest_agrees_with_a_sort(width):
    values = np.random.default_rng(width).normal(size=(200, width))
    assert np.array_equal(np.sort(largest(values, 5)), np.sort(np.argsort(-values)[:, :5]))


def test_runs_laid_end_to_end():
    sizes = np.array([2, 0, 3])
    assert starts(sizes).tolist() == [0, 2, 2, 5]
    assert run_numbers(sizes).tolist() == [0, 0, 2, 2, 2]
    assert spread(np.array([10, 50, 20]), sizes).tolist() == [10, 11, 20, 21, 22]
