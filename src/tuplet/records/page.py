"""What the page of alignments holds of each line."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tuplet.io.output import json_text
from tuplet.records.results import Alignment
from tuplet.records.scenario import Record
from tuplet.results.layout import Page


def record_pairs(record: Record) -> list[tuple[str, str]]:
    """A record as (field, value) texts, since JavaScript would round a long number and reorder numeric keys."""
    return [(str(field), _value_text(value)) for field, value in record.items()]


def _value_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ", ".join(map(_value_text, value))
    return json_text(value)


def _items(alignments: Iterable[Alignment]) -> Iterator[dict[str, object]]:
    """The page's data for each line. A record is written once, however many lines have it as a candidate.

    "new" has the records that no earlier line had, and they are numbered through the whole page.
    "of" has the candidates, each as [id, probability, record number, 1 if aligned, *spans of supporting words].
    """
    record_numbers: dict[str, int] = {}
    for alignment in alignments:
        new_records = []
        candidates = []
        for candidate in alignment["candidates"]:
            key = repr(candidate["record"])
            if key not in record_numbers:
                record_numbers[key] = len(record_numbers)
                new_records.append(record_pairs(candidate["record"]))
            is_aligned = int(candidate["id"] in alignment["aligned"])
            words = candidate.get("words", [])
            candidates.append([str(candidate["id"]), candidate["probability"], record_numbers[key], is_aligned, *words])
        yield {
            "id": str(alignment["id"]),
            "line": alignment["line"],
            "text": alignment["text"],
            "new": new_records,
            "of": candidates,
        }


def _context(alignments: Iterable[Alignment], path: Path | None) -> dict[str, object]:
    return {"items": _items(alignments)}


ALIGNMENTS = Page("alignments.html", _context)
