"""Find the table in a workbook."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook

from tuplet.errors import InputError
from tuplet.io.grids import TITLE_ROWS, GridRow, HeaderRank, IsHeader, Row, under_header

_LAST_CELL = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_EMPTY_ROWS = re.compile(
    rb'(number-rows-repeated=")\d{3,}("[^>]*>(?:\s*<table:table-cell[^>]*/>)*\s*</table:table-row>)'
)
_EMPTY_CELLS = re.compile(rb'(number-columns-repeated=")\d{4,}("[^>]*/>)')
_SMALL_AREA = 2_000_000  # cells, at 32 bytes each

Sheet = Callable[[], Iterable[Sequence[object]]]  # gives its rows, from the first


def read_workbook(path: Path, is_header: IsHeader) -> list[Row]:
    """The rows of the one sheet that has the header, or failing that of the first."""
    try:
        with ExitStack() as stack:
            sheets = _sparse_sheets(path, stack) if _is_sparse(path) else _dense_sheets(path, stack)
            return _read_table(path, sheets, is_header)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zip and XML readers raise many kinds on damaged files
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error


def _read_table(path: Path, sheets: dict[str, Sheet], is_header: IsHeader) -> list[Row]:
    headers = _headers(sheets, is_header)
    if not headers:
        return []
    fitting = [name for name, header in headers.items() if header.passes and header.several_columns]
    if len(fitting) > 1:
        raise InputError(f"{path} has several sheets that fit ({', '.join(fitting)}). Save the one to use by itself.")
    name = max(headers, key=lambda name: (headers[name].passes, headers[name].several_columns))
    from_header = islice(enumerate(sheets[name](), start=1), headers[name].rows_above, None)
    grid = (GridRow(line, cells) for line, cells in from_header if _is_filled(cells))
    return under_header(path, grid, is_header)


def _headers(sheets: dict[str, Sheet], is_header: IsHeader) -> dict[str, HeaderRank]:
    """The likeliest header of each sheet that has any rows."""
    headers = {}
    for name, rows in sheets.items():
        top = islice(rows(), TITLE_ROWS)
        ranks = [HeaderRank.of(cells, rows_above, is_header) for rows_above, cells in enumerate(top)]
        if ranks:
            headers[name] = max(ranks)
    return headers


def _is_filled(cells: Sequence[object]) -> bool:
    return cells.count("") < len(cells)


def _is_sparse(path: Path) -> bool:
    """Whether a stray cell makes some sheet's area far greater than its content."""
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        for part in archive.infolist():
            if not part.filename.startswith("xl/worksheets/"):
                continue
            with archive.open(part) as file:
                last_cell = _LAST_CELL.search(file.read(4096))
            if last_cell:
                letters, height = last_cell.groups()
                if _column_number(letters) * int(height) > max(_SMALL_AREA, part.file_size):
                    return True
    return False


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _dense_sheets(path: Path, stack: ExitStack) -> dict[str, Sheet]:
    """The sheets as calamine reads them. It is fast, and holds a sheet's whole area in memory."""
    source = _compacted(path) if path.suffix.lower() == ".ods" else path
    book = stack.enter_context(CalamineWorkbook.from_object(source))
    load = lru_cache(maxsize=1)(book.get_sheet_by_name)

    def rows(name: str) -> Iterator[Sequence[object]]:
        sheet = load(name, load_merged_cells=False)
        if sheet.start is not None:
            yield from sheet.iter_rows()

    return {name: partial(rows, name) for name in book.sheet_names}


def _compacted(path: Path) -> io.BytesIO:
    """An OpenDocument workbook with its long runs of empty cells cut short, since calamine would spell them out."""
    copy = io.BytesIO()
    with ZipFile(path) as archive, ZipFile(copy, "w") as compact:
        for name in ("mimetype", "META-INF/manifest.xml"):
            compact.writestr(name, archive.read(name))
        content = _EMPTY_ROWS.sub(rb"\g<1>100\g<2>", archive.read("content.xml"))
        compact.writestr("content.xml", _EMPTY_CELLS.sub(rb"\g<1>1000\g<2>", content))
    copy.seek(0)
    return copy


def _sparse_sheets(path: Path, stack: ExitStack) -> dict[str, Sheet]:
    """The sheets as openpyxl reads them. It is five times slower, and holds one row at a time."""
    import openpyxl

    stack.enter_context(warnings.catch_warnings(action="ignore"))  # of styles and drawings, which are not read
    book = stack.enter_context(closing(openpyxl.load_workbook(path, read_only=True, data_only=True)))
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # or each row would be padded to the stray cell's column
    return {sheet.title: partial(sheet.iter_rows, values_only=True) for sheet in book.worksheets}
