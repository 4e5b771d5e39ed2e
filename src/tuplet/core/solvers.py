"""Proximal solvers for  loss(x) + Σ_b penalty_b(x_b),  where the loss is smooth.

Both stop on the same test. If x = prox(z) with step s, then ∇loss(x) + (z − x) / s is a subgradient
of the objective at x, and it is zero at an optimum. *Optimality* is its norm in the inverse of the
curvature, per √observation, so its square is about twice the objective left to gain per observation.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tuplet.core.arrays import Blocks, Floats
from tuplet.core.penalties import Penalty

# Where a whole block takes one step, the safe one suits only its stiffest entry. A step this much longer lies among
# the entries' own, and with L-BFGS told each entry's curvature, plus a floor, a fit takes a third of the iterations.
_REACH, _FLOOR = 10, 0.2


class Loss(Protocol):
    total_weight: float  # how many observations the loss sums over

    @property
    def curvature(self) -> Blocks:
        """A rough diagonal of the Hessian."""

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        """The value and the gradient."""


class Solution(NamedTuple):
    blocks: Blocks
    history: list[float]  # the objective after each iteration
    optimality: float | None  # None where the solver has no such test


class _Point(NamedTuple):
    z: Floats  # before the prox, flat and scaled by √metric
    blocks: Blocks  # x = prox(z)
    x: Floats  # the same, flat and scaled
    loss: float
    objective: float
    gradient: Floats  # of the loss at x, flat and scaled
    subgradient: Floats  # of the objective


class _Problem:
    """The objective over one flat vector, in coordinates where the penalties' metric is the identity."""

    def __init__(self, loss: Loss, penalties: Sequence[Penalty], curvature: Blocks, reach: float = _REACH) -> None:
        self._loss, self._penalties = loss, penalties
        self._inverses, preconditioners = [], []
        for penalty, block in zip(penalties, curvature, strict=True):
            shared = (metric := penalty.metric(block)).size < block.size
            self._inverses.append((reach if shared else 1) / np.where(metric > 0, metric, 1))
            preconditioners.append(1 / (block * self._inverses[-1] + _FLOOR) if shared else np.ones_like(block))
        self.preconditioner = _flat(preconditioners)
        self._shapes = [block.shape for block in curvature]
        self._cuts = np.cumsum([block.size for block in curvature])[:-1]
        self.scale = _flat([np.broadcast_to(np.sqrt(m), s) for m, s in zip(self._inverses, self._shapes, strict=True)])
        self._rounding = 4 * float(np.finfo(self.scale.dtype).eps)

    def at_start(self, blocks: Blocks) -> _Point:
        value, by_block = self._loss(blocks)
        if not np.isfinite(value):
            raise FloatingPointError("The loss is not finite. Scale the features down.")
        x, gradient = _flat(blocks) / self.scale, _flat(by_block) * self.scale
        return _Point(x, blocks, x, value, np.inf, gradient, gradient)

    def at(self, z: Floats, step: float) -> _Point:
        parts = zip(self._penalties, np.split(z * self.scale, self._cuts), self._shapes, self._inverses, strict=True)
        shrunk = [penalty.prox(part.reshape(shape), step * inverse) for penalty, part, shape, inverse in parts]
        blocks = [block for block, _ in shrunk]
        value, by_block = self._loss(blocks)
        x, gradient = _flat(blocks) / self.scale, _flat(by_block) * self.scale
        return _Point(z, blocks, x, value, value + sum(cost for _, cost in shrunk), gradient, gradient + (z - x) / step)

    def slack(self, point: _Point) -> float:
        """A rise this small is rounding."""
        return self._rounding * (abs(point.loss) + self._loss.total_weight)

    def optimality(self, subgradient: Floats) -> float:
        return float(np.linalg.norm(subgradient)) / self._loss.total_weight**0.5


def _flat(blocks: Blocks) -> Floats:
    return np.concatenate([block.ravel() for block in blocks])


