"""The texts under review, and their records. All that review asks of the aligner is here."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_key
from tuplet.progress import Progress
from tuplet.records.page import record_pairs
from tuplet.records.queue import teaching_order
from tuplet.records.results import Alignment
from tuplet.records.scenario import Record, RecordTable
from tuplet.records.task import LIMITS, Task
from tuplet.review.answers_file import Answers
from tuplet.review.word_index import WordIndex


class Line(NamedTuple):
    id: Any  # of its text
    line: int  # its position in that text
    text: str
    table: RecordTable


class Guesses(NamedTuple):
    alignments: list[Alignment]
    queue: list[int]  # the lines' numbers, in the order of how much their answers would teach


class TextLibrary:
    """A line's number is its position in `lines`. `options` are those of `tuplet.align`."""

    def __init__(
        self, texts: Sequence[Path], records: Path | None, options: Mapping[str, Any], progress: Progress
    ) -> None:
        source = texts[0] if records else texts  # one table of texts, or any number of files of scenarios
        self._new_task = partial(Task, source, records, progress=progress)
        self._options = dict(options)
        self._task = self._new_task(**options)
        self.lines: list[Line] = []
        for scenario in self._task.scenarios:
            for position, text in enumerate(scenario.lines):
                self.lines.append(Line(scenario.id, position, text, scenario.table))

    @property
    def has_saved_model(self) -> bool:
        return "model" in self._options

    def put_saved_model_aside(self) -> None:
        """Change to a new aligner that reads the records as the saved one does, which cannot learn more."""
        saved = self._task.aligner
        limits = {name: getattr(saved.limits, name) for name in LIMITS}
        options = self._options | limits
        if self._task.table is None:
            options |= {"record_id": saved.record_id, "ignore": saved.ignore}
        del options["model"]
        self._task = self._new_task(**options, drop=saved.drop)
        self._options = options

    def align(self, answers: Answers, progress: Progress) -> Guesses:
        """Align every line. Unless the aligner is a saved one, it first learns from the texts and the answers."""
        self._task.aligner.progress = progress
        known = [row for rows in answers.values() for row in rows]
        alignments = list(self._task.stream(known, explain=True))
        return Guesses(alignments, teaching_order(alignments))

    def save_model(self, path: Path) -> None:
        self._task.aligner.save(path)

    def record_id(self, number: int, given: object) -> Any:
        """The id of a record of a line's table, as the table has it: the page sends "7" for 7."""
        return self.lines[number].table.ids[self._row(number, given)]

    def record(self, number: int, record_id: object) -> Record:
        """The fields of a record of a line's table."""
        return self.lines[number].table.records[self._row(number, record_id)]

    def find_records(self, number: int, query: str) -> list[Any]:
        """The ids of the records with these words, in all of a line's table."""
        table = self.lines[number].table
        return [table.ids[row] for row in _index(table).find(query) if table.ids[row] is not None]

    def _row(self, number: int, record_id: object) -> int:
        line = self.lines[number]
        row = _rows_by_id(line.table).get(cell_key(record_id))
        if row is None:
            raise InputError(f"text {line.id!r} has no record {record_id!r}.")
        return row


@lru_cache(maxsize=8)
def _rows_by_id(table: RecordTable) -> dict[str, int]:
    return {cell_key(record_id): row for row, record_id in enumerate(table.ids) if record_id is not None}


@lru_cache(maxsize=8)
def _index(table: RecordTable) -> WordIndex:
    return WordIndex(lambda: map(_searched_text, table.ids, table.records))


def _searched_text(record_id: object, record: Record) -> str:
    values = [value for _, value in record_pairs(record)]
    return " ".join([str(record_id), *values])
