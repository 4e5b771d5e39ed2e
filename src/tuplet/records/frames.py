"""The rows of a data frame that holds scenarios, records or known links."""

from collections.abc import Mapping, Sized
from typing import Any

from tuplet.io.table import Table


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
