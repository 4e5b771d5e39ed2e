"""What every fit shares: the penalties by name, the count of steps, and the warning when a solver stops short."""

import warnings
from typing import NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning

from tuplet.core.penalties import NuclearNorm, Ridge
from tuplet.core.solvers import Solution
from tuplet.progress import Progress

SEARCH_SLACK = 5  # times `tol`: ranking strengths needs less precision than the final fit


class PenaltyKind(NamedTuple):
    penalty: type[Ridge] | type[NuclearNorm]
    search_factor: float  # the ratio between the strengths that the search tries


PENALTIES = {"ridge": PenaltyKind(Ridge, 3), "nuclear": PenaltyKind(NuclearNorm, 2)}


class StepCounter:
    """A solver's `on_step`, which reports each step to `progress`. Leaving its `with` block ends the stage."""

    def __init__(self, progress: Progress, stage: str) -> None:
        self._progress = progress
        self._stage = stage
        self._steps = 0

    def __call__(self) -> None:
        self._steps += 1
        self._progress.update(self._stage, self._steps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._steps:
            self._progress.update(self._stage, self._steps, self._steps)


def warn_unless_optimal(solution: Solution, tol: float) -> None:
    if solution.optimality is not None and solution.optimality > tol:
        warnings.warn(
            f"The solver stopped after {len(solution.history)} iterations at optimality {solution.optimality:.2g}, "
            f"above tol={tol}. Raise max_iter, or the penalty.",
            ConvergenceWarning,
            stacklevel=3,
        )
