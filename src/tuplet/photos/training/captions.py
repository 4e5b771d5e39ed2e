"""Read a file of captions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.grids import Row
from tuplet.io.tables import (
    find_header,
    object_rows,
    open_text,
    read_json,
    read_table,
    table_suffix,
)

# In order of preference.
IMAGE_COLUMNS = "image file_name filename file path photo image_name image_path sourcefile".split()
CAPTION_COLUMNS = "caption captions description text caption_abstract imagedescription".split()
FOLDER_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # as in Hugging Face's image folders
_FLICKR_LINE = re.compile(r"([^\t]+?\.\w+)#\d+\s+(.*)", re.DOTALL)


class NoColumnError(InputError):
    """A table lacks the column of photos or of captions."""


class Caption(NamedTuple):
    image: str | None
    text: str


def find_column(path: Path, rows: Sequence[Row], role: str, given: str | None, needed: bool = True) -> str:
    """The key of the "image" or the "caption" column, or "" if there is none and none is needed."""
    keys = [key for key in dict.fromkeys(key for row in rows for key in row.cells) if key]
    usual = IMAGE_COLUMNS if role == "image" else CAPTION_COLUMNS
    found = next((name for name in ([column_key(given)] if given else usual) if name in keys), "")
    if not found and (needed or given):
        others = [key for key in keys if key not in IMAGE_COLUMNS + CAPTION_COLUMNS] or ["NAME"]
        example = others[0] if role == "image" else max(others, key=lambda key: len(str(rows[0].cells.get(key))))
        raise NoColumnError(
            f"{path} has no {given or role} column (found: {', '.join(keys)}).\nName it with --{role}-column {example}."
        )
    return found


def read_captions(
    path: str | os.PathLike[str],
    *,
    image_column: str | None = None,
    caption_column: str | None = None,
    encoding: str = "utf-8-sig",
    need_images: bool = True,
) -> list[Caption]:
    """The captions of a table, of COCO's JSON or of Flickr's lines, or, if no images are needed, of plain lines.

    A cell may hold a list of captions. An empty one gives an empty caption.
    """
    path = Path(path)

    def is_header(keys: Sequence[str]) -> bool:
        return any(name in keys for name in ([column_key(caption_column)] if caption_column else CAPTION_COLUMNS))

    suffix = table_suffix(path)
    if suffix in (".txt", ".token"):
        with open_text(path, encoding) as file:
            lines = [(number, line.strip()) for number, line in enumerate(file, start=1) if not line.isspace()]
        if lines and _FLICKR_LINE.fullmatch(lines[0][1]):
            return [_flickr_caption(line, f"{path}, line {number}") for number, line in lines]
        if not (need_images or caption_column or find_header(path, is_header, encoding)[0]):
            return [Caption(None, line) for _, line in lines]
    rows = _json_rows(path, encoding) if suffix == ".json" else list(read_table(path, is_header, encoding))
    if not rows:
        raise InputError(f"{path} has no rows of captions under a header.")
    caption_key = find_column(path, rows, "caption", caption_column)
    image_key = find_column(path, rows, "image", image_column, need_images)
    captions = []
    for line, cells, _ in rows:
        image, cell = cells.get(image_key) if image_key else None, cells.get(caption_key)
        for text in cell if isinstance(cell, list) else [cell]:
            if isinstance(text, dict | list | bytes):
                raise InputError(f"{path}, line {line}: a caption must be text, not {str(text)[:60]}.")
            captions.append(Caption(None if image is None else cell_text(image), cell_text(text)))
    return captions


def _flickr_caption(line: str, place: str) -> Caption:
    if not (match := _FLICKR_LINE.fullmatch(f"{line} ")):
        raise InputError(f"{place} is not like the first, with a name, #0, a tab and a caption.")
    return Caption(match[1], match[2].strip())


def _json_rows(path: Path, encoding: str) -> list[Row]:
    content: Any = read_json(path, encoding)
    if isinstance(content, dict) and "annotations" in content:  # COCO
        names = {row.cells.get("id"): row.cells.get("file_name") for row in object_rows(content.get("images"), path)}
        rows = object_rows(content["annotations"], path)
        for _, cells, _ in rows:
            cells["image"] = names.get(cells.get("image_id"), f"image_id {cells.get('image_id')}")
        return rows
    return object_rows(content, path)
