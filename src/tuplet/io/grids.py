"""From a grid of cells, as a delimited file or a sheet holds it, to rows under their header."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key

TITLE_ROWS = 20  # how far down a header may stand
_ROWS_UNDER_UNITS = 99  # that are looked at, to tell whether the first row holds units

# These tell what a column looks like, and read no value. So they are looser than `text.numbers.read_number`, which
# takes neither 007 nor 3,4,5, and which reads 1,200 as 1200 where a file with decimal commas means 1.2.
_NUMBER_LIKE = re.compile(r"[-+−]?\d[\d.,\s]*([eE][-+]?\d+)?%?")
_DECIMAL_COMMA_NUMBER = re.compile(r"[-+−]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][-+]?\d+)?\s?%?")
_COMMA_IN_DIGITS = re.compile(r"\d,\s?\d")
_TIME_LIKE = re.compile(r"\d+[-/.:]\d")
_NO_UNIT = re.compile(r"[-–—]*|\(.*\)|\[.*\]")  # what a row of units has above a column of words

IsHeader = Callable[[Sequence[str]], bool]  # whether a row with these column keys is the header that the caller wants


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by `column_key`
    names: dict[str, str]  # each key's column, as the file spells it


class GridRow(NamedTuple):
    line: int
    cells: Sequence[object]


class HeaderRank(NamedTuple):
    """Greater for a likelier header. A title such as "Captions" may pass too, so several columns go first."""

    passes: bool
    several_columns: bool
    earliness: int  # minus the number of rows above it
    width: int

    @classmethod
    def of(cls, cells: Iterable[object], rows_above: int, is_header: IsHeader) -> "HeaderRank":
        keys = [column_key(cell_text(cell)) for cell in cells]
        n_named = sum(map(bool, keys))
        return cls(passes=is_header(keys), several_columns=n_named > 1, earliness=-rows_above, width=len(keys))

    @property
    def rows_above(self) -> int:
        return -self.earliness


def under_header(path: Path, grid: Iterable[GridRow], is_header: IsHeader, decimal_commas: bool = False) -> list[Row]:
    """The filled rows after the first, which is the header, and after any row of units.

    Columns that share a name give one cell, with all their values. With `decimal_commas`, 1,5 may be a number.
    """
    lines = iter(grid)
    header = [cell_text(cell) for cell in next(lines, GridRow(0, [])).cells]
    keys = [column_key(name) for name in header]
    names = dict(zip(keys, header, strict=True))
    repeated = _repeated_columns(keys)
    for key in repeated:
        if is_header([key]):
            raise InputError(f"{path} has two columns called {key}. Rename one.")

    rows = []
    for line, cells in lines:
        padded = list(cells[: len(keys)]) + [""] * (len(keys) - len(cells))
        by_key = dict(zip(keys, padded, strict=True))
        for key, positions in repeated.items():
            by_key[key] = _merged(padded[position] for position in positions)
        if any(cell_text(cell) for key, cell in by_key.items() if key):
            rows.append(Row(line, by_key, names))

    if rows and _is_units(rows[0], rows[1 : 1 + _ROWS_UNDER_UNITS]):
        del rows[0]
    if decimal_commas:
        for key in names:
            if _has_decimal_commas(_filled_texts(rows, key)):
                _rewrite_decimal_commas(rows, key)
    return rows


def _repeated_columns(keys: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each key that several columns have."""
    positions: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return {key: positions[key] for key in positions if key and len(positions[key]) > 1}


def _merged(cells: Iterable[object]) -> object:
    """One cell for several: a blank, the value that they share, or a list of their values."""
    values = list(dict.fromkeys(cell for cell in cells if cell_text(cell)))
    if len(values) > 1:
        return values
    return values[0] if values else ""


def _filled_texts(rows: Sequence[Row], key: str) -> list[str]:
    texts = (cell_text(row.cells[key]) for row in rows)
    return [text for text in texts if text]


def _is_units(first: Row, others: Sequence[Row]) -> bool:
    """Whether the first row has a word above some column of numbers, and nothing that a row of data would have."""
    has_unit = False
    for key, cell in first.cells.items():
        text = cell_text(cell)
        if any(word.isdigit() for word in text.split()) or _NUMBER_LIKE.fullmatch(text):
            return False
        below = _filled_texts(others, key)
        if text and _share(below, _NUMBER_LIKE.fullmatch) > 0.5:
            has_unit = True
        elif not _NO_UNIT.fullmatch(text):
            is_time_format = text[0].isalpha() and _share(below, _TIME_LIKE.match) > 0.5  # as in hh:mm
            if not is_time_format:
                return False
    return has_unit


def _share(texts: Sequence[str], test: Callable[[str], object]) -> float:
    """The share of `texts` that pass `test`, or 0 if there are none."""
    return sum(1 for text in texts if test(text)) / max(len(texts), 1)


def _has_decimal_commas(texts: Sequence[str]) -> bool:
    """Whether a column is one of numbers such as 1.200,5. Beside "3,4,5", "1,2" is a list."""
    with_commas = [text for text in texts if _COMMA_IN_DIGITS.search(text)]
    if not with_commas or not all(map(_DECIMAL_COMMA_NUMBER.fullmatch, with_commas)):
        return False
    return _share(texts, _NUMBER_LIKE.fullmatch) >= 0.5


def _rewrite_decimal_commas(rows: Sequence[Row], key: str) -> None:
    """Write 1.200,5 as 1200.5, in place."""
    for row in rows:
        text = cell_text(row.cells[key])
        if _DECIMAL_COMMA_NUMBER.fullmatch(text):
            row.cells[key] = re.sub(r"[.\s]", "", text).replace(",", ".")
