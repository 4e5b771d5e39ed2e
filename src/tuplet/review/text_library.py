"""The texts under review, and their records. All that review asks of the aligner is here."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_key
from tuplet.progress import Progress
from tuplet.records import one_call
from tuplet.records.page import record_pairs
from tuplet.records.queue import teaching_order
from tuplet.records.results import Alignment
from tuplet.records.scenario import Record, RecordTable
from tuplet.review.answers_file import Answers
from tuplet.review.finding import WordIndex


class Line(NamedTuple):
    id: Any
    line: int
    text: str
    table: RecordTable


class Guesses(NamedTuple):
    alignments: list[Alignment]
    queue: list[int]  # the lines' numbers, those first whose answers would teach most


class Texts:
    """`options` are those of `tuplet.align`."""

    def __init__(
        self, texts: Sequence[Path], records: Path | None, options: Mapping[str, Any], progress: Progress
    ) -> None:
        self._new_task = partial(one_call.Task, texts[0] if records else texts, records, progress=progress)
        self._options = dict(options)
        self._task = self._new_task(**options)
        self.lines = [
            Line(scenario.id, line, text, scenario.table)
            for scenario in self._task.scenarios
            for line, text in enumerate(scenario.lines)
        ]

    @property
    def has_saved_model(self) -> bool:
        return "model" in self._options

    def put_saved_model_aside(self) -> None:
        """A saved aligner cannot learn more, so answers teach a new one that reads the records as it does."""
        saved = self._task.aligner
        limits = {name: getattr(saved.limits, name) for name in one_call.LIMITS}
        options = self._options | limits
        if self._task.table is None:
            options |= {"record_id": saved.record_id, "ignore": saved.ignore}
        del options["model"]
        self._task = self._new_task(**options, drop=saved.drop)
        self._options = options

    def align(self, answers: Answers, progress: Progress) -> Guesses:
        self._task.aligner.progress = progress
        known = [row for rows in answers.values() for row in rows]
        alignments = list(self._task.stream(known, explain=True))
        return Guesses(alignments, teaching_order(alignments))

    def save_model(self, path: Path) -> None:
        self._task.aligner.save(path)

    def record(self, number: int, name: object) -> tuple[Any, Record]:
        """A record of a line's table: its id as the table has it, and its fields."""
        line = self.lines[number]
        row = _rows_by_id(line.table).get(cell_key(name))
        if row is None:
            raise InputError(f"text {line.id!r} has no record {name!r}.")
        return line.table.ids[row], line.table.records[row]

    def find_records(self, number: int, query: str) -> list[Any]:
        """The ids of the records with these words, in all of a line's table."""
        table = self.lines[number].table
        return [table.ids[row] for row in _index(table).find(query) if table.ids[row] is not None]


@lru_cache(maxsize=8)
def _rows_by_id(table: RecordTable) -> dict[str, int]:
    return {cell_key(name): row for row, name in enumerate(table.ids) if name is not None}


@lru_cache(maxsize=8)
def _index(table: RecordTable) -> WordIndex:
    def text(name: object, record: Record) -> str:
        return " ".join([str(name), *(value for _, value in record_pairs(record))])

    return WordIndex(lambda: map(text, table.ids, table.records))
