"""tuplet search"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tuplet.cli.options import (
    FILE,
    answers_option,
    check_output,
    labels_option,
    model_option,
    output_option,
    photo_options,
)
from tuplet.errors import InputError

if TYPE_CHECKING:
    from tuplet.photos.labelling import Match


def _terminal_rows(match: "Match") -> Iterator[tuple[str, str]]:
    yield f"{match['probability']:6.1%}", match["image"]


def _refuse_text_as_folder(photos: Sequence[str]) -> None:
    """Someone who types `tuplet search photos a dog` is shown the command that they meant."""
    missing = [path for path in photos if not os.path.lexists(path)]
    words = " ".join(missing)
    looks_like_path = re.search(r"[/\\]|\.\w{2,4}$", words)  # it has a folder or a suffix
    if words and not looks_like_path:
        folders = [path for path in photos if path not in missing] or ["PHOTOS"]
        command = shlex.join(["tuplet", "search", *folders, "--text", words])
        raise InputError(f"{words} does not exist. To search for those words, use --text:\n{command}")


@click.command(short_help="Find photos by a sentence, by another photo, or by role.")
@model_option
@click.option("--text", metavar="TEXT", multiple=True, help="A sentence, or a word to find in any role.")
@click.option("--like", type=FILE, metavar="PHOTO", multiple=True, help="Find photos that resemble this one.")
@click.option("--not", "without", metavar="WORD", multiple=True, help="Leave out photos that show this, as in person.")
@click.option("--actor", metavar="WORD", multiple=True, help="Who or what, as in dog.")
@click.option("--predicate", metavar="WORD", multiple=True, help="Doing what, as in running.")
@click.option("--locative", metavar="WORD", multiple=True, help="Where, as in beach.")
@labels_option("--where", "Any field of the model, as in patient=horse.")
@click.option("-k", type=click.IntRange(1), default=20, help="How many photos to list.")
@answers_option
@photo_options
@output_option
def search(
    photos: tuple[str, ...],
    model: Path | None,
    text: tuple[str, ...],
    like: tuple[Path, ...],
    without: tuple[str, ...],
    where: dict[str, list[str]],
    k: int,
    answers: Path | None,
    exclude: tuple[str, ...],
    device: str,
    exact: bool,
    cluster: str | None,
    output: Path | None,
    **roles: tuple[str, ...],
) -> None:
    """Rank photos by the chance that they show all that you ask. PHOTOS are files, or folders to search.

    A word may be inflected, and need not be one that the model learnt. It also finds its synonyms and its kinds.
    """
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos.annotator import Annotator

    check_output(output, [model, answers, *like, *photos])
    _refuse_text_as_folder(photos)
    for name, words in roles.items():  # --actor dog is short for --where actor=dog
        if words:
            where[name] = [*words, *where.get(name, [])]
    with Console() as console:
        annotator = Annotator(model, device=device, cluster=cluster, progress=console, exact=exact)
        matches = annotator.search(
            photos, k, text=text, like=like, without=without, where=where, exclude=exclude, answers=answers
        )
    emit(matches, matches.layout, output, console, ["probability", "image"], _terminal_rows)
