"""How library code tells its caller what it is doing."""

import warnings


class Progress:
    """A callback that shows nothing but skipped inputs. Subclass it to show more."""

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        """`done` steps of `stage` are finished, out of `total` when that is known."""

    def note(self, message: str) -> None:
        """Something that the user should read, such as the size of a download."""

    def skip(self, name: str, reason: str) -> None:
        """An input could not be read, and the work goes on without it."""
        warnings.warn(f"Skipped {name}: {reason}", stacklevel=3)


SILENT = Progress()
