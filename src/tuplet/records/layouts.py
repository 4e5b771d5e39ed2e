"""Alignments as JSON, and as a table with a row for each link and a column for each field of the records."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from tuplet.io.cells import cell_text, column_key
from tuplet.io.output import json_text
from tuplet.parallel.maps import batched
from tuplet.records.page import ALIGNMENTS
from tuplet.records.results import Alignment, Candidate
from tuplet.records.scenario import Record
from tuplet.records.schema import number_in
from tuplet.results.collection import Results
from tuplet.results.layout import Layout

LINE_COLUMNS = {"id": "string", "line": "int32", "text": "string"}
_LINK_COLUMNS = {"record_id": "string", "probability": "float64", "record": "string"}
# The table can be read back as known links, which would mistake a field with one of these names for its own column.
_RESERVED_NAMES = {*LINE_COLUMNS, *_LINK_COLUMNS, "aligned", "settled"}

_SPOOLED_AT_ONCE = 1000  # alignments
_MOST_CACHED = 100_000  # records


def aligned_candidates(alignment: Alignment) -> list[Candidate]:
    """The candidates that the line describes."""
    return [candidate for candidate in alignment["candidates"] if candidate["id"] in alignment["aligned"]]


def alignment_layout() -> Layout:
    """The layout for JSON and pages. It has no columns for the records' fields, so it is known in advance."""
    return _FieldColumns().layout()


def alignment_results(alignments: Iterable[Alignment]) -> Results[Alignment]:
    """The alignments in memory, with a layout that has a column for each field."""
    results = list(alignments)
    columns = _FieldColumns()
    for alignment in results:
        columns.add(alignment)
    return Results(results, columns.layout())


def spooled_for_table(alignments: Iterable[Alignment]) -> tuple[Iterator[Alignment], Layout]:
    """The alignments with only their aligned candidates, and a layout that has a column for each field.

    The columns are known only once every alignment has been seen, so the alignments wait in a temporary file.
    """
    columns = _FieldColumns()
    spool = TemporaryFile()  # noqa: SIM115, as `replay` closes it
    n_batches = 0
    for batch in batched(alignments, _SPOOLED_AT_ONCE):
        for alignment in batch:
            columns.add(alignment)
        pickle.dump([alignment | {"candidates": aligned_candidates(alignment)} for alignment in batch], spool)
        n_batches += 1

    def replay() -> Iterator[Alignment]:
        with spool:
            spool.seek(0)
            for _ in range(n_batches):
                yield from pickle.load(spool)

    return replay(), columns.layout()


class _FieldColumns:
    """Collects the records' fields. A field's column is numeric if every aligned record that has it has a number."""

    def __init__(self) -> None:
        self._fields: dict[str, object] = {}  # only the keys matter: they are in order of first appearance
        self._is_numeric: dict[str, bool] = {}

    def add(self, alignment: Alignment) -> None:
        for candidate in alignment["candidates"]:
            self._fields.update(candidate["record"])
        for candidate in aligned_candidates(alignment):
            for field, value in candidate["record"].items():
                if self._is_numeric.get(field, True) and _text_cell(value) is not None:
                    self._is_numeric[field] = number_in(value) is not None

    def layout(self) -> Layout:
        is_numeric = {field: self._is_numeric.get(field, False) for field in self._fields}
        columns = LINE_COLUMNS | _LINK_COLUMNS
        for field in self._fields:
            name = str(field)
            if column_key(name) in _RESERVED_NAMES:
                name = f"record.{name}"
            while name in columns:
                name = f"record.{name}"
            columns[name] = "float64" if is_numeric[field] else "string"
        return Layout(columns, partial(_link_rows, is_numeric), ALIGNMENTS, _AlignmentJson())


def _link_rows(is_numeric: Mapping[str, bool], alignment: Alignment) -> Iterator[tuple[Any, ...]]:
    """A row for each link, or one with blanks if the line has none. `is_numeric` lists the fields."""
    line = str(alignment["id"]), alignment["line"], alignment["text"]
    for candidate in aligned_candidates(alignment):
        record = candidate["record"]
        cells: list[str | float | None] = []
        for field, numeric in is_numeric.items():
            value = record.get(field)
            cells.append(_number_cell(value) if numeric else _text_cell(value))
        yield *line, str(candidate["id"]), candidate["probability"], json_text(record), *cells
    if not alignment["aligned"]:
        blanks = [None] * (len(_LINK_COLUMNS) + len(is_numeric))
        yield *line, *blanks


def _text_cell(value: object) -> str | None:
    """A value as text, or None if it is blank."""
    if isinstance(value, Mapping | list | tuple):
        return json_text(value)
    if value is None or str(value) in ("<NA>", "NaT"):
        return None
    return cell_text(value) or None


def _number_cell(value: object) -> float | None:
    number = number_in(value)
    if number is not None and number.is_integer():
        return int(number)
    return number


class _AlignmentJson:
    """Gives what `json_text` does, but sooner: a record is a candidate of many lines, and is encoded only once."""

    def __init__(self) -> None:
        self._encoded: dict[int, str] = {}  # by id(record)
        self._records: list[Record] = []  # kept alive, or another record could take the same id()

    def __call__(self, alignment: Alignment) -> str:
        if len(self._records) > _MOST_CACHED:
            self._encoded.clear()
            self._records.clear()
        candidates = []
        for candidate in alignment["candidates"]:
            if "words" in candidate:
                return json_text(alignment)
            record_id, record = candidate["id"], candidate["record"]
            id_json = record_id if type(record_id) is int else json_text(record_id)
            probability = candidate["probability"] or "0.0"  # most are 0, and formatting a float is slow
            record_json = self._encoded.get(id(record)) or self._encode(record)
            candidates.append(f'{{"id": {id_json}, "probability": {probability}, "record": {record_json}}}')
        opening = json_text(alignment | {"candidates": []}).removesuffix("]}")  # "candidates" is the last key
        return opening + ", ".join(candidates) + "]}"

    def _encode(self, record: Record) -> str:
        self._records.append(record)
        self._encoded[id(record)] = json_text(record)
        return self._encoded[id(record)]
