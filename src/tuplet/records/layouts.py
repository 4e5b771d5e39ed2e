"""Alignments and parses as rows of a table, and as JSON."""

from collections.abc import Iterator
from typing import Any

from tuplet.io.results import Layout, json_text

_LINE = {"id": "string", "line": "int32", "text": "string"}


def links(result: Any) -> list[Any]:
    return [candidate for candidate in result["candidates"] if candidate["id"] in result["aligned"]]


def _link_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    line = str(result["id"]), result["line"], result["text"]
    rows: list[Any] = [(*line, str(c["id"]), c["probability"], json_text(c["record"])) for c in links(result)]
    yield from rows or [(*line, None, None, None)]


def _parse_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    line = str(result["id"]), result["line"], result["text"]
    rows: list[Any] = [(*line, parsed["probability"], json_text(parsed["record"])) for parsed in result["records"]]
    yield from rows or [(*line, None, None)]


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
    columns = _LINE | {"record_id": "string", "probability": "float64", "record": "string"}
    return Layout(columns, _link_rows, "alignments", _Json())


PARSES = Layout(_LINE | {"probability": "float64", "record": "string"}, _parse_rows)
