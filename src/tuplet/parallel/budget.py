"""Share an amount of memory among threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """`total` bytes, which threads reserve in the order in which they ask."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._free = total
        self._turn = threading.Lock()  # keeps small requests from passing a large one for ever
        self._changed = threading.Condition()

    def __repr__(self) -> str:
        return f"Budget({self._free:,} of {self.total:,} bytes free)"

    @contextmanager
    def reserved(self, amount: int) -> Iterator[None]:
        """Wait until `amount` is free, and hold it for the block. More than there is raises MemoryError."""
        if amount > self.total:
            raise MemoryError(f"it needs {amount / 1e9:.1f} GB, and the limit is {self.total / 1e9:g} GB")
        with self._turn, self._changed:
            self._changed.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify()
