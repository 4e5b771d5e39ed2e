"""Read captions and tuples from data frames, mappings and lists, with the same result as from a file.

Each comes in one of three layouts:

    a table    a pandas, Polars or Arrow frame, or a dict of columns
    by photo   a mapping from a photo's name or path, or a pandas Series that is indexed by those
    rows       dicts with a key for the photo; for captions, also (name, caption) pairs

NaN, NA and None are blank cells.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from tuplet.errors import InputError
from tuplet.io.cells import column_key
from tuplet.io.frames import is_frame, plain
from tuplet.io.grids import Row
from tuplet.io.table import Table
from tuplet.photos.training.caption_files import CAPTION_COLUMNS, Caption, captions_in, find_column
from tuplet.photos.training.tuple_files import Written, image_keys, read_tuples, written_in, written_in_table


def captions_from(source: Any, image_column: str | None, caption_column: str | None) -> list[Caption]:
    """The captions in any of the three layouts."""
    if is_pandas_series(source):
        return _captions_by_photo(_indexed_items(source, "captions"))
    if isinstance(source, Mapping):
        if not _key_among(source, [*image_keys(image_column), *CAPTION_COLUMNS]):
            return _captions_by_photo(source.items())
    elif not is_frame(source):
        source = _items(source, "captions")
        if not (source and isinstance(source[0], Mapping)):
            return _captions_by_photo(map(_pair, source))

    rows = _table_rows(source, image_column, "captions")
    caption_key = find_column("captions", rows, "caption", caption_column)
    image_key = find_column("captions", rows, "image", image_column)
    captions = []
    for row in rows:
        captions += captions_in(row.cells.get(image_key), row.cells.get(caption_key), f"captions, row {row.line}")
    return captions


def tuples_from(source: Any, image_column: str | None, encoding: str) -> list[Written]:
    """The tuples in a file, in any of the three layouts, or in a list of files, frames and rows."""
    if isinstance(source, str | os.PathLike):
        return read_tuples(source, image_column=image_column, encoding=encoding)
    if is_pandas_series(source):
        return _tuples_by_photo(_series_tuples(source))
    if isinstance(source, Mapping) and not _key_among(source, image_keys(image_column)):
        return _tuples_by_photo(source.items())
    if isinstance(source, Mapping) or is_frame(source):
        return written_in_table(_table_rows(source, image_column, "tuples"), image_column, "tuples", "row")

    written = []
    for item in _items(source, "tuples"):
        if isinstance(item, Mapping):
            written += _tuples_in_row(item, image_column)
        elif isinstance(item, str | os.PathLike) or is_frame(item):
            written += tuples_from(item, image_column, encoding)
        else:
            raise InputError(f'tuples holds {item!r:.60}. A row is a dict, as in {{"image": "a.jpg", "actor": "dog"}}.')
    return written


def _captions_by_photo(pairs: Iterable[tuple[object, object]]) -> list[Caption]:
    captions = []
    for name, texts in pairs:
        cell = list(texts) if isinstance(texts, Iterator) else texts
        captions += captions_in(plain(name), plain(cell), f"captions, for {name}")
    return captions


def _pair(item: object) -> tuple[object, object]:
    pair = plain(item)
    if not (isinstance(pair, list) and len(pair) == 2):
        raise InputError(f'captions holds {item!r:.60}. Give each its photo, as in {{"a.jpg": "A dog runs."}}.')
    return pair[0], pair[1]


def _tuples_by_photo(pairs: Iterable[tuple[object, object]]) -> list[Written]:
    written = []
    for name, value in pairs:
        tuples = plain(value)
        for cells in tuples if isinstance(tuples, list) else [tuples]:
            if isinstance(cells, dict):
                written += _tuples_in_row(cells | {"image": name}, None)
            elif cells is not None:
                raise InputError(
                    f'tuples gives {cells!r:.60} for {name}. A photo takes a dict, as in {{"actor": "dog"}}, or a list '
                    'of them.\nA dict of columns needs one called "image".'
                )
    return written


def _series_tuples(series: Any) -> Iterator[tuple[object, object]]:
    """Each photo's name and its tuples. A Series of labels is named after their field."""
    for name, value in _indexed_items(series, "tuples"):
        cell = plain(value)
        items = cell if isinstance(cell, list) else [cell]
        holds_tuples = any(isinstance(item, dict) for item in items)
        if holds_tuples or series.name is None:
            yield name, cell
        else:
            yield name, {series.name: cell}


def _tuples_in_row(row: Mapping[Any, object], image_column: str | None) -> list[Written]:
    cells = {column_key(str(name)): plain(cell) for name, cell in row.items()}
    return written_in(cells, _key_among(cells, image_keys(image_column)) or "image")


def _table_rows(table: Any, image_column: str | None, argument: str) -> list[Row]:
    """The rows of a frame, of a dict of columns, or of a list of dicts. An error calls it `argument`."""
    if isinstance(table, Mapping):
        table = _rows_of_columns(table, argument)
    elif is_pandas_dataframe(table) and _has_named_rows(table) and not _key_among(table, image_keys(image_column)):
        table = table.reset_index(names=image_column or "image")
    rows = Table(table, wanted=(), encoding="utf-8", name=argument).rows
    return [row._replace(cells=plain(row.cells)) for row in rows]


def _rows_of_columns(table: Mapping[Any, object], argument: str) -> list[dict[Any, object]]:
    columns = plain(table)
    lengths = {name: len(column) for name, column in columns.items() if isinstance(column, list)}
    if len(lengths) < len(columns):
        raise InputError(f"{argument} is a dict of columns, so each must be a list. Put a single row in a list.")
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns of {argument} differ in length: {lengths}.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _indexed_items(series: Any, argument: str) -> Iterable[tuple[object, object]]:
    if not _has_named_rows(series):
        raise InputError(f'A Series of {argument} must be indexed by photo name, as after frame.set_index("image").')
    return series.items()


def _has_named_rows(pandas_object: Any) -> bool:
    """Whether its index may be photos' names, and not just row numbers."""
    return pandas_object.index.nlevels == 1 and pandas_object.index.inferred_type != "integer"


def _key_among(names: Iterable[object], wanted: Collection[str]) -> str | None:
    """The first of the `wanted` column keys that one of `names` spells."""
    keys = {column_key(name) for name in names if isinstance(name, str)}
    return next((key for key in wanted if key in keys), None)


def _items(source: object, argument: str) -> list[Any]:
    if not isinstance(source, Iterable):
        raise InputError(f"{argument} must be a file, a data frame, a mapping or a list, not {source!r:.60}.")
    return list(source)