@dataclass(frozen=True)
class Accelerated:
    """Proximal gradient in the loss's own metric, accelerated by L-BFGS.

    A proximal gradient step moves z by −step × subgradient. L-BFGS learns how the subgradient answers
    to z, and proposes a better move for the same one gradient and one prox. A move that does not lower
    the objective gives way to a plain step with backtracking, so the objective never rises.
    """

    tol: float
    max_iter: int
    memory: int = 8

    def __call__(
        self,
        loss: Loss,
        penalties: Sequence[Penalty],
        start: Blocks,
        on_step: Callable[[], None] = lambda: None,
    ) -> Solution:
        problem = _Problem(loss, penalties, loss.curvature)
        point, step = self._plain_step(problem, problem.at_start(start), 1.0)
        history = [point.objective]
        pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=self.memory)
        while problem.optimality(point.subgradient) > self.tol and len(history) < self.max_iter:
            move = _quasi_newton(point.subgradient, pairs, step, problem.preconditioner)
            for _ in range(3):
                trial = problem.at(point.z + move, 1.0)
                if trial.objective <= point.objective + problem.slack(point):
                    change = trial.subgradient - point.subgradient
                    if (curvature := float(move @ change)) > 0:
                        pairs.append((move, change, curvature))
                    break
                move *= 0.3
            else:
                trial, step = self._plain_step(problem, point, min(1.0, 2 * step))
                pairs.clear()
            point = trial
            history.append(point.objective)
            on_step()
        return Solution(point.blocks, history, problem.optimality(point.subgradient))

    @staticmethod
    def _plain_step(problem: _Problem, point: _Point, step: float) -> tuple[_Point, float]:
        """Halve `step` until the loss stays under its quadratic model. The point's z is restated for a step of 1."""
        for _ in range(60):
            trial = problem.at(point.x - step * point.gradient, step)
            move = trial.x - point.x
            if trial.loss <= point.loss + point.gradient @ move + move @ move / (2 * step) + problem.slack(point):
                return trial._replace(z=trial.x + (trial.z - trial.x) / step), step
            step /= 2
        raise FloatingPointError("No step lowers the loss. Scale the features down.")


def _quasi_newton(
    subgradient: Floats, pairs: Sequence[tuple[Floats, Floats, float]], step: float, preconditioner: Floats
) -> Floats:
    """L-BFGS's two loops, over (move, change in the subgradient, their inner product)."""
    direction = -subgradient
    weights = []
    for move, change, curvature in reversed(pairs):
        weights.append(float(move @ direction) / curvature)
        direction -= weights[-1] * change
    direction *= preconditioner
    direction *= pairs[-1][2] / float(pairs[-1][1] @ (preconditioner * pairs[-1][1])) if pairs else step
    for (move, change, curvature), weight in zip(pairs, reversed(weights), strict=True):
        direction += (weight - float(change @ direction) / curvature) * move
    return direction


@dataclass(frozen=True)
class Fobos:
    """The paper's Algorithm 1: a gradient step of size ν_t = step / (largest curvature × √t), then the prox."""

    tol: float
    max_iter: int
    step: float = 1.0

    def __call__(
        self,
        loss: Loss,
        penalties: Sequence[Penalty],
        start: Blocks,
        on_step: Callable[[], None] = lambda: None,
    ) -> Solution:
        largest = max(float(block.max(initial=0)) for block in loss.curvature)
        problem = _Problem(loss, penalties, [np.full_like(block, largest) for block in loss.curvature], reach=1)
        to_shared_test = _Problem(loss, penalties, loss.curvature).scale / problem.scale
        point, optimality = problem.at_start(start), np.inf
        history: list[float] = []
        while optimality > self.tol and len(history) < self.max_iter:
            step = self.step / (len(history) + 1) ** 0.5
            point = problem.at(point.x - step * point.gradient, step)
            if not np.isfinite(point.objective):
                raise FloatingPointError("FOBOS diverged. Lower its step.")
            optimality = problem.optimality(point.subgradient * to_shared_test)
            history.append(point.objective)
            on_step()
        return Solution(point.blocks, history, optimality)
