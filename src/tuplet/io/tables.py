"""Read rows from CSV, TSV, JSON Lines and Parquet files."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tuplet.errors import InputError

_JSON_SUFFIXES = (".jsonl", ".ndjson")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+%?\s*")
_TITLE_ROWS = 20  # how far down a header may stand


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by `column_key`
    names: dict[str, str]  # each key's column, as the file spells it


def _row(line: int, cells: dict[str, Any]) -> Row:
    names = {column_key(name): name for name in cells}
    return Row(line, {key: cells[name] for key, name in names.items()}, names)


def column_key(name: str) -> str:
    """Headers match whatever their case, padding or word separator."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig") -> Iterator[TextIO]:
    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, FileNotFoundError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text.\n"
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error


def read_json_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[Row]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                try:
                    value = json.loads(line, parse_constant=lambda _: None)  # NaN could not be written back as JSON
                except json.JSONDecodeError as error:
                    raise InputError(
                        f"{path}, line {number}, is not JSON ({error.msg}). Each line must be one object."
                    ) from error
                if not isinstance(value, dict):
                    raise InputError(f"{path}, line {number}, is not a JSON object. Each line must be one.")
                yield _row(number, value)


def table_suffix(path: Path) -> str:
    """The suffix that names the format, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The rows of a table. In a delimited file, they start after the first row whose keys pass `is_header`."""
    suffix = table_suffix(path)
    if suffix in _JSON_SUFFIXES:
        return read_json_lines(path, encoding)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in _DELIMITED_SUFFIXES:
        return _read_delimited(path, is_header, encoding)
    known = ", ".join((*_DELIMITED_SUFFIXES, *_JSON_SUFFIXES, ".parquet"))
    raise InputError(f"{path} is not a kind of table that Tuplet reads. Use one of {known}.")


def find_header(path: Path, is_header: Callable[[Sequence[str]], bool], encoding: str) -> tuple[bool, int, str]:
    """Whether a line passes `is_header`, how many precede it, and its delimiter. Else the likeliest line's."""
    with open_text(path, encoding) as file:
        options = [
            (
                [column_key(cell) for cell in next(csv.reader([line[:10_000]], delimiter=delimiter), [])],
                number,
                delimiter,
            )
            for number, line in enumerate(islice(file, _TITLE_ROWS))
            for delimiter in ",;\t|"
        ]
    # A title such as "Captions" may pass too, so a line with several columns goes first.
    ranked = [(is_header(keys), sum(map(bool, keys)) > 1, -number, len(keys), mark) for keys, number, mark in options]
    passed, _, earliness, _, delimiter = max(ranked, key=lambda rank: rank[:4], default=(False, False, 0, 0, ","))
    return passed, -earliness, delimiter


def _read_delimited(path: Path, is_header: Callable[[Sequence[str]], bool], encoding: str) -> Iterator[Row]:
    _, skipped, delimiter = find_header(path, is_header, encoding)
    with open_text(path, encoding) as file:
        reader = csv.reader(islice(file, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        line = skipped + 1
        try:
            header = next(reader, [])
            keys = [column_key(cell) for cell in header]
            names = dict(zip(keys, map(str.strip, header), strict=True))
            if twice := [key for key in keys if key and keys.count(key) > 1]:
                raise InputError(f"{path} has two columns called {twice[0]}. Rename one.")
            while True:
                line = skipped + reader.line_num + 1
                if (cells := next(reader, None)) is None:
                    return
                if any(cell.strip() for cell in cells[len(keys) :]):
                    raise csv.Error(f"it has {len(cells)} cells under {len(keys)} columns")
                if delimiter == ";":  # as spreadsheets save where the decimal mark is a comma
                    cells = [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
                if any(cell.strip() for cell in cells):
                    yield Row(line, dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False)), names)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: {error}.\n"
                f"Put quotes round a cell that holds {delimiter!r} or a quote, and double the quotes inside it."
            ) from error


def _read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield _row(number, row)
    except ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
