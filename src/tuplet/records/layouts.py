"""Alignments and parses as rows of a table, and as JSON."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from tuplet.io.cells import cell_text, column_key
from tuplet.io.results import json_text
from tuplet.parallel.maps import batched
from tuplet.records.page import ALIGNMENTS
from tuplet.records.results import Alignment, Candidate
from tuplet.records.schema import number_in
from tuplet.results.collection import Results
from tuplet.results.layout import Layout

_LINE = {"id": "string", "line": "int32", "text": "string"}
_LINK = _LINE | {"record_id": "string", "probability": "float64", "record": "string"}
_RESERVED = {*_LINK, "aligned", "settled"}  # a file of known links would take a field of that name for its own


def links(result: Alignment) -> list[Candidate]:
    return [candidate for candidate in result["candidates"] if candidate["id"] in result["aligned"]]


class _Fields:
    """The fields of the records of some results. One holds numbers if it does in every linked record."""

    def __init__(self) -> None:
        self._names: dict[str, Any] = {}
        self._numeric: dict[str, bool] = {}

    def add(self, result: Alignment) -> None:
        for candidate in result["candidates"]:
            self._names.update(candidate["record"])
        for candidate in links(result):
            for name, value in candidate["record"].items():
                if self._numeric.get(name, True) and _cell(value, numeric=False) is not None:
                    self._numeric[name] = number_in(value) is not None

    def layout(self) -> Layout:
        numeric = {name: self._numeric.get(name, False) for name in self._names}
        columns = dict(_LINK)
        for name, is_numeric in numeric.items():
            column = f"record.{name}" if column_key(str(name)) in _RESERVED else str(name)
            while column in columns:
                column = f"record.{column}"
            columns[column] = "float64" if is_numeric else "string"
        return Layout(columns, partial(_link_rows, numeric), ALIGNMENTS, _Json())


def _cell(value: Any, numeric: bool) -> str | float | None:
    if isinstance(value, Mapping | list | tuple):
        return json_text(value)
    if numeric and (number := number_in(value)) is not None:
        return int(number) if number.is_integer() else number
    if numeric or value is None or str(value) in ("<NA>", "NaT"):
        return None
    return cell_text(value) or None


def _link_rows(numeric: dict[str, bool], result: Alignment) -> Iterator[tuple[Any, ...]]:
    line = str(result["id"]), result["line"], result["text"]
    for candidate in links(result):
        record = candidate["record"]
        cells = [_cell(record.get(name), is_numeric) for name, is_numeric in numeric.items()]
        yield *line, str(candidate["id"]), candidate["probability"], json_text(record), *cells
    if not result["aligned"]:
        yield *line, *[None] * (3 + len(numeric))


def _parse_rows(result: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    line = str(result["id"]), result["line"], result["text"]
    for parsed in result["records"]:
        yield *line, parsed["probability"], json_text(parsed["record"])
    if not result["records"]:
        yield *line, None, None


class _Json:
    """`json_text` for alignments. A record is a candidate of many lines, so its JSON is made once."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._alive: list[Any] = []  # or another record could take one's id

    def __call__(self, result: Any) -> str:
        if len(self._alive) > 100_000:
            self._texts, self._alive = {}, []
        if max(map(len, result["candidates"]), default=3) > 3:  # some have words
            return json_text(result)
        known, remember = self._texts.get, self._remember
        candidates = [
            f'{{"id": {name if type(name := c["id"]) is int else json_text(name)}, '
            f'"probability": {c["probability"] or "0.0"}, "record": {known(id(c["record"])) or remember(c["record"])}}}'
            for c in result["candidates"]
        ]
        return f"{json_text(result | {'candidates': []})[:-2]}{', '.join(candidates)}]}}"

    def _remember(self, record: Any) -> str:
        self._alive.append(record)
        return self._texts.setdefault(id(record), json_text(record))


def alignment_layout() -> Layout:
    """For JSON and pages, which need no column for each field."""
    return _Fields().layout()


def alignment_results(alignments: Iterable[Alignment]) -> Results[Alignment]:
    results, fields = list(alignments), _Fields()
    for result in results:
        fields.add(result)
    return Results(results, fields.layout())


def tabulated(alignments: Iterable[Alignment]) -> tuple[Iterator[Alignment], Layout]:
    """Results with only their links, for a table. Its columns are known only at the end, so they wait on disk."""
    fields, spool, n_batches = _Fields(), TemporaryFile(), 0  # noqa: SIM115, as `replayed` closes it
    for batch in batched(alignments, 1000):
        for result in batch:
            fields.add(result)
        pickle.dump([result | {"candidates": links(result)} for result in batch], spool)
        n_batches += 1

    def replayed() -> Iterator[Alignment]:
        with spool:
            spool.seek(0)
            for _ in range(n_batches):
                yield from pickle.load(spool)

    return replayed(), fields.layout()


PARSES = Layout(_LINE | {"probability": "float64", "record": "string"}, _parse_rows)
