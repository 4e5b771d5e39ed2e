"""Factors on counts, against enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tuplet.core.counting import Runs, messages_of_three, ranks, sigmoid, top_two

OWNERS = np.array([2, 0, 2, 3, 2, 0, 2, 2])  # run 1 is empty


def enumerated(logits, factors):
    marginals, counts = np.zeros(len(logits)), np.zeros((4, len(factors)))
    for on in map(np.array, product([0, 1], repeat=len(logits))):
        sizes = np.bincount(OWNERS, on, 4).astype(int).clip(max=len(factors) - 1)
        weight = np.exp(logits @ on) * factors[sizes].prod()
        marginals += weight * on
        counts[range(4), sizes] += weight
    return marginals / counts[0].sum(), counts / counts[0].sum()


@pytest.mark.parametrize("factors", [[0.2, 1], [0.5, 2, 0.1], [1, 1, 0], [1, 3, 2, 1, 0]])
def test_messages(factors):
    logits, factors = np.random.default_rng(0).normal(0, 3, len(OWNERS)), np.array(factors, float)
    added, posterior = Runs(OWNERS, 4).messages(logits, factors)
    marginals, counts = enumerated(logits, factors)
    assert_allclose(sigmoid(logits + added), marginals, atol=1e-9)
    assert_allclose(posterior, counts, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_messages_in_closed_form(seed):
    random = np.random.default_rng(seed)
    logits, factors = random.normal(0, 4, len(OWNERS)), random.uniform(0.001, 2, 3)
    added, posterior = messages_of_three(logits, OWNERS, 4, factors)
    marginals, counts = enumerated(logits, factors)
    assert_allclose(sigmoid(logits + added), marginals, atol=1e-7)
    assert_allclose(posterior, counts, atol=1e-7)


def test_places_within_runs():
    runs, scores = np.array([0, 0, 0, 2, 5, 5]), np.array([0.2, 0.9, 0.5, 0.3, 0.4, 0.4])
    assert ranks(runs, scores).tolist() == [2, 0, 1, 0, 0, 1]
    assert_allclose(top_two(scores, runs), [[0.9, 0.9, 0.9, 0.3, 0.4, 0.4], [0.5, 0.5, 0.5, 0, 0.4, 0.4]])
