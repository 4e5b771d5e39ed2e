"""The compiled E-step against enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from tuplet.records.mixture import inference


def members(subset, k):
    return [j for j in range(k) if subset >> j & 1]


def test_subset_likelihoods():
    gains, costs = np.random.default_rng(0).exponential(50, (2, 30, 3))
    expected = np.empty(8)
    for subset in range(8):
        taken = members(subset, 3)
        expected[subset] = np.prod((1 + gains[:, taken].sum(axis=1)) / (1 + costs[:, taken].sum(axis=1)))
    assert_allclose(inference.subset_likelihoods(gains, costs), expected / expected.max())


def test_subset_priors():
    values = [{0}, {0, 1}, {2}]  # the first record is nested in the second
    candidates = inference.Candidates(np.zeros(3, np.int32), np.array([0, 1, 3, 4]), np.array([0, 0, 1, 2], np.int32))
    odds = np.array([0.5, 2.0, 3.0])
    size_factors = np.array([0.3, 1.0, 0.7, 0.2])
    expected = []
    for subset in range(8):
        taken = members(subset, 3)
        is_nested = any(values[i] < values[j] for i, j in product(taken, taken))
        expected.append(odds[taken].prod() * size_factors[len(taken)] * (0.01 if is_nested else 1))
    priors = inference.subset_priors(odds, np.arange(3, dtype=np.int32), candidates, size_factors, 0.01)
    assert_allclose(priors, expected)


@pytest.mark.parametrize(("n_lines", "n_records", "tolerance"), [(1, 3, 1e-9), (4, 1, 1e-9), (3, 2, 0.05)])
def test_competition_between_lines(n_lines, n_records, tolerance):
    """Belief propagation is exact where lines and records form a tree, and close where they do not."""
    random = np.random.default_rng(0)
    factors = random.uniform(0.2, 2, (n_lines, 1 << n_records))
    mentions = random.dirichlet([2, 2, 2], n_records)
    free_rate = 0.3

    expected = np.zeros_like(factors)
    for subsets in product(range(1 << n_records), repeat=n_lines):
        weight = factors[range(n_lines), subsets].prod()
        for record, (silent, once, free) in enumerate(mentions):
            uses = sum(subset >> record & 1 for subset in subsets)
            if_free = free_rate**uses * (1 - free_rate) ** (n_lines - uses)
            weight *= silent * (uses == 0) + once / n_lines * (uses == 1) + free * if_free
        expected[range(n_lines), subsets] += weight

    shortlists = np.tile(np.arange(n_records), (n_lines, 1))
    posteriors = inference.compete(factors, shortlists, mentions, free_rate)
    assert_allclose(posteriors, expected / expected.sum(axis=1, keepdims=True), atol=tolerance)


def test_events_of_one_probability_are_binomial():
    assert_allclose(inference.poisson_binomial(np.full(9, 0.3), 5), binom.pmf(range(5), 9, 0.3))
