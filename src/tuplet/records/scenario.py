"""A scenario is a text, in lines, with the records that it might describe."""

import os
import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Protocol, TypeAlias, TypedDict

import numpy as np

from tuplet.core.arrays import Ints
from tuplet.errors import InputError
from tuplet.io.frames import is_blank, is_frame
from tuplet.io.table_files import read_objects
from tuplet.records.frames import frame_records, frame_rows

MAX_LINE = 10_000  # characters
MAX_LINKS = 10_000_000  # of one scenario: its lines × its candidates
_MOST_CANDIDATES_COUNTED = 256  # toward MAX_LINKS, since a line with more gets a shortlist
_MOST_INTERNED = 200_000  # records

Id: TypeAlias = Any  # of a text or a record: the user's own value, or else a position
Record: TypeAlias = Mapping[str, Any]  # by field. A value may be a list or another record.


class ScenarioDict(TypedDict):
    """A scenario as a user writes it."""

    id: NotRequired[Id]
    text: str | Sequence[str] | None
    records: Sequence[Record]


@dataclass(frozen=True, slots=True, eq=False)
class RecordTable:
    """Records and their ids. The scenarios of a join share one table, and compete for its rows."""

    records: Sequence[Record]
    ids: Sequence[Id]

    def __repr__(self) -> str:
        return f"<RecordTable of {len(self.records):,} records>"


class Selection(Hashable, Protocol):
    """Some rows of a table. They are found only when asked for, since a wide join has too many to keep."""

    @property
    def order(self) -> tuple[int, float]:
        """A sort key. Selections that are close in this order share many rows."""

    def __len__(self) -> int: ...

    def rows(self) -> Ints:
        """The rows, nearest in time first. Of identical records, the first is taken to be the one described."""


@dataclass(frozen=True, slots=True)
class Scenario:
    """A text and its candidates, which are the rows of `table` in `selection`, or all its rows if that is None."""

    id: Id
    lines: Sequence[str]
    table: RecordTable
    selection: Selection | None = None

    def __post_init__(self) -> None:
        longest = max(map(len, self.lines), default=0)
        if longest > MAX_LINE:
            raise InputError(f"a line has {longest:,} characters, and the limit is {MAX_LINE:,}. Split it into a list")
        if len(self.lines) * min(len(self.table.records), _MOST_CANDIDATES_COUNTED) > MAX_LINKS:
            raise InputError(f"its lines times its candidates pass {MAX_LINKS:,}. Give them as two tables")

    def __repr__(self) -> str:
        return f"<Scenario {self.id!r}: {reprlib.repr(list(self.lines))}, {self.n_candidates:,} candidates>"

    @property
    def n_candidates(self) -> int:
        return len(self.table.records if self.selection is None else self.selection)

    @property
    def order(self) -> tuple[int, float]:
        """A sort key that brings together scenarios with many candidates in common."""
        return (0, 0.0) if self.selection is None else self.selection.order

    def rows(self) -> Ints:
        """The candidates' rows in the table, nearest in time first."""
        return np.arange(len(self.table.records)) if self.selection is None else self.selection.rows()

    @property
    def records(self) -> list[Record]:
        """The candidates, in the table's order."""
        return [self.table.records[row] for row in np.sort(self.rows()).tolist()]

    @property
    def record_ids(self) -> list[Id]:
        """The ids of `records`."""
        return [self.table.ids[row] for row in np.sort(self.rows()).tolist()]


def table_offsets(scenarios: Sequence[Scenario]) -> Ints:
    """For each line, where its table would start if the scenarios' tables were stacked. Offset + row is unique."""
    offsets: dict[RecordTable, int] = {}
    total = 0
    for scenario in scenarios:
        if scenario.table not in offsets:
            offsets[scenario.table] = total
            total += len(scenario.table.records)
    by_scenario = np.array([offsets[scenario.table] for scenario in scenarios], dtype=np.int64)
    return np.repeat(by_scenario, [len(scenario.lines) for scenario in scenarios])


