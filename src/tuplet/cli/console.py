"""Progress and notes, on stderr."""

import sys
import time
from typing import Self

from rich import console, progress

from tuplet.cli.options import SKIPPED, printable
from tuplet.progress import Progress

_LOG_EVERY = 30  # seconds between lines, where stderr is not a terminal


class Console(Progress):
    """One bar with the time left on a terminal; an occasional line in a log."""

    def __init__(self) -> None:
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[count]}"),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bars.add_task("", visible=False, count="")
        self.skipped = 0
        self._stage, self._first = "", 0
        self._began = self._logged = self._drawn = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop_bar()

    def stop_bar(self) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def exit_if_skipped(self) -> None:
        if self.skipped:
            raise SystemExit(SKIPPED)

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        now = time.monotonic()
        if now - self._drawn < 0.1 and stage == self._stage and done != total:
            return
        self._drawn = now
        if stage != self._stage or done < self._first:
            self._stage, self._first, self._began = stage, done, now
            self._bars.remove_task(self._task)
            self._task = self._bars.add_task(stage, total=total, count="")
        count = f"{done:,}" if total is None else f"{done:,}/{total:,}"
        if total and now - self._began > 1 and (speed := self._bars.tasks[0].speed):
            minutes, seconds = divmod(round((total - done) / speed), 60)
            count += f", {minutes}:{seconds:02} left"
        self._bars.update(self._task, completed=done, count=count, visible=done != total)
        if self._bars.disable and now - self._logged > _LOG_EVERY:
            self._logged = now
            self.note(f"{stage}: {count}")

    def note(self, message: str) -> None:
        self._bars.console.print(printable(message), markup=False, highlight=False, emoji=False, soft_wrap=True)

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        self.note(f"Skipped {name}: {reason}")
