"""From a grid of cells, as a delimited file or a sheet holds it, to rows under their header."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key

TITLE_ROWS = 20  # how far down a header may stand

_NUMBER = re.compile(r"[-+−]?\d[\d.,\s]*([eE][-+]?\d+)?%?")
_COMMA_NUMBER = re.compile(r"[-+−]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][-+]?\d+)?\s?%?")
_COMMA_IN_DIGITS = re.compile(r"\d,\s?\d")
_NO_UNIT = re.compile(r"[-–—]*|\(.*\)|\[.*\]")  # what a row of units has above a column of words

IsHeader = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by `column_key`
    names: dict[str, str]  # each key's column, as the file spells it


class GridRow(NamedTuple):
    line: int
    cells: Sequence[Any]


class HeaderRank(NamedTuple):
    """Greater for a likelier header. A title such as "Captions" may pass too, so several columns go first."""

    passes: bool
    several_columns: bool
    earliness: int  # minus the number of rows above it
    width: int

    @classmethod
    def of(cls, cells: Iterable[Any], rows_above: int, is_header: IsHeader) -> "HeaderRank":
        keys = [column_key(cell_text(cell)) for cell in cells]
        return cls(is_header(keys), sum(map(bool, keys)) > 1, -rows_above, len(keys))


def under_header(path: Path, grid: Iterable[GridRow], is_header: IsHeader, decimal_commas: bool = False) -> list[Row]:
    """The rows after the first, which is the header. Columns that share a name give one cell, with all their values."""
    lines = iter(grid)
    header = [cell_text(cell) for cell in next(lines, GridRow(0, [])).cells]
    keys = [column_key(name) for name in header]
    names = dict(zip(keys, header, strict=True))
    places: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    repeated = {key: found for key, found in places.items() if key and len(found) > 1}
    for key in repeated:
        if is_header([key]):
            raise InputError(f"{path} has two columns called {key}. Rename one.")

    rows = []
    for line, cells in lines:
        padded = [*cells[: len(keys)], *[""] * (len(keys) - len(cells))]
        by_key = dict(zip(keys, padded, strict=True))
        for key, found in repeated.items():
            by_key[key] = _merged(padded[place] for place in found)
        if any(cell_text(cell) for key, cell in by_key.items() if key):
            rows.append(Row(line, by_key, names))
    if rows and _is_units(rows[0], rows[1:100]):
        del rows[0]
    if decimal_commas:
        for key in names:
            _read_decimal_commas(rows, key)
    return rows


def _merged(cells: Iterable[Any]) -> Any:
    values = list(dict.fromkeys(cell for cell in cells if cell_text(cell)))
    if len(values) > 1:
        return values
    return values[0] if values else ""


def _is_units(first: Row, others: Sequence[Row]) -> bool:
    """Whether the first row has a word above some column of numbers, and nothing that a record would have."""
    found_unit = False
    for key, cell in first.cells.items():
        text = cell_text(cell)
        below = [value for row in others if (value := cell_text(row.cells[key]))]
        if any(map(str.isdigit, text.split())) or _NUMBER.fullmatch(text):
            return False
        if text and _most(below, _NUMBER.fullmatch):
            found_unit = True
        elif not (_NO_UNIT.fullmatch(text) or (text[0].isalpha() and _most(below, _is_time))):  # as in hh:mm
            return False
    return found_unit


def _is_time(text: str) -> bool:
    return re.match(r"\d+[-/.:]\d", text) is not None


def _most(texts: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(text)) for text in texts) > len(texts)


def _read_decimal_commas(rows: Sequence[Row], key: str) -> None:
    """Write 1.200,5 as 1200.5, if the column is one of such numbers. Beside "3,4,5", "1,2" is a list."""
    texts = [text for row in rows if (text := cell_text(row.cells[key]))]
    with_commas = [text for text in texts if _COMMA_IN_DIGITS.search(text)]
    if not (with_commas and all(map(_COMMA_NUMBER.fullmatch, with_commas))):
        return
    if 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) < len(texts):
        return
    for row in rows:
        if _COMMA_NUMBER.fullmatch(text := cell_text(row.cells[key])):
            row.cells[key] = re.sub(r"[.\s]", "", text).replace(",", ".")