ScenarioSource: TypeAlias = Scenario | ScenarioDict | Mapping[str, Any] | str | os.PathLike[str]
Scenarios: TypeAlias = ScenarioSource | Iterable[ScenarioSource]  # or a data frame with a scenario in each row


def read_scenarios(sources: Scenarios, record_id: str | None = None) -> Iterator[Scenario]:
    """Scenarios from JSON or JSON Lines files, from dicts of the same form, or from a data frame. Gold is not read.

    A scenario with no id is named by its position. A record is named by its field `record_id`, or by its position.
    """
    interned: dict[str, Record] = {}  # so that equal records share one object
    for position, (place, item) in enumerate(_items(sources)):
        if isinstance(item, Scenario):
            yield item
            continue
        try:
            scenario = _scenario(item, position, record_id, interned)
        except InputError as error:
            where = place or f"Scenario {position}"
            raise InputError(f"{where}: {error}.") from None
        yield scenario
        if len(interned) > _MOST_INTERNED:
            interned.clear()


def _items(sources: object) -> Iterator[tuple[str | None, object]]:
    """Each scenario as it was given, after its file and line if it came from a file."""
    if isinstance(sources, str | os.PathLike | Scenario | Mapping):
        sources = [sources]
    elif is_frame(sources):
        sources = _frame_scenarios(sources)
    if not isinstance(sources, Iterable):
        raise InputError(
            f"Scenarios must be files, dicts or a data frame, and these are of type {type(sources).__name__}.\n"
            "From join_tables, pass join.scenarios to Aligner(ignore=join.columns)."
        )
    for source in sources:
        if isinstance(source, str | os.PathLike):
            for row in read_objects(Path(source)):
                yield f"{source}, line {row.line}", row.cells
        else:
            yield None, source


def _frame_scenarios(frame: object) -> list[Mapping[str, Any]]:
    rows = frame_rows(frame, "scenarios")
    if rows and "records" not in rows[0]:
        raise InputError(
            f"A data frame of scenarios needs a column of records (found: {', '.join(rows[0])}).\n"
            "For a table of texts and a table of records, use tuplet.align(texts, records)."
        )
    return rows


def _scenario(item: object, position: int, record_id: str | None, interned: dict[str, Record]) -> Scenario:
    if not isinstance(item, Mapping):
        raise InputError("a scenario must be an object")
    lines = _lines(item)
    records = _records(item)
    ids = _record_ids(records, record_id)
    shared = [interned.setdefault(repr(record), record) for record in records]
    return Scenario(item.get("id", position), lines, RecordTable(shared, ids))


def _lines(item: Mapping[str, Any]) -> Sequence[str]:
    text = item.get("text")
    if isinstance(text, str):
        return [text]
    if isinstance(text, Iterable) and not isinstance(text, Mapping):  # a list, an array or a frame's column
        lines = list(text)
        if all(isinstance(line, str) for line in lines):
            return lines
    elif "text" in item and is_blank(text):  # a data frame saves a blank as null
        return [""]
    raise InputError('"text" must be a string or a list of strings')


def _records(item: Mapping[str, Any]) -> Sequence[Record]:
    records = item.get("records")
    # dict is named because it is far quicker to check than Mapping.
    if isinstance(records, list | tuple) and all(isinstance(record, dict | Mapping) for record in records):
        return records
    if is_frame(records):
        return frame_records(records, "records")
    raise InputError('"records" must be a list of objects')


def _record_ids(records: Sequence[Record], record_id: str | None) -> Sequence[Id]:
    if record_id is None:
        return range(len(records))
    ids = [record.get(record_id) for record in records]
    if None in ids or len(set(map(str, ids))) < len(ids):
        raise InputError(f"each record needs its own {record_id!r}")
    return ids
