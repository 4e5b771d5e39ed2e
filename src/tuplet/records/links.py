"""What the user has answered: links that they confirm, and lines that they settle."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text
from tuplet.io.results import read_result_rows
from tuplet.records.scenario import RecordTable, Scenario

Links: TypeAlias = str | os.PathLike[str] | Iterable[tuple[Any, int, Any] | Mapping[str, Any]]

_YES, _NO = ("true", "yes", "1"), ("false", "no", "0", "")


class Answer(NamedTuple):
    """For one line. If it is `settled` it has no other link, and so perhaps none."""

    records: list[int]  # rows of its table, or in a batch their facts
    settled: bool


Answers: TypeAlias = Mapping[int, Answer]  # by a line's number


class Known:
    """(scenario id, line, record id) triples, or rows as a file has them. Ids are compared as a table's keys are."""

    def __init__(self, links: Links | None) -> None:
        self._records: dict[str, dict[int, set[str]]] = defaultdict(dict)
        self._settled: set[tuple[str, int]] = set()
        for name, line, records, settled in _read(links or []):
            if records or settled:
                self._records[name].setdefault(line, set()).update(records)
            if settled:
                self._settled.add((name, line))
        self._unused = {
            (name, line, record)
            for name, lines in self._records.items()
            for line, records in lines.items()
            for record in records or [""]
        }
        self._table: RecordTable | None = None  # the last one looked in, with its rows by id
        self._rows: dict[str, int] = {}

    @classmethod
    def given(cls, links: "Links | Known | None") -> "Known":
        """A caller who keeps one `Known` may spread its links over training and aligning."""
        return links if isinstance(links, Known) else cls(links)

    def __contains__(self, scenario: object) -> bool:
        return bool(self._records) and isinstance(scenario, Scenario) and cell_key(scenario.id) in self._records

    def among(self, scenarios: Sequence[Scenario]) -> Answers:
        """By line, numbered through all these scenarios."""
        answers: dict[int, Answer] = {}
        first = 0
        for scenario in scenarios:
            if scenario in self:
                answers.update((first + line, answer) for line, answer in self._of(scenario))
            first += len(scenario.lines)
        return answers

    def _of(self, scenario: Scenario) -> Iterator[tuple[int, Answer]]:
        """A settled line may have any row of its table, since the user may have searched for it."""
        name, table, offered = cell_key(scenario.id), scenario.table, scenario.rows()
        if table is not self._table:
            self._table, self._rows = table, {cell_key(record): row for row, record in enumerate(table.ids)}
        for line, records in self._records[name].items():
            if line >= len(scenario.lines):
                continue
            settled = (name, line) in self._settled
            held = [record for record in records if record in self._rows and (settled or self._rows[record] in offered)]
            self._unused.difference_update((name, line, record) for record in [*held, ""])
            yield line, Answer(sorted(self._rows[record] for record in held), settled)

    def check_all_used(self) -> None:
        if not self._unused:
            return
        name, line, record = min(self._unused)
        if not record:
            raise InputError(f"An answer settles line {line} of {name!r}, and the texts have no such line.")
        raise InputError(
            f"A known link joins line {line} of {name!r} to {record!r}, which is not among its candidates."
        )


def _read(links: Links) -> Iterator[tuple[str, int, list[str], bool]]:
    """Each row's id, line and record ids, and whether it settles the line."""
    if isinstance(links, str | os.PathLike):
        for number, cells, _ in read_result_rows(Path(links), ["id"]):
            yield _row(cells, f"{links}, line {number},")
        return
    for number, item in enumerate(links):
        named = item if isinstance(item, Mapping) else dict(zip(("id", "line", "record_id"), item, strict=True))
        yield _row(named, f"Known link {number}")


def _row(cells: Mapping[str, Any], where: str) -> tuple[str, int, list[str], bool]:
    records, line = cells.get("aligned", [cells.get("record_id")]), cell_key(cells.get("line") or 0)
    has_links = bool(cells.keys() & {"aligned", "record_id"}) and isinstance(records, list)
    if not ("id" in cells and has_links and line.isdecimal()):
        raise InputError(f'{where} needs id, a whole number for line if any, and record_id or a list "aligned".')
    settled = cell_text(cells.get("settled")).lower()
    if settled not in _YES + _NO:
        raise InputError(f"{where} has {settled!r} for settled, which must be true, false or blank.")
    return cell_key(cells["id"]), int(line), [key for key in map(cell_key, records) if key], settled in _YES
