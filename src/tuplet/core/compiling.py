"""Compile a function with numba, once for each install."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from numba import njit

P = ParamSpec("P")
R = TypeVar("R")


def compiled(**options: bool | str | set[str]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """`numba.njit(**options)`, with the machine code kept on disk wherever that is possible."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            return njit(**options)(function)

    return decorate
