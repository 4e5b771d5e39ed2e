"""tuplet annotate"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tuplet.cli.options import (
    FILE,
    answers_option,
    check_output,
    dry_run_option,
    encoding_option,
    labels_option,
    model_option,
    output_option,
    photo_options,
    refuse,
)
from tuplet.errors import require_extra

if TYPE_CHECKING:
    from tuplet.photos.labelling import Annotation


def _terminal_rows(result: "Annotation") -> Iterator[tuple[str | None, ...]]:
    """A row for each tuple. Only the first has the photo's name, and says if it is uncertain."""
    name = result["image"]
    remark = "  uncertain" if result["uncertain"] else ""
    for scored in result["tuples"]:
        yield name, *scored["labels"].values(), f"{scored['probability']:6.1%}{remark}"
        name = remark = ""


@click.command(short_help="Label photos with predicate, actor and locative.")
@model_option
@click.option("-k", type=click.IntRange(1), default=5, help="Tuples per photo, at the most.")
@click.option("--complete", is_flag=True, help="Give k tuples with a label in every field, however unlikely.")
@labels_option("--given", "Fix a field, as in locative=beach.")
@labels_option("--add", "Add a label with no retraining, as in actor=alpaca.")
@labels_option("--drop", "Never give this label.")
@click.option("--vocabulary", type=FILE, help="A table of field, word and label, which allows and merges words.")
@answers_option
@encoding_option
@click.option("--limit", type=click.IntRange(1), help="Stop after this many photos.")
@click.option("--xmp", is_flag=True, help="Write the likely labels to XMP sidecars. Photos are never changed.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.5, help="The chance that a keyword needs.")
@click.option("--adobe-names", is_flag=True, help="Name a new sidecar NAME.xmp, not NAME.EXT.xmp.")
@dry_run_option
@photo_options
@output_option
def annotate(
    photos: tuple[str, ...],
    model: Path | None,
    k: int,
    complete: bool,
    given: dict[str, list[str]],
    add: dict[str, list[str]],
    drop: dict[str, list[str]],
    vocabulary: Path | None,
    answers: Path | None,
    encoding: str,
    limit: int | None,
    xmp: bool,
    threshold: float,
    adobe_names: bool,
    dry_run: bool,
    exclude: tuple[str, ...],
    device: str,
    exact: bool,
    cluster: str | None,
    output: Path | None,
) -> None:
    """Say what each photo shows, in tuples that are likely true. PHOTOS are files, or folders to search."""
    require_extra("photos")
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos import layouts
    from tuplet.photos.annotator import Annotator

    check_output(output, [model, vocabulary, answers, *photos])
    if not xmp:
        refuse(["threshold", "adobe_names", "dry_run"], "is for sidecars, and needs --xmp.")

    with Console() as console:
        annotator = Annotator(model, device=device, cluster=cluster, progress=console, exact=exact)
        annotator.add(add)
        if vocabulary:
            annotator.use_vocabulary(vocabulary, encoding)
        annotator.drop(drop)

    # Nothing runs until `emit` draws the results, one photo at a time.
    results = annotator.stream(photos, k, given=given, exclude=exclude, limit=limit, complete=complete, answers=answers)
    if xmp:
        from tuplet.cli.tagging import tagged
        from tuplet.photos.sidecars import Sidecars

        sidecars = Sidecars(threshold, adobe_names, dry_run, progress=console, encoding=encoding)
        results = tagged(results, sidecars, console)
    fields = annotator.model.fields
    emit(results, layouts.annotations(fields), output, console, ["image", *fields, "probability"], _terminal_rows)
