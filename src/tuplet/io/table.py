"""`Table`: a file or a data frame in memory, with errors that name the file and the line."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key, json_value
from tuplet.io.grids import Row
from tuplet.io.table_files import read_table
from tuplet.progress import SILENT, Progress

# A path; a pandas, Polars or Arrow frame or column; or a list of dicts, or of strings.
TableSource: TypeAlias = Any


class Table:
    """The rows of a `source`, whose columns are found by their `column_key`.

    A file's header is its first row with one of the `wanted` columns. Errors call any other source `name`.
    """

    def __init__(self, source: TableSource, wanted: Sequence[str], encoding: str, name: str = "the table") -> None:
        if isinstance(source, str | os.PathLike):
            self.source = str(Path(source))
            self.rows = list(_rows_in_file(Path(source), wanted, encoding))
            self._row_noun = "line"
        else:
            self.source = name
            self.rows = list(_rows_in_memory(source, name))
            self._row_noun = "row"
        if not self.rows:
            raise InputError(f"{self.source} has no rows under a header.")
        self.names = _column_names(self.rows)

    def __repr__(self) -> str:
        return f"Table({self.source!r}, {len(self.rows):,} rows, columns={list(self.names.values())})"

    def place(self, row: int) -> str:
        """Where a row is, for a message: "events.csv, line 7"."""
        return f"{self.source}, {self._row_noun} {self.rows[row].line}"

    def has(self, name: str) -> bool:
        return column_key(name) in self.names

    def key(self, names: Sequence[str], flag: str) -> str:
        """The key of the first of `names` that is a column. If none is, the error suggests the option `flag`."""
        for name in names:
            if self.has(name):
                return column_key(name)
        columns = ", ".join(self.names.values())
        raise InputError(f"{self.source} has no {names[0]} column (found: {columns}).\nName one with {flag}.")

    def texts(self, key: str) -> list[str]:
        """The cells of a column, as text. A cell with several values is refused."""
        cells = [row.cells.get(key) for row in self.rows]
        for row, cell in enumerate(cells):
            if isinstance(cell, list):
                raise InputError(
                    f"{self.place(row)}: {self.names[key]} has several values.\n"
                    "If two columns have that name, rename one."
                )
        return list(map(cell_text, cells))

    def ids(self, name: str | None, flag: str, progress: Progress = SILENT) -> Sequence[Any]:
        """Each row's value in the column `name`, or with no `name` its position.

        Two rows may not have one value. A row with a blank gets None, and is reported as skipped.
        """
        if name is None:
            return range(len(self.rows))
        key = self.key([name], flag)
        ids = []
        seen = set()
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


def _column_names(rows: Iterable[Row]) -> dict[str, str]:
    """By key, the name of every column that some row has."""
    headers = {id(row.names): row.names for row in rows}  # most often, all the rows share one
    names: dict[str, str] = {}
    for header in headers.values():
        names |= header
    names.pop("", None)
    return names


def _rows_in_file(path: Path, wanted: Sequence[str], encoding: str) -> Iterable[Row]:
    wanted_keys = set(map(column_key, wanted))
    return read_table(path, lambda keys: not wanted_keys.isdisjoint(keys), encoding)


def _rows_in_memory(source: TableSource, name: str) -> Iterator[Row]:
    items = source if isinstance(source, list | tuple) else _frame_rows(source, name)
    headers: dict[tuple[object, ...], dict[str, str]] = {}  # rows with the same columns share their names
    for number, item in enumerate(items):
        cells = item if isinstance(item, Mapping) else {"text": item}
        columns = tuple(cells)
        if columns not in headers:
            headers[columns] = _names_by_key(columns, name)
        names = headers[columns]
        values = map(_python_value, cells.values())
        yield Row(number, dict(zip(names, values, strict=True)), names)


def _names_by_key(columns: tuple[object, ...], table: str) -> dict[str, str]:
    names = {column_key(str(column)): str(column) for column in columns}
    if len(names) < len(columns):
        raise InputError(f"{table} has columns that differ only in case or spacing: {columns}. Rename one.")
    return names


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


def _python_value(cell: object) -> object:
    """A cell in Python's own types, with None for each of a data frame's blanks."""
    if isinstance(cell, str):
        return cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell.tolist() if hasattr(cell, "tolist") else cell
