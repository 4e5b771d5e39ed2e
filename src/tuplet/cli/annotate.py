"""tuplet annotate"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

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


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    for rank, scored in enumerate(result["tuples"]):
        chance = f"{scored['probability']:6.1%}" + "  uncertain" * (result["uncertain"] and not rank)
        yield "" if rank else result["image"], *scored["labels"].values(), chance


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
def annotate(photos: tuple[str, ...], model: Path | None, output: Path | None, **options: Any) -> None:
    """Say what each photo shows, in tuples that are likely true. PHOTOS are files, or folders to search."""
    require_extra("photos")
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.photos import layouts
    from tuplet.photos.annotator import Annotator

    check_output(output, [model, options["vocabulary"], options["answers"], *photos])
    tagging = {name: options[name] for name in ("threshold", "adobe_names", "dry_run")}
    if not options["xmp"]:
        refuse(list(tagging), "is for sidecars, and needs --xmp.")
    with Console() as console:
        annotator = Annotator(
            model, device=options["device"], cluster=options["cluster"], progress=console, exact=options["exact"]
        )
        annotator.add(options["add"])
        if options["vocabulary"]:
            annotator.use_vocabulary(options["vocabulary"], options["encoding"])
        annotator.drop(options["drop"])
    results = annotator.stream(
        photos, **{name: options[name] for name in ("k", "given", "exclude", "limit", "complete", "answers")}
    )
    if options["xmp"]:
        from tuplet.cli.tagging import tagged
        from tuplet.photos.sidecars import Sidecars

        sidecars = Sidecars(**tagging, progress=console, encoding=options["encoding"])
        results = tagged(results, sidecars, console)
    fields = annotator.model.fields
    emit(results, layouts.annotations(fields), output, console, ["image", *fields, "probability"], _shown)
