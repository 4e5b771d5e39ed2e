"""Read the tuples that the user wrote, from a table with a column of photos and a column for each field.

A cell holds a label or a list of labels. Three columns are special:

    tuples   a list of the photo's tuples, in place of the row's own cells
    none     the fields that the photo is known to lack, as in ["locative"]
    not      what the photo is not, as in {"actor": "dog"}
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.grids import Row
from tuplet.io.result_tables import read_result_rows
from tuplet.photos.fields import EMPTY, label_text
from tuplet.photos.training.caption_files import IMAGE_COLUMNS, find_column

# Results have these columns beside the fields, and may be corrected and read back.
_NOT_FIELDS = {"", *IMAGE_COLUMNS, *"caption rank probability uncertain positions not none answered".split()}

WordsByField: TypeAlias = dict[str, list[str]]


class Written(NamedTuple):
    """One tuple of a photo, or one denial."""

    image: str
    labels: WordsByField  # a field with no word is unknown, and one with EMPTY is known to have none
    denied: WordsByField  # what the photo is not


def read_tuples(
    path: str | os.PathLike[str], *, image_column: str | None = None, encoding: str = "utf-8-sig"
) -> list[Written]:
    """The tuples and denials in a file."""
    path = Path(path)
    rows = list(read_result_rows(path, image_keys(image_column), encoding))
    if not rows:
        raise InputError(f"{path} has no rows of tuples under a header.")
    return written_in_table(rows, image_column, str(path), "line")


def image_keys(image_column: str | None) -> list[str]:
    """The keys that a table's column of photos may have. The one that the user named comes first."""
    return [column_key(image_column), *IMAGE_COLUMNS] if image_column else IMAGE_COLUMNS


def written_in_table(rows: Sequence[Row], image_column: str | None, table: str, unit: str) -> list[Written]:
    """The tuples and denials of all rows. An error names the `table`, and calls a row by `unit`."""
    if image_column and column_key(image_column) not in rows[0].cells:
        image_column = None  # it was named for the table of captions
    image_key = find_column(table, rows, "image", image_column)
    written = []
    for row in rows:
        try:
            written += written_in(row.cells, image_key)
        except InputError as error:
            raise InputError(f"{table}, {unit} {row.line}: {error}") from None
    return written


def written_in(row: Mapping[str, object], image_key: str) -> list[Written]:
    """A row's tuples, and then what it says that its photo is not."""
    image = cell_text(row.get(image_key))
    nested = row.get("tuples")
    tuples = nested if isinstance(nested, list) else [row]
    written = [Written(image, _labels(cells, image_key), {}) for cells in tuples]
    denied = row.get("not")
    if denied:
        if not isinstance(denied, Mapping):
            raise InputError('"not" must be a JSON object of fields and labels, as in {"actor": "dog"}.')
        written.append(Written(image, {}, _words_by_field(denied, image_key)))
    return written


def _labels(cells: object, image_key: str) -> WordsByField:
    """The labels of one tuple. Results keep them under "labels"."""
    if not (isinstance(cells, Mapping) and isinstance(cells.get("labels", cells), Mapping)):
        raise InputError("a tuple must be an object, with a key for each field.")
    labels = _words_by_field(cells.get("labels", cells), image_key)
    for name in map(column_key, _words(cells.get("none"))):
        if not labels.get(name):
            labels[name] = [EMPTY]
    return labels


def _words_by_field(cells: Mapping[str, object], image_key: str) -> WordsByField:
    by_key = {column_key(name): cell for name, cell in cells.items()}
    return {key: _words(cell) for key, cell in by_key.items() if key != image_key and key not in _NOT_FIELDS}


def _words(cell: object) -> list[str]:
    items = cell if isinstance(cell, list | tuple) else [cell]
    return [word for word in map(label_text, items) if word]
