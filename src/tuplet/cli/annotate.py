"""tuplet annotate"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tuplet.cli.options import SKIPPED, check_output, device_option, model_option, output_option, pairs

_LABELS = {"predicate": "string", "actor": "string", "locative": "string"}


def _rows(result: Any) -> Iterator[tuple[Any, ...]]:
    for rank, scored in enumerate(result["tuples"], start=1):
        yield result["image"], rank, *scored["labels"].values(), scored["probability"], result["uncertain"]


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    for image, rank, *labels, probability, uncertain in _rows(result):
        first = rank == 1
        yield image * first, *labels, f"{probability:6.1%}" + "  uncertain" * (first and uncertain)


@click.command(short_help="Label photos with predicate, actor and locative.")
@click.argument("photos", nargs=-1, required=True)
@model_option
@click.option("-k", type=click.IntRange(1), default=5, help="Tuples per photo.")
@click.option("--given", metavar="FIELD=LABEL", multiple=True, help="Fix a field, as in locative=beach.")
@click.option("--limit", type=click.IntRange(1), help="Stop after this many photos.")
@device_option
@output_option
def annotate(
    photos: tuple[str, ...],
    model: Path | None,
    k: int,
    given: tuple[str, ...],
    limit: int | None,
    device: str,
    output: Path | None,
) -> None:
    """Give the most probable tuples of each photo. PHOTOS are files, or folders to search."""
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.io.photo_files import find_photos
    from tuplet.io.results import SUFFIXES, Layout
    from tuplet.photos.annotator import Annotator

    check_output(output, [model, *map(Path, photos)], SUFFIXES)
    fixed = pairs(given, "--given", "FIELD=LABEL")
    console = Console()
    results = Annotator(model, device=device, progress=console).stream(
        find_photos(photos)[:limit] if limit else photos, k, given=fixed
    )
    layout = Layout(
        {"image": "string", "rank": "int32", **_LABELS, "probability": "float64", "uncertain": "bool"}, _rows
    )
    emit(
        results,
        layout,
        output,
        console,
        Layout({"image": "string", **_LABELS, "probability": "string"}, _shown),
    )
    if console.skipped:
        raise SystemExit(SKIPPED)
