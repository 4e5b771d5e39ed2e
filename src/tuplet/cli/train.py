"""tuplet train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tuplet.cli.options import FILE, NEW_FILE, caption_file_options, check_model_output, labels_option, photo_options
from tuplet.photos.training.label_kinds import COMBO, DEFAULT_KIND, kind_choices
from tuplet.text.counting import counted

if TYPE_CHECKING:
    from tuplet.photos.training.held_out import HeldOut


def _kinds_by_field(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Each [FIELD=]KIND, as `Annotator.fit` takes them: a kind with no field is under ""."""
    kinds = {}
    for setting in given:
        field, _, kind = setting.rpartition("=")
        kinds[field] = kind
    return kinds


@click.command(short_help="Learn a model from captioned photos.")
@click.option("--captions", type=FILE, help="A file of photo names and captions. By default, those in and beside them.")
@click.option("--tuples", type=FILE, multiple=True, help="A table of photo names and labels, a column for each field.")
@caption_file_options
@click.option(
    "--fields",
    metavar="A,B,...",
    help="Fields to learn: predicate, actor, patient, locative, or columns of --tuples.  "
    "[default: all but a caption's patient]",
)
@click.option("--vocabulary", type=FILE, help="A table of field, word and label, which allows and merges words.")
@labels_option("--drop", "A word that must not be a label.")
@click.option(
    "--max-labels", type=click.IntRange(1), default=400, help="The most new labels that captions may add to a field."
)
@click.option(
    "--from",
    "start",
    metavar="MODEL",
    default="auto",
    help="The model to start from: a file, or none to start afresh. auto is the built-in one, if it fits.",
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="A CLIP-family model: hub name or folder.  [default: that of --from, or google/siglip2-base-patch16-224]",
)
@click.option(
    "--label-vectors",
    metavar="[FIELD=]KIND",
    multiple=True,
    callback=_kinds_by_field,
    help=f"{kind_choices()} for each field's best.  [default: {DEFAULT_KIND}]",
)
@click.option("--word-vectors", type=FILE, help="A word2vec file, for scwr.")
@click.option("--prior/--no-prior", default=True, help="Start a new model from the encoder's zero-shot scores.")
@click.option(
    "--penalty",
    type=click.Choice(["ridge", "nuclear"]),
    help="The penalty of a new model. Its strength is chosen on held-out photos.  [default: ridge]",
)
@click.option("--extractor", type=FILE, help="A saved caption extractor. By default, the built-in one.")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="The seed that picks the held-out photos.",
)
@photo_options
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The model file to write.")
def train(
    photos: tuple[str, ...],
    fields: str | None,
    label_vectors: dict[str, str],
    extractor: Path | None,
    device: str,
    exact: bool,
    cluster: str | None,
    output: Path,
    **fit_arguments: Any,
) -> None:
    """Learn to label any photo in the words of your own captions. PHOTOS are files, or folders to search."""
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.cli.console import Console
    from tuplet.photos.annotator import Annotator

    tables = [fit_arguments[name] for name in ("captions", "vocabulary", "word_vectors")]
    check_model_output(output, [*tables, *fit_arguments["tuples"], extractor, *photos])
    with Console() as console:
        annotator = Annotator(device=device, cluster=cluster, progress=console, exact=exact)
        annotator.fit(
            photos,
            fields=fields.split(",") if fields else None,
            label_vectors=label_vectors,
            extractor=TupleExtractor(extractor, cluster=cluster, progress=console) if extractor else None,
            **fit_arguments,
        )
        annotator.save(output)
        if COMBO in map(str.lower, label_vectors.values()):
            chosen = [f"{name}={kind}" for name, kind in annotator.model.training["label_vectors"].items()]
            console.note(f"Label vectors: {', '.join(chosen)}.")
        console.note(_held_out_summary(annotator.held_out))
        console.note(f"Wrote {output}. Use it with: tuplet annotate PHOTOS -m {output}")
    console.exit_if_skipped()


def _held_out_summary(held_out: "HeldOut") -> str:
    from tuplet.evaluation.scores import score_held_out

    if not held_out:
        return "There are too few different photos to hold some out, so there is no held-out score."
    scores = score_held_out(held_out)
    return (
        f"On {counted(len(held_out), 'held-out photo')}, against their own tuples: "
        f"precision {scores['precision']:.1f}, recall {scores['recall']:.1f}, hit@5 {scores['hit@5']:.1f}."
    )
