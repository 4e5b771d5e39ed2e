"""A table in memory, by column, with errors that name the file and the line."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key, json_value
from tuplet.io.tables import read_table
from tuplet.progress import SILENT, Progress


class Table:
    """Its header is the first row that has one of the `wanted` columns."""

    def __init__(self, path: str | os.PathLike[str], wanted: Sequence[str], encoding: str) -> None:
        self.path = Path(path)
        keys = set(map(column_key, wanted))
        self.rows = list(read_table(self.path, lambda found: not keys.isdisjoint(found), encoding))
        if not self.rows:
            raise InputError(f"{path} has no rows under a header.")
        self.names = {key: name for row in self.rows for key, name in row.names.items() if key}

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.rows[row].line}"

    def has(self, name: str) -> bool:
        return column_key(name) in self.names

    def key(self, names: Sequence[str], flag: str) -> str:
        """The key of the first of `names` that is a column."""
        for name in filter(self.has, names):
            return column_key(name)
        raise InputError(
            f"{self.path} has no {names[0]} column (found: {', '.join(self.names.values())}).\nName one with {flag}."
        )

    def texts(self, key: str) -> list[str]:
        """A column that must have one value a row."""
        cells = [row.cells.get(key) for row in self.rows]
        for row, cell in enumerate(cells):
            if isinstance(cell, list):
                raise InputError(
                    f"{self.place(row)}: {self.names[key]} has several values.\n"
                    "If two columns have that name, rename one."
                )
        return list(map(cell_text, cells))

    def ids(self, name: str | None, flag: str, progress: Progress = SILENT) -> Sequence[Any]:
        """Each row's value in this column, or its position. A row with none is named, and gets None."""
        if name is None:
            return range(len(self.rows))
        key = self.key([name], flag)
        ids, seen = [], set()
        for row, text in enumerate(self.texts(key)):
            if text in seen:
                raise InputError(f"{self.place(row)}: {name} is {text!r}, and each row needs its own.")
            if text:
                seen.add(text)
                ids.append(json_value(self.rows[row].cells[key]))
            else:
                progress.skip(self.place(row), f"it has no {name}.")
                ids.append(None)
        return ids

    def record(self, row: int) -> dict[str, Any]:
        """A row's filled cells, under the names that the file gives them."""
        _, cells, names = self.rows[row]
        values = ((key, json_value(cell)) for key, cell in cells.items())
        return {names[key]: value for key, value in values if key and value != ""}
