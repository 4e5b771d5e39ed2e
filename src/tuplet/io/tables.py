"""Read rows from CSV, TSV, Excel, JSON, JSON Lines and Parquet files."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tuplet.errors import InputError

MAX_FILE_LINE = 100_000_000  # characters

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (*_DELIMITED_SUFFIXES, *_SHEET_SUFFIXES, *_JSON_SUFFIXES, ".parquet")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+%?\s*")
_TITLE_ROWS = 20  # how far down a header may stand
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # NaN could not be written back as JSON

IsHeader = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by `column_key`
    names: dict[str, str]  # each key's column, as the file spells it


def _row(line: int, cells: dict[str, Any]) -> Row:
    names = {column_key(name): name for name in cells}
    return Row(line, {key: cells[name] for key, name in names.items()}, names)


@lru_cache(maxsize=1000)
def column_key(name: str) -> str:
    """Headers match whatever their case, padding or word separator."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def cell_text(cell: Any) -> str:
    """A cell as someone would type it: a spreadsheet holds 7 as 7.0."""
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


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
    if suffix in _JSON_SUFFIXES:
        return read_objects(path, encoding)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in _SHEET_SUFFIXES:
        return _read_workbook(path, is_header)
    if suffix in _DELIMITED_SUFFIXES:
        return _read_delimited(path, is_header, encoding)
    raise InputError(f"{path} is not a kind of table that Tuplet reads. Use one of {', '.join(TABLE_SUFFIXES)}.")


def _rank(cells: Iterable[Any], number: int, is_header: IsHeader) -> tuple[bool, bool, int, int]:
    """How likely a row is to be the header. A title such as "Captions" may pass too, so several columns go first."""
    keys = [column_key(cell_text(cell)) for cell in cells]
    return is_header(keys), sum(map(bool, keys)) > 1, -number, len(keys)


def find_header(path: Path, is_header: IsHeader, encoding: str) -> tuple[bool, int, str]:
    """Whether a line passes `is_header`, how many precede it, and its delimiter. Else the likeliest line's."""
    with open_text(path, encoding) as lines:
        options = [
            (_rank(next(csv.reader([line[:100_000]], delimiter=delimiter), []), number, is_header), delimiter)
            for number, line in enumerate(islice(lines, _TITLE_ROWS))
            for delimiter in ",;\t|"
        ]
    (passed, _, earliness, _), delimiter = max(options, key=lambda option: option[0], default=((False,) * 4, ","))
    return passed, -earliness, delimiter


def _under_header(path: Path, rows: Iterator[tuple[int, list[Any]]]) -> Iterator[Row]:
    """From numbered rows of cells, of which the first is the header."""
    header = [cell_text(cell) for cell in next(rows, (0, []))[1]]
    keys = [column_key(cell) for cell in header]
    names = dict(zip(keys, header, strict=True))
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}. Rename one.")
    for line, cells in rows:
        if any(map(cell_text, cells[len(keys) :])):
            raise csv.Error(f"it has {len(cells)} cells under {len(keys)} columns")
        if any(map(cell_text, cells)):
            yield Row(line, dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False)), names)


def _read_delimited(path: Path, is_header: IsHeader, encoding: str) -> Iterator[Row]:
    _, skipped, delimiter = find_header(path, is_header, encoding)
    line = skipped + 1
    with open_text(path, encoding) as lines:
        reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)

        def numbered() -> Iterator[tuple[int, list[Any]]]:
            nonlocal line
            for cells in reader:
                if delimiter == ";":  # as spreadsheets save where the decimal mark is a comma
                    cells = [c.replace(".", "").replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]
                yield line, cells
                line = skipped + reader.line_num + 1

        try:
            yield from _under_header(path, numbered())
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: {error}.\n"
                f"Put quotes round a cell that holds {delimiter!r} or a quote, and double the quotes inside it."
            ) from error


def _read_workbook(path: Path, is_header: IsHeader) -> Iterator[Row]:
    """The one sheet that has the header, or failing that the first."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    ranks = {
        name: max(_rank(cells, number, is_header) for number, cells in enumerate(rows[:_TITLE_ROWS]))
        for name, rows in sheets.items()
        if rows
    }
    if len(fitting := [name for name, rank in ranks.items() if all(rank[:2])]) > 1:
        raise InputError(f"{path} has several sheets that fit ({', '.join(fitting)}). Save the one to use by itself.")
    for name in fitting or list(ranks)[:1]:
        yield from _under_header(path, islice(enumerate(sheets[name], start=1), -ranks[name][2], None))


def _read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield _row(number, row)
    except ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
