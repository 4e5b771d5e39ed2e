"""tuplet extract"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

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

_ROLES = ("actor", "patient", "locative")


def _rows(result: Any) -> Iterator[tuple[Any, ...]]:
    for written in result["tuples"] or [{}]:
        roles = (", ".join(written.get(role, [])) or None for role in _ROLES)
        yield result["image"], result["caption"], written.get("predicate"), *roles, written.get("probability")


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    for number, (_, caption, *labels, _) in enumerate(_rows(result)):
        yield "" if number else brief(caption), *labels


@click.command(short_help="Read tuples from captions.")
@click.argument("captions", type=FILE)
@model_option
@caption_file_options
@cluster_option
@output_option
def extract(captions: Path, model: Path | None, cluster: str | None, output: Path | None, **reading: Any) -> None:
    """Give the predicate, actor, patient and locative of each English caption.

    CAPTIONS is a caption file, as for train, or a .txt file with one caption a line.
    """
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos.training.captions import read_captions
    from tuplet.results.layout import Layout

    check_output(output, [captions, model])
    rows = read_captions(captions, need_images=False, **reading)
    console = Console()
    extracted = TupleExtractor(model, cluster=cluster, progress=console).stream([row.text for row in rows])
    results = (
        {"image": row.image, "caption": row.text, "tuples": tuples} for row, tuples in zip(rows, extracted, strict=True)
    )
    shown = ["caption", "predicate", *_ROLES]
    layout = Layout(dict.fromkeys(["image", *shown], "string") | {"probability": "float64"}, _rows)
    emit(results, layout, output, console, shown, _shown)
