"""Numbers for keys."""

from collections.abc import Hashable, Iterable
from typing import Any


class Index(dict[Any, int]):
    """A vocabulary: looking up a new key gives it the next number. Use `in` to ask without adding."""

    def __init__(self, keys: Iterable[Hashable] = ()) -> None:
        super().__init__((key, number) for number, key in enumerate(keys))

    def __missing__(self, key: Hashable) -> int:
        number = len(self)
        self[key] = number
        return number
