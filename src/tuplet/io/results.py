"""The text of the files that Tuplet writes, and reading their rows back."""

import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from tuplet.io.cells import unguarded
from tuplet.io.grids import Row
from tuplet.io.tables import JSON_SUFFIXES, read_table, table_suffix

_strict_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=str).encode


def json_text(value: Any) -> str:
    """JSON has no infinity and no NaN, so they are written as null."""
    try:
        return _strict_json(value)
    except ValueError:
        return _strict_json(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))


def write_text(parts: Iterable[str], file: BinaryIO) -> None:
    # A file name that is not UTF-8 holds lone surrogates, whose backslash form is valid JSON.
    file.writelines(part.encode(errors="backslashreplace") for part in parts)


def read_result_rows(path: Path, wanted: Collection[str], encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The rows of a file that Tuplet may have written, under a header that has one of the `wanted` columns."""
    rows = read_table(path, lambda keys: any(key in keys for key in wanted), encoding)
    if table_suffix(path) in (*JSON_SUFFIXES, ".parquet"):
        return rows
    return (row._replace(cells={key: unguarded(cell) for key, cell in row.cells.items()}) for row in rows)
