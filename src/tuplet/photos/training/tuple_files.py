"""Read a table of photos' tuples, whose columns are the fields."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.results import read_result_rows
from tuplet.photos.fields import EMPTY, label_text
from tuplet.photos.training.captions import IMAGE_COLUMNS, find_column

_NOT_FIELDS = {"", *IMAGE_COLUMNS, *"caption rank probability uncertain positions not none answered".split()}


class Written(NamedTuple):
    image: str
    labels: dict[str, list[str]]  # by field. One with none is unknown, and one with EMPTY is known to have none.
    denied: dict[str, list[str]]  # what the photo is not


def read_tuples(
    path: str | os.PathLike[str], *, image_column: str | None = None, encoding: str = "utf-8-sig"
) -> list[Written]:
    """A row is one tuple, or has a list of "tuples". A cell may hold a list of labels."""
    path = Path(path)

    image_keys = [*IMAGE_COLUMNS, column_key(image_column)] if image_column else IMAGE_COLUMNS
    if not (rows := list(read_result_rows(path, image_keys, encoding))):
        raise InputError(f"{path} has no rows of tuples under a header.")
    # Beside a caption file, a column named for that file need not be in this one.
    named = image_column if image_column and column_key(image_column) in rows[0].cells else None
    image_key, found = find_column(path, rows, "image", named), []
    for line, cells, _ in rows:
        try:
            found += written_in(cells, image_key)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return found


def written_in(row: Mapping[str, Any], image_key: str) -> list[Written]:
    """A row's tuples, and what it says that its photo is not."""
    image, found = cell_text(row.get(image_key)), []
    for written in nested if isinstance(nested := row.get("tuples"), list) else [row]:
        labels = written.get("labels", written) if isinstance(written, Mapping) else None
        if not isinstance(labels, Mapping):
            raise InputError("a tuple must be an object, with a key for each field.")
        stated = _labels(labels, image_key)
        for name in map(column_key, _texts(written.get("none"))):
            stated[name] = stated.get(name) or [EMPTY]
        found.append(Written(image, stated, {}))
    if denied := row.get("not"):
        if not isinstance(denied, Mapping):
            raise InputError('"not" must be a JSON object of fields and labels, as in {"actor": "dog"}.')
        found.append(Written(image, {}, _labels(denied, image_key)))
    return found


def _labels(cells: Mapping[str, Any], image_key: str) -> dict[str, list[str]]:
    by_key = {column_key(name): cell for name, cell in cells.items()}
    return {key: _texts(cell) for key, cell in by_key.items() if key not in {image_key, *_NOT_FIELDS}}


def _texts(cell: Any) -> list[str]:
    return list(filter(None, map(label_text, cell if isinstance(cell, list | tuple) else [cell])))
