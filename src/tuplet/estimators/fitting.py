"""What the two estimators share around a fit: checks of settings, progress, and the warning."""

import warnings
from collections.abc import Callable, Sequence
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from tuplet.core.arrays import Floats
from tuplet.core.penalties import NuclearNorm, Ridge
from tuplet.core.solvers import Solution
from tuplet.errors import InputError
from tuplet.progress import Progress

# Each penalty, and the factor between the strengths that the search tries.
PENALTIES: dict[str, tuple[type[Ridge] | type[NuclearNorm], float]] = {"ridge": (Ridge, 3), "nuclear": (NuclearNorm, 2)}
SEARCH_SLACK = 5  # times `tol`: ranking strengths needs less precision than the final fit
FLOATS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def as_floats(X: Any) -> Any:
    """Half precision becomes single, where scikit-learn would make it double."""
    return X.astype(np.float32) if getattr(X, "dtype", None) == np.float16 else X


def carried(earlier: Floats, old: NDArray[Any], new: NDArray[Any], axis: int) -> Floats:
    """An earlier fit's values along an axis of `old` labels, for `new` ones. A label that it lacked gets zeros."""
    places = {label: place for place, label in enumerate(old.tolist())}
    padded = np.insert(earlier, len(old), 0, axis=axis)
    return padded.take([places.get(label, len(old)) for label in new.tolist()], axis=axis)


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


def check_k(k: Any) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"k is {k!r}, and must be a whole number of 1 or more.")


def counter(progress: Progress, stage: str) -> Callable[[], None]:
    steps = count(1)
    return lambda: progress.update(stage, next(steps))


def warn_unless_optimal(solution: Solution, tol: float) -> None:
    if solution.optimality is not None and solution.optimality > tol:
        warnings.warn(
            f"The solver stopped after {len(solution.history)} iterations at optimality {solution.optimality:.2g}, "
            f"above tol={tol}. Raise max_iter, or the penalty.",
            ConvergenceWarning,
            stacklevel=3,
        )
