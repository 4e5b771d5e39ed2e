"""A text, in lines, and the records that it might describe."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from tuplet.errors import InputError
from tuplet.io.tables import read_objects

MAX_LINE = 10_000  # characters
MAX_CANDIDATES = 5_000  # per scenario
MAX_SIZE = 100_000_000  # characters × candidates, per scenario

Record: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Scenario:
    id: Any
    lines: Sequence[str]
    records: Sequence[Record]
    record_ids: Sequence[Any]
    distances: Sequence[float] | None = None  # in time. Of identical records, the nearest is the one described.

    def __post_init__(self) -> None:
        if (longest := max(map(len, self.lines), default=0)) > MAX_LINE:
            raise InputError(f"a line has {longest:,} characters, and the limit is {MAX_LINE:,}. Split it into a list")
        if len(self.records) > MAX_CANDIDATES:
            raise InputError(f"there are {len(self.records):,} candidates, and the limit is {MAX_CANDIDATES:,}")
        if sum(map(len, self.lines)) * len(self.records) > MAX_SIZE:
            raise InputError(f"its characters times its candidates pass {MAX_SIZE:,}. Split it into smaller scenarios")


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
    if not (isinstance(records, list | tuple) and all(isinstance(record, Mapping) for record in records)):
        raise InputError('"records" must be a list of objects')
    ids: Sequence[Any] = range(len(records))
    if record_id is not None:
        ids = [record.get(record_id) for record in records]
        if None in ids or len(set(map(str, ids))) < len(ids):
            raise InputError(f"each record needs its own {record_id!r}")
    return Scenario(item.get("id", position), lines, [known.setdefault(repr(r), r) for r in records], ids)
