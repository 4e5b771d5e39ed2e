"""A text, in lines, and the records that it might describe."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from tuplet.core.arrays import Ints
from tuplet.errors import InputError
from tuplet.io.tables import read_objects

MAX_LINE = 10_000  # characters
MAX_LINKS = 10_000_000  # of one scenario: its lines × its candidates, of which 256 count at most

Record: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True, eq=False)
class RecordTable:
    """Records and their ids. The scenarios of a join share one, and compete for its rows."""

    records: Sequence[Record]
    ids: Sequence[Any]


class Selection(Hashable, Protocol):
    """Some rows of a table. They are found only when wanted, since a wide join has too many to keep."""

    @property
    def order(self) -> tuple[int, float]:
        """Selections that are close in this order share many rows."""

    def __len__(self) -> int: ...

    def rows(self) -> Ints:
        """Nearest in time first: of identical records, the first is the one described."""


@dataclass(frozen=True, slots=True)
class Scenario:
    id: Any
    lines: Sequence[str]
    table: RecordTable
    selection: Selection | None = None  # None for every row

    def __post_init__(self) -> None:
        if (longest := max(map(len, self.lines), default=0)) > MAX_LINE:
            raise InputError(f"a line has {longest:,} characters, and the limit is {MAX_LINE:,}. Split it into a list")
        if len(self.lines) * min(len(self.table.records), 256) > MAX_LINKS:
            raise InputError(f"its lines times its candidates pass {MAX_LINKS:,}. Give them as two tables")

    @property
    def n_candidates(self) -> int:
        return len(self.table.records if self.selection is None else self.selection)

    @property
    def order(self) -> tuple[int, float]:
        return (0, 0.0) if self.selection is None else self.selection.order

    def rows(self) -> Ints:
        return np.arange(len(self.table.records)) if self.selection is None else self.selection.rows()

    @property
    def records(self) -> list[Record]:
        return [self.table.records[row] for row in np.sort(self.rows()).tolist()]

    @property
    def record_ids(self) -> list[Any]:
        return [self.table.ids[row] for row in np.sort(self.rows()).tolist()]


def table_offsets(scenarios: Sequence[Scenario]) -> Ints:
    """For each line, what to add to a row of its table, so that no two tables' rows have one number."""
    offsets: dict[RecordTable, int] = {}
    total = 0
    for scenario in scenarios:
        if scenario.table not in offsets:
            offsets[scenario.table] = total
            total += len(scenario.table.records)
    by_scenario = np.array([offsets[scenario.table] for scenario in scenarios], dtype=np.int64)
    return np.repeat(by_scenario, [len(scenario.lines) for scenario in scenarios])


Scenarios: TypeAlias = str | os.PathLike[str] | Iterable[Scenario | Mapping[str, Any] | str | os.PathLike[str]]


def read_scenarios(sources: Scenarios, record_id: str | None = None) -> Iterator[Scenario]:
    """Scenarios from JSON or JSON Lines files, from objects of the same form, or as they are. Gold is not read.

    One with no id gets its position. A record's id is its `record_id` value, else its position.
    """
    known: dict[str, Record] = {}  # equal records share one object
    position = 0
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if isinstance(source, str | os.PathLike):
            items: Any = ((f"{source}, line {line}", cells) for line, cells, _ in read_objects(Path(source)))
        else:
            items = [(f"Scenario {position}", source)]
        for where, item in items:
            try:
                yield item if isinstance(item, Scenario) else _scenario(item, position, record_id, known)
            except InputError as error:
                raise InputError(f"{where}: {error}.") from None
            position += 1
            if len(known) > 200_000:
                known.clear()


def _scenario(item: Any, position: int, record_id: str | None, known: dict[str, Record]) -> Scenario:
    if not isinstance(item, Mapping):
        raise InputError("a scenario must be an object")
    text, records = item.get("text", False), item.get("records")
    lines = [text or ""] if isinstance(text, str | None) else text  # a data frame saves a blank as null
    if not (isinstance(lines, list | tuple) and all(isinstance(line, str) for line in lines)):
        raise InputError('"text" must be a string or a list of strings')
    if not (isinstance(records, list | tuple) and all(isinstance(record, dict | Mapping) for record in records)):
        raise InputError('"records" must be a list of objects')
    ids: Sequence[Any] = range(len(records))
    if record_id is not None:
        ids = [record.get(record_id) for record in records]
        if None in ids or len(set(map(str, ids))) < len(ids):
            raise InputError(f"each record needs its own {record_id!r}")
    shared = [known.setdefault(repr(record), record) for record in records]
    return Scenario(item.get("id", position), lines, RecordTable(shared, ids))
