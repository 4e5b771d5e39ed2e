"""Read a table of photos' tuples, whose columns are the fields."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.results import read_result_rows
from tuplet.photos.fields import label_text
from tuplet.photos.training.captions import IMAGE_COLUMNS, find_column

_NOT_FIELDS = {"", *IMAGE_COLUMNS, "caption", "rank", "probability", "uncertain", "positions"}


class Written(NamedTuple):
    image: str
    labels: dict[str, list[str]]  # by field. One with none is unknown.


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
        for written in nested if isinstance(nested := cells.get("tuples"), list) else [cells]:
            labels = written.get("labels", written) if isinstance(written, dict) else None
            if not isinstance(labels, dict):
                raise InputError(f"{path}, line {line}: a tuple must be an object, with a key for each field.")
            found.append(Written(cell_text(cells.get(image_key)), labels_of(labels, image_key)))
    return found


def labels_of(cells: Mapping[str, Any], image_key: str) -> dict[str, list[str]]:
    return {
        key: list(filter(None, map(label_text, cell if isinstance(cell, list) else [cell])))
        for name, cell in cells.items()
        if (key := column_key(name)) not in {image_key, *_NOT_FIELDS}
    }
