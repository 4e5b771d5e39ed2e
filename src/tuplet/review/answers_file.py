"""The answers, as JSON Lines that `train --tuples` and `align --known` read as they stand.

The file is the only record. Each change takes a lock, starts from what the file holds then, and replaces it whole, so
tabs, other processes and edits by hand do not undo one another, and a kill leaves the last answer or the one before.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from tuplet.errors import InputError
from tuplet.io.atomic import replacing
from tuplet.io.output import json_text, write_text
from tuplet.io.table_files import read_objects

Row = dict[str, Any]
Answers = dict[int, list[Row]]  # by the number of a photo or a line


class Change(NamedTuple):
    description: str
    before: Answers
    after: Answers


class AnswersFile:
    """`number_of` gives the photo or line that a row is about. Rows for which it gives None are kept as they are."""

    def __init__(self, path: Path, number_of: Callable[[Row], int | None]) -> None:
        self.path = path
        self._number_of = number_of
        self._lock = threading.RLock()
        self._stamp = ""  # of the file, when it was read
        self._answers: Answers = {}
        self._other_rows: list[Row] = []
        self._changes: list[Change] = []

    def __repr__(self) -> str:
        return f"AnswersFile({str(self.path)!r})"

    def read(self) -> Answers:
        """The answers, the latest last. The caller must not change them."""
        with self._lock:
            stamp = self.stamp()
            if stamp != self._stamp:
                self._load()
                self._stamp = stamp
            return self._answers

    def stamp(self) -> str:
        """A text that changes whenever the file does."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"

    @property
    def last_change(self) -> str | None:
        """The description of what `undo` would take back."""
        with self._lock:
            return self._changes[-1].description if self._changes else None

    def change(self, numbers: Iterable[int], edit: Callable[[int, list[Row]], list[Row]], description: str) -> None:
        """Replace the rows of each of `numbers` by `edit(number, rows)`. They are on disk when this returns."""
        with self._locked() as answers:
            before = {number: answers.get(number, []) for number in numbers}
            after = {number: edit(number, rows) for number, rows in before.items()}
            if after != before:
                self._write(after)
                self._changes.append(Change(description, before, after))

    def undo(self) -> Change:
        """Take back this process's last change, wherever nothing else has changed the answer since."""
        with self._locked() as answers:
            if not self._changes:
                raise InputError("There is nothing to undo.")
            change = self._changes[-1]
            untouched = [number for number, rows in change.after.items() if answers.get(number, []) == rows]
            self._write({number: change.before[number] for number in untouched})
            self._changes.pop()
            if not untouched:
                raise InputError(f"That answer has since been changed in {self.path}, so it was left as it is.")
            return change

    @contextmanager
    def _locked(self) -> Iterator[Answers]:
        """The answers as they now stand. No other thread or process can change them during the block."""
        target = self.path.resolve()
        with self._lock, FileLock(target.with_name(f".{target.name}.lock")):
            yield self.read()

    def _load(self) -> None:
        answers: Answers = {}
        other_rows = []
        rows = read_objects(self.path) if self.path.exists() else ()
        for line, row, _ in rows:
            try:
                number = self._number_of(row)
            except InputError as error:
                raise InputError(f"{self.path}, line {line}: {error}") from None
            if number is None:
                other_rows.append(row)
            else:
                answers.setdefault(number, []).append(row)
        self._answers = answers
        self._other_rows = other_rows

    def _write(self, changed: Answers) -> None:
        """Write the whole file, with the `changed` answers last. One with no rows is removed."""
        answers = {number: rows for number, rows in self._answers.items() if number not in changed}
        answers |= {number: rows for number, rows in changed.items() if rows}
        with replacing(self.path) as file:
            for rows in (self._other_rows, *answers.values()):
                write_text((json_text(row) + "\n" for row in rows), file)
        self._answers = answers
        self._stamp = self.stamp()
