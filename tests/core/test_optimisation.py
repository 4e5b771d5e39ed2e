"""The loss against enumeration and finite differences, and the solvers against optimality conditions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp

from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.core.penalties import NuclearNorm, Ridge
from tuplet.core.solvers import Accelerated, Fobos


def problem(seed, unknown=0.4, rows=12):
    """Per-field features, dense and sparse, tall and wide label vectors, and a prior on the first field."""
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 5, 1 + seed % 4)

    def matrix(length):
        values = random.normal(1, 1, (length, random.integers(2, 7)))
        return sparse.csr_array(values * (values > 0.5)) if random.random() < 0.4 else values

    features, vectors = [matrix(rows) for _ in sizes], [matrix(size) for size in sizes]
    labels = random.integers(sizes, size=(3 * rows, len(sizes)))
    labels[random.random(labels.shape) < unknown] = UNKNOWN
    tuples = Tuples(np.sort(random.integers(rows, size=len(labels))), labels, random.uniform(0.5, 2, len(labels)))
    priors = [random.normal(size=(features[0].shape[1], sizes[0]))] + [None] * (len(sizes) - 1)
    loss = ChainLoss(features, vectors, tuples, priors)
    return loss, [random.normal(0, 0.5, block.shape) for block in loss.start()], features, tuples


@pytest.mark.parametrize("seed", range(16))
def test_the_loss_is_the_likelihood_of_what_is_known(seed):
    loss, blocks, features, tuples = problem(seed)
    chain = loss.potentials(blocks).chain(features)
    every = np.array(list(product(*(range(unary.shape[1]) for unary in chain.unary))))
    scores = sum(unary[:, every[:, t]] for t, unary in enumerate(chain.unary))
    scores += sum(table[every[:, t], every[:, t + 1]] for t, table in enumerate(chain.pairwise))
    expected = sum(
        weight * (logsumexp(scores[row]) - logsumexp(scores[row, ((every == labels) | (labels == UNKNOWN)).all(1)]))
        for row, labels, weight in zip(tuples.rows, tuples.labels, tuples.weights, strict=True)
    )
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
        up, down = (
            loss.value([block + step * direction if number == index else block for number, block in enumerate(blocks)])
            for step in (1e-6, -1e-6)
        )
        assert (up - down) / 2e-6 == pytest.approx((gradient * direction).sum(), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("shape", [(7, 4), (4, 7)])
def test_the_nuclear_prox_shrinks_singular_values(shape):
    block = np.random.default_rng(0).normal(size=shape)
    left, values, right = np.linalg.svd(block, full_matrices=False)
    shrunk, cost = NuclearNorm(4.0).prox(block, np.array([[0.5]]))
    assert values.min() < 2 < values.max()
    assert_allclose(shrunk, left * np.maximum(values - 2, 0) @ right, atol=1e-12)
    assert cost == pytest.approx(4 * np.linalg.norm(shrunk, "nuc"))


@pytest.mark.parametrize("seed", range(4))
def test_ridge_reaches_scipys_optimum(seed):
    loss, blocks, _, _ = problem(seed, unknown=0)
    penalties = loss.penalties(Ridge(0.7), Ridge(2.0))
    strengths = np.concatenate([np.full(b.size, p.strength) for b, p in zip(blocks, penalties, strict=True)])

    def objective(x):
        parts = np.split(x, np.cumsum([block.size for block in blocks])[:-1])
        value, gradient = loss([part.reshape(block.shape) for part, block in zip(parts, blocks, strict=True)])
        return value + strengths @ x**2 / 2, np.concatenate([g.ravel() for g in gradient]) + strengths * x

    truth = minimize(objective, np.zeros(len(strengths)), jac=True, method="BFGS").fun
    solution = Accelerated(1e-7, 2000)(loss, penalties, loss.start())
    assert solution.history[-1] == pytest.approx(truth, rel=1e-7)
    assert np.diff(solution.history).max() < 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_the_nuclear_solution_meets_the_optimality_conditions(seed):
    """−gradient is a subgradient of c‖W‖⁎: its spectral norm is at most c, and ⟨−gradient, W⟩ = c‖W‖⁎."""
    loss, _, _, _ = problem(seed, unknown=0.3 * (seed > 3), rows=40)
    penalties = loss.penalties(NuclearNorm(3.0), NuclearNorm(1.0))
    solution = Accelerated(1e-7, 5000)(loss, penalties, loss.start())
    assert solution.optimality <= 1e-7
    for penalty, block, gradient in zip(penalties, solution.blocks, loss(solution.blocks)[1], strict=True):
        if isinstance(penalty, NuclearNorm):
            assert np.linalg.norm(gradient, 2) <= penalty.strength + 1e-4
            assert -(gradient * block).sum() == pytest.approx(penalty.strength * np.linalg.norm(block, "nuc"), abs=1e-4)


@pytest.mark.parametrize("penalty", [Ridge, NuclearNorm])
def test_the_two_solvers_agree(penalty):
    loss, _, _, _ = problem(2, unknown=0, rows=40)
    penalties = loss.penalties(penalty(8.0), penalty(5.0))
    fast = Accelerated(1e-4, 1000)(loss, penalties, loss.start())
    slow = Fobos(1e-4, 4000, step=8)(loss, penalties, loss.start())
    assert slow.history[-1] == pytest.approx(fast.history[-1], rel=1e-4)
    assert len(fast.history) < len(slow.history)
