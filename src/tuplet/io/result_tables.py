"""Read back a table that Tuplet wrote."""

from collections.abc import Collection, Iterable
from pathlib import Path

from tuplet.io.cells import unguarded
from tuplet.io.grids import Row
from tuplet.io.table_files import JSON_SUFFIXES, read_table, table_suffix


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
