"""Results as JSON Lines, CSV, Parquet or HTML files."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from tuplet.io.atomic import replacing
from tuplet.io.cells import guarded
from tuplet.io.results import write_text
from tuplet.parallel.maps import batched
from tuplet.results.layout import Layout


def write_results(results: Iterable[Mapping[str, Any]], layout: Layout, path: Path) -> None:
    """Stream `results` to `path`, in the format of its suffix. An earlier file stays until they are all written."""
    rows = (row for result in results for row in layout.rows(result))
    with replacing(path) as file:
        if path.suffix.lower() == ".jsonl":
            write_text((layout.json(result) + "\n" for result in results), file)
        elif path.suffix.lower() == ".html":
            from tuplet.results.pages import render

            write_text(render(results, layout, path), file)
        elif path.suffix.lower() == ".csv":
            _write_csv(layout, rows, file)
        else:
            _write_parquet(layout, rows, file)


def _write_csv(layout: Layout, rows: Iterable[tuple[Any, ...]], file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(map(guarded, layout.columns))
        writer.writerows(map(guarded, row) for row in rows)
    finally:
        text.detach()


def _write_parquet(layout: Layout, rows: Iterable[tuple[Any, ...]], file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    def valid(cell: Any) -> Any:
        return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell

    schema = pyarrow.schema(list(layout.columns.items()))
    with parquet.ParquetWriter(file, schema) as writer:
        for chunk in batched(rows, 65_536):
            writer.write_table(
                pyarrow.table([list(map(valid, column)) for column in zip(*chunk, strict=True)], schema=schema)
            )
