"""The solvers against SciPy, the optimality conditions, and each other."""

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.core.problems import problem
from tuplet.core.penalties import NuclearNorm, Ridge
from tuplet.core.solvers import Accelerated, Fobos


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
