"""What the two estimators share around a fit: checks of settings, progress, and the warning."""

import warnings
from collections.abc import Callable, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tuplet.core.penalties import NuclearNorm, Ridge
from tuplet.core.solvers import Solution
from tuplet.errors import InputError
from tuplet.progress import Progress

# Each penalty, and the factor between the strengths that the search tries.
PENALTIES: dict[str, tuple[type[Ridge] | type[NuclearNorm], float]] = {"ridge": (Ridge, 3), "nuclear": (NuclearNorm, 2)}
SEARCH_SLACK = 5  # times `tol`: ranking strengths needs less precision than the final fit
FLOATS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def check_choices(estimator: Any, **choices: Sequence[str]) -> None:
    for name, allowed in choices.items():
        if getattr(estimator, name) not in allowed:
            raise InputError(f"{name} is {getattr(estimator, name)!r}. Choose from {allowed}.")


def check_numbers(estimator: Any, **others: Any) -> None:
    """Each named setting must be a positive number, or the one other value given for it."""
    for name, other in others.items():
        value = getattr(estimator, name)
        if not (value == other or (isinstance(value, Real) and 0 < float(value) < np.inf)):
            also = "" if isinstance(other, int) else f" or {other!r}"
            raise InputError(f"{name} is {value!r}, and must be a positive number{also}.")


def counter(progress: Progress, stage: str) -> Callable[[], None]:
    steps = count(1)
    return lambda: progress.update(stage, next(steps))


def warn_unless_optimal(solution: Solution, tol: float) -> None:
    if solution.optimality > tol:
        warnings.warn(
            f"The solver stopped after {len(solution.history)} iterations at optimality {solution.optimality:.2g}, "
            f"above tol={tol}. Raise max_iter, or the penalty.",
            ConvergenceWarning,
            stacklevel=3,
        )
