"""Results as a list that a notebook can show, and as JSON Lines, CSV or Parquet files."""

import csv
import html
import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from tuplet.io.atomic import replacing
from tuplet.io.cells import guarded, unguarded
from tuplet.io.grids import Row
from tuplet.io.tables import JSON_SUFFIXES, read_table, table_suffix
from tuplet.parallel.maps import batched

Result = TypeVar("Result")

_IN_A_NOTEBOOK = 300  # results. A notebook's file holds all that it shows.
_strict_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=str).encode


def json_text(value: Any) -> str:
    """JSON has no infinity and no NaN, so they are written as null."""
    try:
        return _strict_json(value)
    except ValueError:
        return _strict_json(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))


class Layout(NamedTuple):
    """How one kind of result becomes rows of a table, and which page shows it."""

    columns: dict[str, str]  # each one's Arrow type
    rows: Callable[[Any], Iterable[tuple[Any, ...]]]
    page: str = "table"
    json: Callable[[Any], str] = json_text


class Results(list[Result]):
    """A list that shows as its page in a notebook."""

    def __init__(self, results: Iterable[Result], layout: Layout) -> None:
        super().__init__(results)
        self.layout = layout

    def to_pandas(self) -> Any:
        """A data frame with the columns of the CSV output. It needs pandas."""
        import pandas

        rows = [row for result in self for row in self.layout.rows(result)]
        return pandas.DataFrame(rows, columns=list(self.layout.columns))

    def to_html(self) -> str:
        """The whole page, which needs no other file."""
        from tuplet.reports.pages import render

        return "".join(render(self, self.layout))

    def _repr_html_(self) -> str:
        page = html.escape(Results(self[:_IN_A_NOTEBOOK], self.layout).to_html())
        cut = f"<p>The first {_IN_A_NOTEBOOK} of {len(self):,}.</p>" * (len(self) > _IN_A_NOTEBOOK)
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>{cut}'


def write_results(results: Iterable[Mapping[str, Any]], layout: Layout, path: Path) -> None:
    """Stream `results` to `path`, in the format of its suffix. An earlier file stays until they are all written."""
    rows = (row for result in results for row in layout.rows(result))
    with replacing(path) as file:
        if path.suffix.lower() == ".jsonl":
            write_text((layout.json(result) + "\n" for result in results), file)
        elif path.suffix.lower() == ".csv":
            _write_csv(layout, rows, file)
        else:
            _write_parquet(layout, rows, file)


def write_text(parts: Iterable[str], file: BinaryIO) -> None:
    # A file name that is not UTF-8 holds lone surrogates, whose backslash form is valid JSON.
    file.writelines(part.encode(errors="backslashreplace") for part in parts)


def read_result_rows(path: Path, wanted: Collection[str], encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The rows of a file that Tuplet may have written, under a header that has one of the `wanted` columns."""
    rows = read_table(path, lambda keys: any(key in keys for key in wanted), encoding)
    if table_suffix(path) in (*JSON_SUFFIXES, ".parquet"):
        return rows
    return (row._replace(cells={key: unguarded(cell) for key, cell in row.cells.items()}) for row in rows)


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
