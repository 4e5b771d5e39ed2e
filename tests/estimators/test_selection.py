import numpy as np
import pytest

from tuplet.estimators.selection import Trial, held_out_rows, search


def bowl(strengths, start):
    """A held-out loss that is lowest at (50, 0.02)."""
    return Trial(strengths, np.log(strengths[0] / 50) ** 2 + np.log(strengths[1] / 0.02) ** 2, start)


@pytest.mark.parametrize(("free", "expected"), [([0, 1], (50, 0.02)), ([1], (1, 0.02)), ([], (1, 1))])
def test_the_free_strengths_reach_the_bottom_of_a_bowl(free, expected):
    strengths, _ = search(bowl, (1.0, 1.0), free, [], 3)
    assert strengths == pytest.approx(expected)


def test_one_group_cannot_be_split():
    assert not held_out_rows(["same"] * 50, 0).any()
