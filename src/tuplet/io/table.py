"""A table in memory, by column, with errors that name the file and the line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key, json_value
from tuplet.io.grids import Row
from tuplet.io.tables import read_table
from tuplet.progress import SILENT, Progress

# A path; a pandas, Polars or Arrow frame or column; or a list of dicts, or of strings.
TableSource: TypeAlias = Any


class Table:
    """In a file, its header is the first row that has one of the `wanted` columns. Errors call a frame `name`."""

    def __init__(self, source: TableSource, wanted: Sequence[str], encoding: str, name: str = "the table") -> None:
        self._is_a_file = isinstance(source, str | os.PathLike)
        if self._is_a_file:
            self.source, keys = str(Path(source)), set(map(column_key, wanted))
            self.rows = list(read_table(Path(source), lambda found: not keys.isdisjoint(found), encoding))
        else:
            self.source, self.rows = name, list(_rows_in_memory(source, name))
        if not self.rows:
            raise InputError(f"{self.source} has no rows under a header.")
        spellings = {id(row.names): row.names for row in self.rows}.values()
        self.names = {key: name for names in spellings for key, name in names.items() if key}

    def place(self, row: int) -> str:
        return f"{self.source}, {'line' if self._is_a_file else 'row'} {self.rows[row].line}"

    def has(self, name: str) -> bool:
        return column_key(name) in self.names

    def key(self, names: Sequence[str], flag: str) -> str:
        """The key of the first of `names` that is a column."""
        for name in filter(self.has, names):
            return column_key(name)
        raise InputError(
            f"{self.source} has no {names[0]} column (found: {', '.join(self.names.values())}).\nName one with {flag}."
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


def _rows_in_memory(source: TableSource, name: str) -> Iterator[Row]:
    spellings: dict[tuple[Any, ...], dict[str, str]] = {}
    for number, item in enumerate(source if isinstance(source, list | tuple) else _frame_rows(source, name)):
        cells = item if isinstance(item, Mapping) else {"text": item}
        if (columns := tuple(cells)) not in spellings:
            spellings[columns] = {column_key(str(column)): str(column) for column in columns}
            if len(spellings[columns]) < len(columns):
                raise InputError(f"{name} has columns that differ only in case or spacing: {columns}. Rename one.")
        names = spellings[columns]
        yield Row(number, dict(zip(names, map(_plain, cells.values()), strict=True)), names)


def _frame_rows(source: TableSource, name: str) -> Iterator[dict[str, Any]]:
    import narwhals

    try:
        frame = narwhals.from_native(source, allow_series=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a file, a data frame or a list of dicts ({error}).") from None
    if isinstance(frame, narwhals.Series):
        frame = frame.alias("text").to_frame()
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    return frame.iter_rows(named=True)


def _plain(cell: Any) -> Any:
    """A cell in Python's own types, with None for each of a data frame's blanks."""
    if isinstance(cell, str):
        return cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell.tolist() if hasattr(cell, "tolist") else cell
