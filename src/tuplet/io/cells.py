"""One cell of a table: as a column's name, as text, as a key, and as a value that JSON can hold."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any, TypeVar

Cell = TypeVar("Cell")

# 101.0, or 1.01E+02. A number of the second form may still have a fraction.
_PERHAPS_WHOLE = re.compile(r"(-?[1-9]\d{0,30}|0)\.0+|-?[1-9](\.\d+)?[eE]\+\d\d")
_MIDNIGHT = re.compile(r"(?<=\d)[T ]0?0:00(:00(\.0+)?)?$")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@lru_cache(maxsize=1000)
def column_key(name: str) -> str:
    """The key under which a column is found, whatever the case, padding or word separator of its name."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def cell_text(cell: object) -> str:
    """A cell as someone would type it: a spreadsheet holds 7 as 7.0, and a data frame holds a blank as NaN."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip()


def cell_key(cell: object) -> str:
    """Equal for cells that name one thing, whichever program saved them. 101.0 is 101, and 007 stays as typed."""
    text = unicodedata.normalize("NFKC", cell_text(cell))
    if _PERHAPS_WHOLE.fullmatch(text):
        number = Decimal(text)
        if number == int(number):
            return str(int(number))
    return without_midnight(text)


def without_midnight(text: str) -> str:
    """A date without the 00:00:00 that spreadsheets and data frames put after it."""
    return _MIDNIGHT.sub("", text)


def json_value(cell: object) -> Any:
    """A cell as JSON can hold it. A blank is the empty string."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list):
        return [json_value(item) for item in cell]
    if isinstance(cell, dict):
        return {name: json_value(item) for name, item in cell.items()}
    if isinstance(cell, float) and isfinite(cell):
        return int(cell) if cell.is_integer() else cell
    return cell if isinstance(cell, int) else cell_text(cell)


def guarded(cell: Cell) -> Cell | str:
    """A cell for a CSV file. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: Cell) -> Cell | str:
    """Undoes `guarded`, for a CSV file that Tuplet wrote."""
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell
