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

# Where a whole block takes one step, the safe one suits only its stiffest entry. A step _STEP_FACTOR times longer lies
# among the entries' own, and with L-BFGS told each entry's curvature, plus a floor, a fit takes a third of the
# iterations.
_STEP_FACTOR = 10
_CURVATURE_FLOOR = 0.2

_QUASI_NEWTON_TRIES = 3  # each shorter than the last, before a plain step is taken
_SHORTENING = 0.3
_MAX_HALVINGS = 60  # of a plain step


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


class _Secant(NamedTuple):
    """What L-BFGS remembers of one iteration."""

    move: Floats  # in z
    change: Floats  # in the subgradient
    curvature: float  # move · change


class _Problem:
    """The objective over one flat vector, in coordinates where the penalties' metric is the identity."""

    def __init__(
        self, loss: Loss, penalties: Sequence[Penalty], curvature: Blocks, step_factor: float = _STEP_FACTOR
    ) -> None:
        self._loss = loss
        self._penalties = penalties
        self._shapes = [block.shape for block in curvature]
        self._cuts = np.cumsum([block.size for block in curvature])[:-1]

        self._unit_steps = []  # for each block: what a step of 1 is, in the caller's coordinates
        scales, preconditioners = [], []
        for penalty, block in zip(penalties, curvature, strict=True):
            metric = penalty.metric(block)
            metric = np.where(metric > 0, metric, 1)
            if metric.size < block.size:  # the whole block takes one step
                unit_step = step_factor / metric
                preconditioners.append(1 / (block * unit_step + _CURVATURE_FLOOR))
            else:
                unit_step = 1 / metric
                preconditioners.append(np.ones_like(block))
            self._unit_steps.append(unit_step)
            scales.append(np.broadcast_to(np.sqrt(unit_step), block.shape))
        self.scale = _flat(scales)  # from these coordinates to the caller's
        self.preconditioner = _flat(preconditioners)
        self._rounding = 4 * float(np.finfo(self.scale.dtype).eps)

    def at_start(self, blocks: Blocks) -> _Point:
        """A point that no prox led to. Its penalty is not known, so any step counts as lowering its objective."""
        x, loss, gradient = self._evaluate(blocks)
        if not np.isfinite(loss):
            raise FloatingPointError("The loss is not finite. Scale the features down.")
        return _Point(z=x, blocks=blocks, x=x, loss=loss, objective=np.inf, gradient=gradient, subgradient=gradient)

    def at(self, z: Floats, step: float) -> _Point:
        """The point prox(z), for a step of this size."""
        parts = np.split(z * self.scale, self._cuts)
        blocks, costs = [], []
        for penalty, part, shape, unit_step in zip(self._penalties, parts, self._shapes, self._unit_steps, strict=True):
            block, cost = penalty.prox(part.reshape(shape), step * unit_step)
            blocks.append(block)
            costs.append(cost)
        x, loss, gradient = self._evaluate(blocks)
        return _Point(z, blocks, x, loss, loss + sum(costs), gradient, subgradient=gradient + (z - x) / step)

    def _evaluate(self, blocks: Blocks) -> tuple[Floats, float, Floats]:
        """x, the loss, and its gradient, in these coordinates."""
        loss, gradient = self._loss(blocks)
        return _flat(blocks) / self.scale, loss, _flat(gradient) * self.scale

    def slack(self, point: _Point) -> float:
        """The largest rise in the objective that may be only rounding."""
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
        point, step = _plain_step(problem, problem.at_start(start), 1.0)
        history = [point.objective]
        secants: deque[_Secant] = deque(maxlen=self.memory)
        while problem.optimality(point.subgradient) > self.tol and len(history) < self.max_iter:
            reached = _quasi_newton_step(problem, point, secants, step)
            if reached is None:
                reached, step = _plain_step(problem, point, min(1.0, 2 * step))
                secants.clear()
            point = reached
            history.append(point.objective)
            on_step()
        return Solution(point.blocks, history, problem.optimality(point.subgradient))


def _plain_step(problem: _Problem, point: _Point, step: float) -> tuple[_Point, float]:
    """A proximal gradient step, halved until the loss stays under its quadratic model: the new point, and its size."""
    for _ in range(_MAX_HALVINGS):
        trial = problem.at(point.x - step * point.gradient, step)
        move = trial.x - point.x
        model = point.loss + point.gradient @ move + move @ move / (2 * step)
        if trial.loss <= model + problem.slack(point):
            z_for_unit_step = trial.x + (trial.z - trial.x) / step  # L-BFGS takes the prox with a step of 1
            return trial._replace(z=z_for_unit_step), step
        step /= 2
    raise FloatingPointError("No step lowers the loss. Scale the features down.")


def _quasi_newton_step(problem: _Problem, point: _Point, secants: deque[_Secant], step: float) -> _Point | None:
    """The point that L-BFGS proposes, whose secant is added to `secants`. None if the objective would rise."""
    move = _lbfgs_direction(point.subgradient, secants, step, problem.preconditioner)
    for _ in range(_QUASI_NEWTON_TRIES):
        trial = problem.at(point.z + move, 1.0)
        if trial.objective <= point.objective + problem.slack(point):
            change = trial.subgradient - point.subgradient
            curvature = float(move @ change)
            if curvature > 0:
                secants.append(_Secant(move, change, curvature))
            return trial
        move *= _SHORTENING
    return None


def _lbfgs_direction(subgradient: Floats, secants: Sequence[_Secant], step: float, preconditioner: Floats) -> Floats:
    """The two-loop recursion of L-BFGS. With no secants yet, it is a preconditioned step of size `step`."""
    direction = -subgradient
    weights = []
    for move, change, curvature in reversed(secants):
        weight = float(move @ direction) / curvature
        direction -= weight * change
        weights.append(weight)

    if secants:
        latest = secants[-1]
        step = latest.curvature / float(latest.change @ (preconditioner * latest.change))
    direction *= preconditioner
    direction *= step

    for (move, change, curvature), weight in zip(secants, reversed(weights), strict=True):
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
        uniform_curvature = [np.full_like(block, largest) for block in loss.curvature]
        problem = _Problem(loss, penalties, uniform_curvature, step_factor=1)
        # Optimality is measured in the coordinates of `Accelerated`, so that one `tol` means the same to both.
        to_shared_test = _Problem(loss, penalties, loss.curvature).scale / problem.scale
        point = problem.at_start(start)
        optimality = np.inf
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
