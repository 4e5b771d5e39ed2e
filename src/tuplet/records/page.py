"""What the page of alignments holds of each line."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tuplet.io.results import json_text
from tuplet.results.layout import Page


def _context(results: Iterable[Mapping[str, Any]], path: Path | None) -> dict[str, Any]:
    return {"items": _with_numbered_records(results)}


ALIGNMENTS = Page("alignments.html", _context)


def record_pairs(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A record as text, since JavaScript would round a long number and reorder numeric keys."""
    return [(str(field), _value_text(value)) for field, value in record.items()]


def _value_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_value_text, value))
    if value is None or isinstance(value, str):
        return value or ""
    return json_text(value)


def _with_numbered_records(results: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each line brings the records that no earlier one had, and its candidates point into the list of them all."""
    numbers: dict[str, int] = {}
    for result in results:
        new, candidates = [], []
        for candidate in result["candidates"]:
            key = repr(candidate["record"])
            if key not in numbers:
                numbers[key] = len(numbers)
                new.append(record_pairs(candidate["record"]))
            chosen = candidate["id"] in result["aligned"]
            words = candidate.get("words", [])
            candidates.append([str(candidate["id"]), candidate["probability"], numbers[key], int(chosen), *words])
        yield {"id": str(result["id"]), "line": result["line"], "text": result["text"], "new": new, "of": candidates}
