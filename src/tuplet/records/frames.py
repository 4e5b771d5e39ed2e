"""Data frames and their blanks, where a caller may pass either those or plain lists."""

import os
from collections.abc import Iterator, Mapping, Sized
from typing import Any

from tuplet.io.table import Table

BLANKS = ("<NA>", "NaT", "nan", "NaN")  # how the missing values of pandas and NumPy print


def is_blank(value: object) -> bool:
    """Whether a value is None, or a data frame's mark for a missing one."""
    return value is None or (not isinstance(value, str) and str(value) in BLANKS)


def is_frame(source: object) -> bool:
    """Whether it is a data frame of pandas, Polars, Arrow or the like."""
    if isinstance(source, str | os.PathLike | list | tuple | dict | Iterator):  # spares the import
        return False
    import narwhals

    return narwhals.dependencies.is_into_dataframe(source) or narwhals.dependencies.is_polars_lazyframe(source)


def frame_rows(frame: object, name: str) -> list[Mapping[str, Any]]:
    """A frame's rows, with all their cells, under column names in lower case. Errors call the frame `name`."""
    if _is_empty(frame):
        return []
    return [row.cells for row in Table(frame, (), "utf-8", name=name).rows]


def frame_records(frame: object, name: str) -> list[Mapping[str, Any]]:
    """A frame's rows as a join reads its records: with only their filled cells, in types that JSON can hold."""
    if _is_empty(frame):
        return []
    table = Table(frame, (), "utf-8", name=name)
    return [table.record(row) for row in range(len(table.rows))]


def _is_empty(frame: object) -> bool:
    return isinstance(frame, Sized) and len(frame) == 0
