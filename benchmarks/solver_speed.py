"""How long three solvers take to fit a CRF under the nuclear norm, to within 1e-4 of the optimum."""

import time
from contextlib import suppress

import numpy as np

from benchmarks.common import best_time, race, size
from benchmarks.core_speed import indicator_loss
from benchmarks.flickr import CHAIN_ORDER, Training, siglip
from tuplet.core.penalties import NuclearNorm
from tuplet.core.solvers import Accelerated, Fobos
from tuplet.estimators.targets import read_targets
from tuplet.photos.fields import FIELDS


class Problem:
    """A loss, its penalties, and the objective that counts as solved."""

    def __init__(self, training):
        self.classes = [np.array(training.vocabulary.classes(name), object) for name in FIELDS]
        tuples = read_targets(training.vocabulary.examples).encode(self.classes, CHAIN_ORDER)
        sizes = [len(self.classes[field]) for field in CHAIN_ORDER]
        self.loss = loss = indicator_loss(siglip(training.names), tuples, sizes)
        strengths = [NuclearNorm.typical_strength(loss.curvature[block], loss.total_weight) / 4 for block in (0, 3)]
        self.penalties = loss.penalties(*map(NuclearNorm, strengths))
        history = self.history(Accelerated(1e-4, size(200, 60)))
        self.target = history.min() * (1 + 1e-4)
        self.our_steps = int(np.argmax(history <= self.target)) + 1

    def history(self, solver):
        return np.array(solver(self.loss, self.penalties, self.loss.start()).history)

    def timed(self, solver):
        """A solver's seconds until it reached the target or stopped, and whether it reached it."""
        seconds, history = best_time(lambda: self.history(solver), 1)
        reached = np.flatnonzero(history <= self.target)
        if len(reached) == 0:
            return seconds, False
        return seconds * (reached[0] + 1) / len(history), True


class InCopt:
    """The problem over one flat vector, as copt takes it.

    Each block is scaled by its largest curvature, which is all that its prox allows.
    """

    def __init__(self, problem):
        self._problem = problem
        self._start = problem.loss.start()
        curvatures = zip(problem.penalties, problem.loss.curvature, strict=True)
        self._scales = [penalty.metric(curvature) ** -0.5 for penalty, curvature in curvatures]
        self._cuts = np.cumsum([block.size for block in self._start])[:-1]
        # The last point that the prox gave, its penalty, and the objective once the loss is known there.
        self._point, self._penalty, self._objective = None, 0.0, np.inf

    def solve(self, step, most_seconds):
        """The objective that copt reaches, and its seconds."""
        import copt

        began = time.perf_counter()
        self._objective = np.inf

        def go_on(_):
            return bool(self._objective > self._problem.target and time.perf_counter() - began < most_seconds)

        with suppress(FloatingPointError), np.errstate(all="ignore"):
            copt.minimize_proximal_gradient(
                self._loss,
                self._flat(self._start, power=-1),
                self._prox,
                jac=True,
                accelerated=True,
                tol=0,
                step=step if step == "backtracking" else lambda _: step,
                callback=go_on,
                max_iter=10**6,
            )
        return np.nan_to_num(self._objective, nan=np.inf), time.perf_counter() - began

    def _blocks(self, point):
        parts = zip(np.split(point, self._cuts), self._start, self._scales, strict=True)
        return [part.reshape(like.shape).astype(np.float32) * scale for part, like, scale in parts]

    def _flat(self, blocks, power):
        scaled = [block * scale**power for block, scale in zip(blocks, self._scales, strict=True)]
        return np.concatenate([block.ravel() for block in scaled])

    def _loss(self, point):
        value, gradient = self._problem.loss(self._blocks(point))
        if point is self._point:
            self._objective = value + self._penalty
        return value, self._flat(gradient, power=1)

    def _prox(self, point, step):
        parts = zip(self._problem.penalties, self._blocks(point), self._scales, strict=True)
        blocks, costs = zip(*(penalty.prox(block, step * scale**2) for penalty, block, scale in parts), strict=True)
        self._point, self._penalty = self._flat(blocks, power=-1), sum(costs)
        return self._point


def nuclear():
    """A peer that takes `patience` times as long as our solver is stopped."""
    training = Training.of(1000, max_labels=200)
    problem, patience = Problem(training), size(25, 2)
    ours = min(problem.timed(Accelerated(0, problem.our_steps))[0] for _ in range(3))

    step = _best_fobos_step(problem)
    peers = {f"FOBOS at its best step, {step}": problem.timed(Fobos(0, patience * problem.our_steps, step))}

    in_copt = InCopt(problem)
    step = min(("backtracking", 0.3, 1, 3), key=lambda step: in_copt.solve(step, 3 * ours)[0])
    objective, seconds = in_copt.solve(step, patience * ours)
    title = f"copt's accelerated solver, given our gradient, at its best step, {step}"
    peers[title] = seconds, objective <= problem.target

    work = f"Nuclear-norm fit to 1e-4, {len(training.names):,} photos, 3 × {len(problem.classes[0]) - 1} labels"
    checks = {True: "same objective", False: "stopped short of it, so the ratio is a lower bound"}
    return {"speed": [race(work, name, ours, seconds, checks[reached]) for name, (seconds, reached) in peers.items()]}


def _best_fobos_step(problem):
    objectives = {}
    for step in (3, 10, 30, 100):
        with suppress(FloatingPointError), np.errstate(all="ignore"):
            objectives[step] = problem.history(Fobos(0, size(150, 5), step))[-1]
    return min(objectives, key=objectives.get)
