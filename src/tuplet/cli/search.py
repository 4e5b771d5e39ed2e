"""tuplet search"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tuplet.cli.options import check_output, labels_option, model_option, output_option, photo_options


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    yield f"{result['probability']:6.1%}", result["image"]


@click.command(short_help="Find photos by who does what, and where.")
@model_option
@click.option("--actor", metavar="WORD", multiple=True, help="Who or what, as in dog.")
@click.option("--predicate", metavar="WORD", multiple=True, help="Doing what, as in running.")
@click.option("--locative", metavar="WORD", multiple=True, help="Where, as in beach.")
@labels_option("--where", "Any field of the model, as in patient=horse.")
@click.option("-k", type=click.IntRange(1), default=20, help="How many photos.")
@photo_options
@output_option
def search(
    photos: tuple[str, ...],
    model: Path | None,
    where: dict[str, list[str]],
    k: int,
    exclude: tuple[str, ...],
    device: str,
    cluster: str | None,
    output: Path | None,
    **roles: tuple[str, ...],
) -> None:
    """Rank photos by the chance that they show all that you ask. PHOTOS are files, or folders to search.

    A word may be inflected, and need not be one that the model learnt.
    """
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos import layouts
    from tuplet.photos.annotator import Annotator

    check_output(output, [model, *photos])
    query = where | {name: [*words, *where.get(name, [])] for name, words in roles.items() if words}
    with Console() as console:
        annotator = Annotator(model, device=device, cluster=cluster, progress=console)
        matches = annotator.search(photos, k, where=query, exclude=exclude)
    emit(matches, layouts.MATCHES, output, console, ["probability", "image"], _shown)
