"""The text that Tuplet writes, as JSON and as UTF-8, and the rows of its tables when they are read back."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import BinaryIO

from tuplet.io.cells import unguarded
from tuplet.io.grids import Row
from tuplet.io.tables import JSON_SUFFIXES, read_table, table_suffix

_strict_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=str).encode


def json_text(value: object) -> str:
    """`value` as one line of JSON. JSON has no infinity and no NaN, so they are written as null."""
    try:
        return _strict_json(value)
    except ValueError:
        lenient = json.dumps(value, default=str)
        with_nulls = json.loads(lenient, parse_constant=lambda _: None)
        return _strict_json(with_nulls)


def write_text(parts: Iterable[str], file: BinaryIO) -> None:
    """Write UTF-8. A file name that is not UTF-8 holds lone surrogates, whose backslash form is valid JSON."""
    file.writelines(part.encode(errors="backslashreplace") for part in parts)


def read_result_rows(path: Path, wanted: Collection[str], encoding: str = "utf-8-sig") -> Iterable[Row]:
    """The rows of a table that Tuplet may have written, without the apostrophes that `guarded` puts into CSV.

    Its header is the first row that has one of the `wanted` column keys.
    """
    rows = read_table(path, lambda keys: any(key in keys for key in wanted), encoding)
    if table_suffix(path) in (*JSON_SUFFIXES, ".parquet"):
        return rows
    return map(_unguarded_row, rows)


def _unguarded_row(row: Row) -> Row:
    return row._replace(cells={key: unguarded(cell) for key, cell in row.cells.items()})
