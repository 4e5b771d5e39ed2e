"""Read a file of captions."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tuplet.errors import InputError
from tuplet.io.tables import Row, column_key, find_header, open_text, read_table

# In order of preference.
_COLUMNS = {
    "image": (
        "image",
        "file_name",
        "filename",
        "file",
        "path",
        "photo",
        "image_name",
        "image_path",
        "sourcefile",
    ),
    "caption": ("caption", "captions", "description", "text", "caption_abstract", "imagedescription"),
}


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
    """The captions of a table, or, if no images are needed, the lines of a .txt file with no header.

    A cell may hold a list of captions. An empty one gives an empty caption.
    """
    path = Path(path)
    given = {"image": image_column, "caption": caption_column}
    names = {role: (column_key(name),) if name else _COLUMNS[role] for role, name in given.items()}

    def is_header(keys: Sequence[str]) -> bool:
        return any(name in keys for name in names["caption"])

    def column(rows: list[Row], role: str) -> str:
        keys = [key for key in dict.fromkeys(key for row in rows for key in row.cells) if key]
        found = next((name for name in names[role] if name in keys), "")
        if not found and (role == "caption" or need_images or given[role]):
            others = [key for key in keys if not any(key in known for known in _COLUMNS.values())] or ["NAME"]
            example = others[0] if role == "image" else max(others, key=lambda key: len(str(rows[0].cells.get(key))))
            raise InputError(
                f"{path} has no {given[role] or role} column (found: {', '.join(keys)}).\n"
                f"Name it with --{role}-column {example}."
            )
        return found

    if path.suffix.lower() == ".txt" and not (
        need_images or caption_column or find_header(path, is_header, encoding)[0]
    ):
        with open_text(path, encoding) as file:
            return [Caption(None, line.strip()) for line in file if line.strip()]
    if not (rows := list(read_table(path, is_header, encoding))):
        raise InputError(f"{path} has no rows of captions under a header.")
    caption_key, image_key = column(rows, "caption"), column(rows, "image")
    captions = []
    for line, cells, _ in rows:
        image, cell = cells.get(image_key) if image_key else None, cells.get(caption_key)
        for text in cell if isinstance(cell, list) else ["" if cell is None else cell]:
            if not isinstance(text, str):
                raise InputError(f"{path}, line {line}: a caption must be text, not {text!r}.")
            captions.append(Caption(None if image is None else str(image).strip(), text.strip()))
    return captions
