"""The output formats. To add one, write its writer here and give it a line in `FORMATS`.

The help of `-o`, its check and its error, and the exports of `tuplet review` all follow from that table. Every command
imports it, even for `--help`, so a writer imports its own libraries when it runs.
"""

import csv
import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tuplet.io.atomic import replacing
from tuplet.io.cells import guarded
from tuplet.io.output import write_text
from tuplet.results.layout import AnyResult, Layout

_PARQUET_GROUP = 65_536  # rows that are held in memory, and written together


class Format(NamedTuple):
    """`write(results, layout, file, path)` streams the results into `file`, which will then be moved to `path`."""

    name: str  # as the app offers it
    write: Callable[[Iterable[AnyResult], Layout, BinaryIO, Path], None]
    media_type: str  # of the file as a download
    is_table: bool  # whether it writes `layout.rows`, and so needs every column before its first row


def _write_json_lines(results: Iterable[AnyResult], layout: Layout, file: BinaryIO, path: Path) -> None:
    write_text(layout.json_lines(results), file)


def _write_csv(results: Iterable[AnyResult], layout: Layout, file: BinaryIO, path: Path) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(map(guarded, layout.columns))
        writer.writerows(map(guarded, row) for row in layout.all_rows(results))
    finally:
        text.detach()  # or it would close the caller's file


def _write_parquet(results: Iterable[AnyResult], layout: Layout, file: BinaryIO, path: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    from tuplet.parallel.maps import batched

    schema = pyarrow.schema(list(layout.columns.items()))
    with parquet.ParquetWriter(file, schema) as writer:
        for rows in batched(layout.all_rows(results), _PARQUET_GROUP):
            columns = [list(map(_as_valid_utf8, column)) for column in zip(*rows, strict=True)]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _as_valid_utf8(cell: object) -> object:
    """A file name that is not UTF-8 holds lone surrogates, which Arrow refuses."""
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell


def _write_page(results: Iterable[AnyResult], layout: Layout, file: BinaryIO, path: Path) -> None:
    from tuplet.results.pages import render

    write_text(render(results, layout, path), file)


FORMATS = {
    ".jsonl": Format("JSON Lines", _write_json_lines, "application/x-ndjson", is_table=False),
    ".csv": Format("CSV", _write_csv, "text/csv", is_table=True),
    ".parquet": Format("Parquet", _write_parquet, "application/vnd.apache.parquet", is_table=True),
    # Not text/html: a browser must save the page, and not run it at the address of the app.
    ".html": Format("Page to share", _write_page, "application/octet-stream", is_table=False),
}


def format_of(path: Path) -> Format:
    """The format that the suffix of `path` picks. It must be one of `FORMATS`."""
    return FORMATS[path.suffix.lower()]


def write_results(results: Iterable[AnyResult], layout: Layout, path: Path) -> None:
    """Stream `results` to `path`, in the format of its suffix. An earlier file stays until they are all written."""
    write = format_of(path).write
    with replacing(path) as file:
        write(results, layout, file, path)
