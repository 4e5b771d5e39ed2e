"""The input and the results of `parse`, which turns lines into records with no candidates."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from tuplet.errors import InputError
from tuplet.io.cells import cell_text
from tuplet.io.frames import is_blank, is_frame
from tuplet.io.output import json_text
from tuplet.io.table import Table
from tuplet.io.table_files import open_text
from tuplet.records.join import TEXT_COLUMNS
from tuplet.records.layouts import LINE_COLUMNS
from tuplet.records.scenario import MAX_LINE, Id
from tuplet.results.layout import Layout


class Parse(TypedDict):
    """One reading of a line."""

    probability: float
    record: dict[str, str | float]


class Line(TypedDict):
    id: Id  # of its text
    line: int  # its number within that text
    text: str


class ParsedLine(Line):
    records: list[Parse]  # the likeliest first


def checked_lines(lines: Iterable[object]) -> Iterator[str]:
    """The lines that a caller passed, with an empty string for each blank of a data frame."""
    if isinstance(lines, str) or is_frame(lines):  # which would pass for its characters, or its columns' names
        raise InputError("Pass a list of lines, or one column of a data frame.")
    for number, line in enumerate(lines):
        if is_blank(line):
            yield ""
        elif not isinstance(line, str):
            raise InputError(f"Line {number} is of type {type(line).__name__}. Pass a list of strings.")
        elif len(line) > MAX_LINE:
            raise InputError(f"A line has more than {MAX_LINE:,} characters.")
        else:
            yield line


def read_lines(path: Path, text: str | None, id: str | None, encoding: str) -> list[Line]:
    """The lines of a .txt file, or of a table's column `text`. A cell of that column may hold a list of lines."""
    if path.suffix.lower() == ".txt" and not text:
        with open_text(path, encoding) as file:
            return [Line(id=number, line=0, text=line.strip()) for number, line in enumerate(file)]

    text_columns = [text] if text else TEXT_COLUMNS
    table = Table(path, text_columns, encoding)
    text_key = table.key(text_columns, "--text")
    ids = table.ids(id or table.names.get("id"), "--id")
    lines: list[Line] = []
    for text_id, row in zip(ids, table.rows, strict=True):
        if text_id is None:
            continue
        cell = row.cells.get(text_key)
        cells = cell if isinstance(cell, list) else [cell]
        lines += [Line(id=text_id, line=number, text=cell_text(line)) for number, line in enumerate(cells)]
    return lines


def _rows(result: ParsedLine) -> Iterator[tuple[Any, ...]]:
    """A row for each parse, or one with blanks if the line has none."""
    line = str(result["id"]), result["line"], result["text"]
    for parse in result["records"]:
        yield *line, parse["probability"], json_text(parse["record"])
    if not result["records"]:
        yield *line, None, None


PARSES = Layout(LINE_COLUMNS | {"probability": "float64", "record": "string"}, _rows)
