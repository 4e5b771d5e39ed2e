"""How library code tells its caller what it is doing."""

import logging
import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

_logger = logging.getLogger("tuplet")


class Progress:
    """The default callback: notes go to the logger "tuplet", and a skipped input warns. Subclass it to do more."""

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        """`done` steps of `stage` are finished, out of `total` when that is known."""

    def note(self, message: str) -> None:
        """Something that the user may want to read, such as the size of a download."""
        _logger.info("%s", message)

    def skip(self, name: str, reason: str) -> None:
        """An input could not be read, and the work goes on without it."""
        warnings.warn(f"Skipped {name}: {reason}", stacklevel=3)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ProgressBars(Progress):
    """What `progress=True` gives: a bar for each stage, and the notes, on stderr, where any notebook shows them."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: tqdm | None = None

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        bar = self._bar
        if done == total:
            self.remove_bar()
        elif bar is not None and stage == self._stage and done >= bar.n:
            bar.update(done - bar.n)
        else:
            self._start_bar(stage, done, total)

    def note(self, message: str) -> None:
        bar = self._bar
        if bar is not None:
            bar.clear()  # its next update draws it again, under the note
        sys.stderr.write(f"{message}\n")

    def remove_bar(self) -> None:
        """Take the present stage's bar off the screen."""
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy has no bar, since a bar holds an open stream."""
        return type(self), ()

    def _start_bar(self, stage: str, done: int, total: int | None) -> None:
        from tqdm import tqdm

        self.remove_bar()
        layout = "{desc} {n:,}" if total is None else "{desc} |{bar:20}| {n:,}/{total:,}, {remaining} left"
        self._stage = stage
        self._bar = tqdm(
            desc=stage,
            initial=done,
            total=total,
            bar_format=layout,
            leave=False,
            position=0,
            miniters=1,
            mininterval=0.2,
        )


SILENT = Progress()


def as_progress(progress: Progress | bool) -> Progress:
    """The callback that a public `progress=` argument stands for."""
    if isinstance(progress, bool):
        return ProgressBars() if progress else SILENT
    return progress
