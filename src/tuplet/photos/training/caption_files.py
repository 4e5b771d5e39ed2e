"""Read captions from a file: a table, COCO's JSON, Flickr's lines, or plain lines."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.io.grids import Row
from tuplet.io.table_files import find_header, object_rows, open_text, read_json, read_table, table_suffix

# The usual names of the two columns, in order of preference.
IMAGE_COLUMNS = "image file_name filename file path photo image_name image_path sourcefile".split()
CAPTION_COLUMNS = "caption captions description text caption_abstract imagedescription".split()
_USUAL_COLUMNS = {"image": IMAGE_COLUMNS, "caption": CAPTION_COLUMNS}

FOLDER_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # as in Hugging Face's image folders
_FLICKR_LINE = re.compile(r"([^\t]+?\.\w+)#\d+\s+(.*)", re.DOTALL)  # a.jpg#0, a tab, and the caption


class NoColumnError(InputError):
    """A table lacks the column of photos or of captions."""


class Caption(NamedTuple):
    image: str | None
    text: str


def read_captions(
    path: str | os.PathLike[str],
    *,
    image_column: str | None = None,
    caption_column: str | None = None,
    encoding: str = "utf-8-sig",
    need_images: bool = True,
) -> list[Caption]:
    """The captions in a file. A cell may hold a list of captions, and a blank one gives an empty caption.

    Without `need_images`, a table need not name photos, and a text file with no header has one caption a line.
    """
    path = Path(path)
    suffix = table_suffix(path)
    caption_keys = _wanted_keys("caption", caption_column)

    def is_header(keys: Sequence[str]) -> bool:
        return any(key in keys for key in caption_keys)

    if suffix in (".txt", ".token"):
        lines = _filled_lines(path, encoding)
        if lines and _FLICKR_LINE.fullmatch(lines[0][1]):
            return [_flickr_caption(line, f"{path}, line {number}") for number, line in lines]
        is_table = need_images or caption_column or find_header(path, is_header, encoding)[0]
        if not is_table:
            return [Caption(None, line) for _, line in lines]

    rows = _json_rows(path, encoding) if suffix == ".json" else list(read_table(path, is_header, encoding))
    if not rows:
        raise InputError(f"{path} has no rows of captions under a header.")
    caption_key = find_column(path, rows, "caption", caption_column)
    image_key = find_column(path, rows, "image", image_column, need_images)
    captions = []
    for row in rows:
        image = row.cells.get(image_key) if image_key else None
        captions += captions_in(image, row.cells.get(caption_key), f"{path}, line {row.line}")
    return captions


def captions_in(image: object, cell: object, place: str) -> list[Caption]:
    """The captions in one photo's cell, which holds one or a list of them. An error starts with `place`."""
    name = None if image is None else cell_text(image)
    captions = []
    for text in cell if isinstance(cell, list) else [cell]:
        if isinstance(text, dict | list | bytes):
            raise InputError(f"{place}: a caption must be text, not {str(text)[:60]}.")
        captions.append(Caption(name, cell_text(text)))
    return captions


def find_column(table: Path | str, rows: Sequence[Row], role: str, given: str | None, needed: bool = True) -> str:
    """The key of the column whose `role` is "image" or "caption": the `given` one, or else a usual one.

    It is "" if there is none, and none is needed or given. An error calls the rows `table`.
    """
    keys = list(dict.fromkeys(key for row in rows for key in row.cells if key))
    for key in _wanted_keys(role, given):
        if key in keys:
            return key
    if not (needed or given):
        return ""
    raise NoColumnError(
        f"{table} has no {given or role} column (found: {', '.join(keys)}).\n"
        f"Name it with --{role}-column {_likeliest_column(keys, rows[0], role)}."
    )


def _wanted_keys(role: str, given: str | None) -> list[str]:
    return [column_key(given)] if given else _USUAL_COLUMNS[role]


def _likeliest_column(keys: Sequence[str], row: Row, role: str) -> str:
    """A column for an error to suggest: photos' names tend to come first, and captions to be longest."""
    unusual = [key for key in keys if key not in IMAGE_COLUMNS + CAPTION_COLUMNS]
    if not unusual:
        return "NAME"
    if role == "image":
        return unusual[0]
    return max(unusual, key=lambda key: len(str(row.cells.get(key))))


def _filled_lines(path: Path, encoding: str) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    with open_text(path, encoding) as file:
        return [(number, line.strip()) for number, line in enumerate(file, start=1) if not line.isspace()]


def _flickr_caption(line: str, place: str) -> Caption:
    match = _FLICKR_LINE.fullmatch(f"{line} ")  # the space lets an empty caption match
    if not match:
        raise InputError(f"{place} is not like the first, with a name, #0, a tab and a caption.")
    return Caption(match[1], match[2].strip())


def _json_rows(path: Path, encoding: str) -> list[Row]:
    """The rows of a list of objects, or COCO's annotations, each with its photo's name."""
    content = read_json(path, encoding)
    if not (isinstance(content, dict) and "annotations" in content):
        return object_rows(content, path)
    images = object_rows(content.get("images"), path)
    names = {image.cells.get("id"): image.cells.get("file_name") for image in images}
    rows = object_rows(content["annotations"], path)
    for row in rows:
        image_id = row.cells.get("image_id")
        row.cells["image"] = names.get(image_id, f"image_id {image_id}")
    return rows
