"""What the user has answered: links that they confirm, and lines that they settle."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text
from tuplet.io.frames import is_frame
from tuplet.io.result_tables import read_result_rows
from tuplet.records.frames import frame_rows
from tuplet.records.scenario import Id, RecordTable, Scenario

# A file, a data frame, (scenario id, line, record id) triples, or rows as a file has them.
LinkSource: TypeAlias = str | os.PathLike[str] | Iterable[tuple[Id, int, Id] | Mapping[str, Any]]

_TRUE = ("true", "yes", "1")
_FALSE = ("false", "no", "0", "")
_NO_RECORD = ""  # stands for the link of a line that is settled with none


class Answer(NamedTuple):
    """The confirmed links of one line. If it is `settled` it has no others, and so perhaps none at all."""

    records: list[int]  # rows of the line's table, or within a batch the numbers of their facts
    settled: bool


Answers: TypeAlias = Mapping[int, Answer]  # by the line's number


class _Row(NamedTuple):
    """One row of the user's input. Its ids are a `cell_key`, so that 7, 7.0 and "7" are equal."""

    scenario: str
    line: int
    records: list[str]
    settled: bool


class KnownLinks:
    """The user's answers, to be looked up by scenario. It keeps track of those that no scenario has matched."""

    def __init__(self, source: LinkSource | None) -> None:
        self._records: dict[str, dict[int, set[str]]] = defaultdict(dict)  # by scenario and line
        self._settled: set[tuple[str, int]] = set()
        for row in _read_rows(source):
            if row.records or row.settled:
                self._records[row.scenario].setdefault(row.line, set()).update(row.records)
            if row.settled:
                self._settled.add((row.scenario, row.line))

        self._unused: set[tuple[str, int, str]] = set()
        for scenario, lines in self._records.items():
            for line, records in lines.items():
                self._unused.update((scenario, line, record) for record in records or [_NO_RECORD])

        self._indexed_table: RecordTable | None = None
        self._rows_by_id: dict[str, int] = {}

    @classmethod
    def of(cls, source: "LinkSource | KnownLinks | None") -> "KnownLinks":
        """An instance is returned as it is, so that a caller may spread its links over training and aligning."""
        return source if isinstance(source, KnownLinks) else cls(source)

    def __contains__(self, scenario: object) -> bool:
        """Whether any line of the scenario has an answer."""
        return bool(self._records) and isinstance(scenario, Scenario) and cell_key(scenario.id) in self._records

    def among(self, scenarios: Sequence[Scenario]) -> Answers:
        """The answers for these scenarios, whose lines are numbered in one run."""
        answers: dict[int, Answer] = {}
        first_line = 0
        for scenario in scenarios:
            if scenario in self:
                for line, answer in self._answers_for(scenario):
                    answers[first_line + line] = answer
            first_line += len(scenario.lines)
        return answers

    def check_all_used(self) -> None:
        """Refuse an answer that matched nothing, since an id in it is probably wrong."""
        if not self._unused:
            return
        scenario, line, record = min(self._unused)
        if record == _NO_RECORD:
            raise InputError(f"An answer settles line {line} of {scenario!r}, and the texts have no such line.")
        raise InputError(
            f"A known link joins line {line} of {scenario!r} to {record!r}, which is not among its candidates."
        )

    def _answers_for(self, scenario: Scenario) -> Iterator[tuple[int, Answer]]:
        key = cell_key(scenario.id)
        rows_by_id = self._index(scenario.table)
        candidates = scenario.rows()
        for line, records in self._records[key].items():
            if line >= len(scenario.lines):
                continue
            matched = [record for record in records if record in rows_by_id]
            # A settled line may have any row of its table, since the user may have searched for it.
            settled = (key, line) in self._settled
            if not settled:
                matched = [record for record in matched if rows_by_id[record] in candidates]
            self._unused.difference_update((key, line, record) for record in [*matched, _NO_RECORD])
            yield line, Answer(sorted(rows_by_id[record] for record in matched), settled)

    def _index(self, table: RecordTable) -> dict[str, int]:
        """A table's rows by id. The last table's are kept, since all the scenarios of a join share one."""
        if table is not self._indexed_table:
            self._indexed_table = table
            self._rows_by_id = {cell_key(record_id): row for row, record_id in enumerate(table.ids)}
        return self._rows_by_id


def _read_rows(source: LinkSource | None) -> Iterator[_Row]:
    if source is None or (isinstance(source, str) and not source):
        return
    if isinstance(source, str | os.PathLike):
        for row in read_result_rows(Path(source), ["id"]):
            yield _read_row(row.cells, f"{source}, line {row.line},")
        return
    items: Iterable[Any] = source
    if isinstance(source, Mapping):
        items = [source]
    elif is_frame(source):
        items = frame_rows(source, "known")
    for number, item in enumerate(items):
        where = f"Known link {number}"
        yield _read_row(_named_cells(item, where), where)


def _named_cells(item: Any, where: str) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    try:
        scenario, line, record = item
    except (TypeError, ValueError):
        raise InputError(f"{where} is {item!r}, and must be (id, line, record id) or a dict.") from None
    return {"id": scenario, "line": line, "record_id": record}


def _read_row(cells: Mapping[str, Any], where: str) -> _Row:
    line = cell_key(cells.get("line") or 0)
    records = cells.get("aligned", [cells.get("record_id")])
    has_links = ("aligned" in cells or "record_id" in cells) and isinstance(records, list | tuple)
    if not ("id" in cells and has_links and line.isdecimal()):
        raise InputError(f'{where} needs id, a whole number for line if any, and record_id or a list "aligned".')
    settled = cell_text(cells.get("settled")).lower()
    if settled not in _TRUE + _FALSE:
        raise InputError(f"{where} has {settled!r} for settled, which must be true, false or blank.")
    record_keys = [key for key in map(cell_key, records) if key]
    return _Row(cell_key(cells["id"]), int(line), record_keys, settled in _TRUE)
