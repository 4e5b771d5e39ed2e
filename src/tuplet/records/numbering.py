"""Numbers for keys."""

from collections.abc import Hashable, Iterable
from typing import Any


class Index(dict[Any, int]):
    """Numbers its keys in the order that they are first looked up."""

    def __init__(self, keys: Iterable[Hashable] = ()) -> None:
        super().__init__((key, number) for number, key in enumerate(keys))

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = len(self)
        return number
