"""Write results as JSON Lines, CSV or Parquet."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tuplet.io.atomic import replacing

SUFFIXES = (".jsonl", ".csv", ".parquet")


class Layout(NamedTuple):
    """How one kind of result becomes rows of a table."""

    columns: dict[str, str]  # each one's Arrow type
    rows: Callable[[Any], Iterable[tuple[Any, ...]]]


def write_results(results: Iterable[Mapping[str, Any]], layout: Layout, path: Path) -> None:
    """Stream `results` to `path`, in the format of its suffix. An earlier file stays until they are all written."""
    rows = (row for result in results for row in layout.rows(result))
    with replacing(path) as file:
        if path.suffix.lower() == ".jsonl":
            write_json_lines(results, file)
        elif path.suffix.lower() == ".csv":
            _write_csv(layout, rows, file)
        else:
            _write_parquet(layout, rows, file)


def write_json_lines(results: Iterable[Mapping[str, Any]], file: BinaryIO) -> None:
    for result in results:
        # A file name that is not UTF-8 holds lone surrogates, whose backslash form is valid JSON.
        file.write(json.dumps(result, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _write_csv(layout: Layout, rows: Iterable[tuple[Any, ...]], file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(layout.columns)
        writer.writerows(map(_inert, row) for row in rows)
    finally:
        text.detach()


def _write_parquet(layout: Layout, rows: Iterable[tuple[Any, ...]], file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    def valid(cell: Any) -> Any:
        return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell

    schema, remaining = pyarrow.schema(list(layout.columns.items())), iter(rows)
    with parquet.ParquetWriter(file, schema) as writer:
        while chunk := list(islice(remaining, 65_536)):
            writer.write_table(
                pyarrow.table([list(map(valid, column)) for column in zip(*chunk, strict=True)], schema=schema)
            )
