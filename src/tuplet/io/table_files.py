"""Read the rows of CSV, TSV, Excel, JSON, JSON Lines and Parquet files. `read_table` picks a reader by suffix."""

import csv
import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.grids import TITLE_ROWS, GridRow, HeaderRank, IsHeader, Row, under_header

if TYPE_CHECKING:
    import pyarrow

MAX_FILE_LINE = 100_000_000  # characters
_HEADER_WIDTH = 100_000  # characters of a line that are read to tell whether it is the header

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (*_DELIMITED_SUFFIXES, *_SHEET_SUFFIXES, *JSON_SUFFIXES, ".parquet")
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # NaN could not be written back as JSON


class Header(NamedTuple):
    """The line of a delimited file that is likeliest to be its header."""

    passes: bool  # the caller's `is_header`
    lines_above: int
    delimiter: str


def table_suffix(path: Path) -> str:
    """The suffix that names the format, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, is_header: IsHeader, encoding: str = "utf-8-sig") -> Iterable[Row]:
    """The rows of a table. In a delimited file or a workbook, they follow the first row whose keys pass `is_header`."""
    suffix = table_suffix(path)
    if suffix in JSON_SUFFIXES:
        return read_objects(path, encoding)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in _SHEET_SUFFIXES:
        from tuplet.io.workbooks import read_workbook

        return read_workbook(path, is_header)
    if suffix in _DELIMITED_SUFFIXES:
        return _read_delimited(path, is_header, encoding)
    raise InputError(f"{path} is not a kind of table that Tuplet reads. Use one of {', '.join(TABLE_SUFFIXES)}.")


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig") -> Iterator[Iterator[str]]:
    """The lines of a text file, gzipped or not, with their endings."""
    opener: Callable[..., TextIO] = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield _checked_lines(file, path)
    except (EOFError, gzip.BadGzipFile, zlib.error, FileNotFoundError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text.\n"
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error


def _checked_lines(file: TextIO, path: Path) -> Iterator[str]:
    longest = MAX_FILE_LINE
    if table_suffix(path) == ".json":
        longest *= 10  # the whole file is often on one line
    while line := file.readline(longest + 1):
        if len(line) > longest:
            raise InputError(f"{path} has a line of more than {longest:,} characters, which is the limit.")
        if "\0" in line:
            raise InputError(f"{path} holds NUL characters. If it is UTF-16, say so: --encoding utf-16-le.")
        yield line


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    """The one value that a whole JSON file holds."""
    with open_text(path, encoding) as lines:
        return _whole_json(lines, path)


def _whole_json(lines: Iterable[str], path: Path) -> Any:
    text = "".join(lines)
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). If each line is an object, name it .jsonl.") from error


def read_objects(path: Path, encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The objects of JSON Lines, or of one JSON list, as rows. Programs save either under either suffix."""
    with open_text(path, encoding) as lines:
        is_first = True
        for number, line in enumerate(lines, start=1):
            if line.isspace():
                continue
            if is_first and line.lstrip().startswith("["):
                yield from object_rows(_whole_json(chain([line], lines), path), path)
                return
            is_first = False
            yield _row(number, _line_object(line, number, path))


def _line_object(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        value = _decode(line)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"{path}, line {number}, is not JSON ({reason}). Each line must be one object.") from error
    if not isinstance(value, dict):
        raise InputError(f"{path}, line {number}, is not a JSON object. Each line must be one.")
    return value


def object_rows(objects: object, path: Path) -> list[Row]:
    """A list of JSON objects that was read from `path`, as rows."""
    if not (isinstance(objects, list) and all(isinstance(cells, dict) for cells in objects)):
        raise InputError(f"{path} must hold a list of objects, one for each row.")
    return [_row(number, cells) for number, cells in enumerate(objects, start=1)]


def _row(line: int, cells: dict[str, Any]) -> Row:
    names = {column_key(name): name for name in cells}
    return Row(line, {key: cells[name] for key, name in names.items()}, names)


def find_header(path: Path, is_header: IsHeader, encoding: str) -> Header:
    """Try each delimiter on each of the first lines of a file, and take the likeliest header."""
    best = HeaderRank(passes=False, several_columns=False, earliness=0, width=0)
    best_delimiter = ","
    with open_text(path, encoding) as lines:
        for lines_above, line in enumerate(islice(lines, TITLE_ROWS)):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line[:_HEADER_WIDTH]], delimiter=delimiter), [])
                rank = HeaderRank.of(cells, lines_above, is_header)
                if rank > best:
                    best, best_delimiter = rank, delimiter
    return Header(best.passes, best.rows_above, best_delimiter)


def _read_delimited(path: Path, is_header: IsHeader, encoding: str) -> list[Row]:
    header = find_header(path, is_header, encoding)
    with open_text(path, encoding) as lines:
        grid = _delimited_grid(path, lines, header)
        # Spreadsheets save with semicolons where the decimal mark is a comma.
        return under_header(path, grid, is_header, decimal_commas=header.delimiter == ";")


def _delimited_grid(path: Path, lines: Iterable[str], header: Header) -> Iterator[GridRow]:
    """The header and the rows under it, each with the line where it starts. A quoted cell may span several lines."""
    from_header = islice(lines, header.lines_above, None)
    reader = csv.reader(from_header, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.lines_above + 1
    width = None
    try:
        for cells in reader:
            if width is None:
                width = len(cells)
            if any(map(cell_text, cells[width:])):
                raise csv.Error(f"it has {len(cells)} cells under {width} columns")
            yield GridRow(line, cells)
            line = header.lines_above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}.\n"
            f"Put quotes round a cell that holds {header.delimiter!r} or a quote, and double the quotes inside it."
        ) from error


def _read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            schema = pyarrow.schema(map(_in_microseconds, file.schema_arrow))
            batches = (batch.cast(schema, safe=False).to_pylist() for batch in file.iter_batches())
            for number, row in enumerate(chain.from_iterable(batches), start=1):
                yield _row(number, row)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def _in_microseconds(field: "pyarrow.Field") -> "pyarrow.Field":
    """A field with its nanoseconds as microseconds: Arrow gives Python finer times only through pandas."""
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
    if types.is_time(kind):
        return field.with_type(pyarrow.time64("us"))
    return field.with_type(pyarrow.duration("us"))
