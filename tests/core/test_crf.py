"""The chain CRF's loss against enumeration and finite differences."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from tests.core.problems import problem
from tuplet.core.likelihood import UNKNOWN


@pytest.mark.parametrize("seed", range(16))
def test_the_loss_is_the_likelihood_of_what_is_known(seed):
    loss, blocks, features, tuples = problem(seed)
    chain = loss.potentials(blocks).chain(features)
    every = np.array(list(product(*(range(unary.shape[1]) for unary in chain.unary))))
    scores = sum(unary[:, every[:, t]] for t, unary in enumerate(chain.unary))
    scores += sum(table[every[:, t], every[:, t + 1]] for t, table in enumerate(chain.pairwise))
    expected = 0
    for row, labels, weight in zip(tuples.rows, tuples.labels, tuples.weights, strict=True):
        agrees = ((every == labels) | (labels == UNKNOWN)).all(axis=1)
        expected += weight * (logsumexp(scores[row]) - logsumexp(scores[row, agrees]))
    assert loss(blocks)[0] == pytest.approx(expected)
    assert loss.value(blocks) == pytest.approx(expected)
    halves = np.split(np.random.default_rng(0).permutation(12), [5])
    assert sum(loss.of_rows(rows).value(blocks) for rows in halves) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(16))
def test_the_gradient_matches_finite_differences(seed):
    loss, blocks, _, _ = problem(seed)
    random = np.random.default_rng(0)
    for index, gradient in enumerate(loss(blocks)[1]):
        direction = random.normal(size=gradient.shape)
        before, after = blocks[:index], blocks[index + 1 :]
        up = loss.value([*before, blocks[index] + 1e-6 * direction, *after])
        down = loss.value([*before, blocks[index] - 1e-6 * direction, *after])
        assert (up - down) / 2e-6 == pytest.approx((gradient * direction).sum(), rel=1e-5, abs=1e-5)
