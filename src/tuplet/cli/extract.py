"""tuplet extract"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import click

from tuplet.cli.options import (
    FILE,
    brief,
    caption_file_options,
    check_output,
    cluster_option,
    model_option,
    output_option,
)

if TYPE_CHECKING:
    from tuplet.captions.decoding import CaptionTuple

_FIELDS = ("predicate", "actor", "patient", "locative")
_FILE_COLUMNS = dict.fromkeys(["image", "caption", *_FIELDS], "string") | {"probability": "float64"}
_TERMINAL_COLUMNS = ("caption", *_FIELDS)

_Row: TypeAlias = tuple[str | float | None, ...]


class _Result(TypedDict):
    image: str | None
    caption: str
    tuples: list["CaptionTuple"]


def _file_rows(result: _Result) -> Iterator[_Row]:
    """A row for each tuple. A caption that has none still gets a row."""
    for extracted in result["tuples"]:
        roles = extracted["actor"], extracted["patient"], extracted["locative"]
        nouns = [", ".join(words) or None for words in roles]
        yield result["image"], result["caption"], extracted["predicate"], *nouns, extracted["probability"]
    if not result["tuples"]:
        yield result["image"], result["caption"], None, None, None, None, None


def _terminal_rows(result: _Result) -> Iterator[_Row]:
    """The same rows with only their labels, and the caption on the first."""
    caption = brief(result["caption"])
    for _image, _caption, *labels, _probability in _file_rows(result):
        yield caption, *labels
        caption = ""


@click.command(short_help="Read tuples from captions.")
@click.argument("captions", type=FILE)
@model_option
@caption_file_options
@cluster_option
@output_option
def extract(
    captions: Path,
    model: Path | None,
    image_column: str | None,
    caption_column: str | None,
    encoding: str,
    cluster: str | None,
    output: Path | None,
) -> None:
    """Give the predicate, actor, patient and locative of each English caption.

    CAPTIONS is a caption file, as for train, or a .txt file with one caption a line.
    """
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos.training.caption_files import read_captions
    from tuplet.results.layout import Layout

    check_output(output, [captions, model])
    rows = read_captions(
        captions, image_column=image_column, caption_column=caption_column, encoding=encoding, need_images=False
    )
    console = Console()
    extracted = TupleExtractor(model, cluster=cluster, progress=console).stream([row.text for row in rows])
    results = (
        _Result(image=row.image, caption=row.text, tuples=tuples) for row, tuples in zip(rows, extracted, strict=True)
    )
    emit(results, Layout(_FILE_COLUMNS, _file_rows), output, console, _TERMINAL_COLUMNS, _terminal_rows)
