"""A command's progress and notes, on stderr."""

import sys
import time
from typing import Self

from tuplet.cli.options import SKIPPED, printable
from tuplet.progress import ProgressBars

_LOG_EVERY = 30  # seconds


class Console(ProgressBars):
    """A terminal gets a bar while this is entered, and a log gets an occasional line. It counts the skipped inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped = 0
        self._is_terminal = sys.stderr.isatty()
        self._draws_bars = False
        self._last_logged = time.monotonic()

    def __enter__(self) -> Self:
        self._draws_bars = self._is_terminal
        return self

    def __exit__(self, *error: object) -> None:
        self.stop_bar()

    def stop_bar(self) -> None:
        """Draw no more bars, so that results can be printed to the same terminal."""
        self._draws_bars = False
        self.remove_bar()

    def exit_if_skipped(self) -> None:
        if self.skipped:
            raise SystemExit(SKIPPED)

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        if self._draws_bars:
            super().update(stage, done, total)
        elif not self._is_terminal and time.monotonic() - self._last_logged > _LOG_EVERY:
            self._last_logged = time.monotonic()
            self.note(f"{stage}: {done:,}" if total is None else f"{stage}: {done:,}/{total:,}")

    def note(self, message: str) -> None:
        super().note(printable(message))

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        self.note(f"Skipped {name}: {reason}")
