"""Read rows from CSV, TSV, Excel, JSON, JSON Lines and Parquet files."""

import csv
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.grids import TITLE_ROWS, GridRow, HeaderRank, IsHeader, Row, under_header

if TYPE_CHECKING:
    import pyarrow

MAX_FILE_LINE = 100_000_000  # characters

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (*_DELIMITED_SUFFIXES, *_SHEET_SUFFIXES, *JSON_SUFFIXES, ".parquet")
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # NaN could not be written back as JSON


def _row(line: int, cells: dict[str, Any]) -> Row:
    names = {column_key(name): name for name in cells}
    return Row(line, {key: cells[name] for key, name in names.items()}, names)


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig") -> Iterator[Iterator[str]]:
    """The lines of a text file, gzipped or not, with their endings."""
    longest = MAX_FILE_LINE * (10 if table_suffix(path) == ".json" else 1)  # the whole of one is often on one line

    def lines(file: TextIO) -> Iterator[str]:
        while line := file.readline(longest + 1):
            if len(line) > longest:
                raise InputError(f"{path} has a line of more than {longest:,} characters, which is the limit.")
            if "\0" in line:
                raise InputError(f"{path} holds NUL characters. If it is UTF-16, say so: --encoding utf-16-le.")
            yield line

    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield lines(file)
    except (EOFError, gzip.BadGzipFile, zlib.error, FileNotFoundError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text.\n"
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    with open_text(path, encoding) as lines:
        return _whole_json(lines, path)


def _whole_json(lines: Iterable[str], path: Path) -> Any:
    text = "".join(lines)
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). If each line is an object, name it .jsonl.") from error


def read_objects(path: Path, encoding: str = "utf-8-sig") -> Iterator[Row]:
    """JSON Lines, or one JSON list. Programs save either under either suffix."""
    with open_text(path, encoding) as lines:
        filled = ((number, line) for number, line in enumerate(lines, start=1) if not line.isspace())
        for place, (number, line) in enumerate(filled):
            if not place and line.lstrip().startswith("["):
                yield from object_rows(_whole_json(chain([line], lines), path), path)
                return
            try:
                value = _decode(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise InputError(
                    f"{path}, line {number}, is not JSON ({reason}). Each line must be one object."
                ) from error
            if not isinstance(value, dict):
                raise InputError(f"{path}, line {number}, is not a JSON object. Each line must be one.")
            yield _row(number, value)


def object_rows(objects: Any, path: Path) -> list[Row]:
    if not (isinstance(objects, list) and all(isinstance(cells, dict) for cells in objects)):
        raise InputError(f"{path} must hold a list of objects, one for each row.")
    return [_row(number, cells) for number, cells in enumerate(objects, start=1)]


def table_suffix(path: Path) -> str:
    """The suffix that names the format, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, is_header: IsHeader, encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The rows of a table. In a delimited file or a workbook, they follow the first row whose keys pass `is_header`."""
    suffix = table_suffix(path)
    if suffix in JSON_SUFFIXES:
        return read_objects(path, encoding)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in _SHEET_SUFFIXES:
        from tuplet.io.workbooks import read_workbook

        return iter(read_workbook(path, is_header))
    if suffix in _DELIMITED_SUFFIXES:
        return iter(_read_delimited(path, is_header, encoding))
    raise InputError(f"{path} is not a kind of table that Tuplet reads. Use one of {', '.join(TABLE_SUFFIXES)}.")


def find_header(path: Path, is_header: IsHeader, encoding: str) -> tuple[bool, int, str]:
    """Whether a line passes `is_header`, how many precede it, and its delimiter. Else the likeliest line's."""
    best, best_delimiter = HeaderRank(False, False, 0, 0), ","
    with open_text(path, encoding) as lines:
        for number, line in enumerate(islice(lines, TITLE_ROWS)):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line[:100_000]], delimiter=delimiter), [])
                if (rank := HeaderRank.of(cells, number, is_header)) > best:
                    best, best_delimiter = rank, delimiter
    return best.passes, -best.earliness, best_delimiter


def _read_delimited(path: Path, is_header: IsHeader, encoding: str) -> list[Row]:
    _, skipped, delimiter = find_header(path, is_header, encoding)
    with open_text(path, encoding) as lines:
        grid = _delimited_grid(path, islice(lines, skipped, None), skipped, delimiter)
        # Spreadsheets save with semicolons where the decimal mark is a comma.
        return under_header(path, grid, is_header, decimal_commas=delimiter == ";")


def _delimited_grid(path: Path, lines: Iterable[str], skipped: int, delimiter: str) -> Iterator[GridRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, width = skipped + 1, None
    try:
        for cells in reader:
            width = len(cells) if width is None else width
            if any(map(cell_text, cells[width:])):
                raise csv.Error(f"it has {len(cells)} cells under {width} columns")
            yield GridRow(line, cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}.\n"
            f"Put quotes round a cell that holds {delimiter!r} or a quote, and double the quotes inside it."
        ) from error


def _read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            schema = pyarrow.schema(map(_in_microseconds, file.schema_arrow))
            rows = (row for batch in file.iter_batches() for row in batch.cast(schema, safe=False).to_pylist())
            for number, row in enumerate(rows, start=1):
                yield _row(number, row)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def _in_microseconds(field: "pyarrow.Field") -> "pyarrow.Field":
    """Python's own times stop at microseconds, and Arrow gives finer ones only through pandas."""
    import pyarrow
    from pyarrow import types

    kind = field.type
    if types.is_struct(kind):
        return field.with_type(pyarrow.struct(map(_in_microseconds, kind)))
    if types.is_list(kind) or types.is_large_list(kind):
        return field.with_type(pyarrow.large_list(_in_microseconds(kind.value_field)))
    if getattr(kind, "unit", None) != "ns":
        return field
    if types.is_timestamp(kind):
        return field.with_type(pyarrow.timestamp("us", kind.tz))
    return field.with_type(pyarrow.time64("us") if types.is_time(kind) else pyarrow.duration("us"))
