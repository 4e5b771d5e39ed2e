"""tuplet train"""

from pathlib import Path
from typing import Any

import click

from tuplet.cli.options import FILE, NEW_FILE, SKIPPED, caption_file_options, check_output, device_option


@click.command(short_help="Learn a model from captioned photos.")
@click.argument("photos", nargs=-1, required=True)
@click.option(
    "--captions",
    type=FILE,
    required=True,
    help="A CSV, TSV, JSON Lines or Parquet table of photo names and captions.",
)
@caption_file_options
@click.option(
    "--encoder",
    metavar="NAME",
    default="google/siglip2-base-patch16-224",
    help="A CLIP-family model: hub name or folder.",
)
@click.option(
    "--label-vectors",
    metavar="[FIELD=]KIND",
    multiple=True,
    help="ind, ser, scwr, text, several joined by +, or combo for each field's best.  [default: ind+text]",
)
@click.option("--word-vectors", type=FILE, help="A word2vec file, for scwr.")
@click.option("--prior/--no-prior", default=True, help="Start from the encoder's zero-shot scores.")
@click.option(
    "--penalty",
    type=click.Choice(["ridge", "nuclear"]),
    default="ridge",
    help="Its strength is chosen on held-out photos.",
)
@click.option("--max-labels", type=click.IntRange(1), default=400, help="Labels per field.")
@click.option("--extractor", type=FILE, help="A saved caption extractor. By default, the built-in one.")
@click.option("--seed", "random_state", type=click.IntRange(0, 2**32 - 1), default=0, help="Picks the held-out photos.")
@device_option
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The model file to write.")
def train(
    photos: tuple[str, ...],
    captions: Path,
    image_column: str | None,
    caption_column: str | None,
    encoding: str,
    label_vectors: tuple[str, ...],
    extractor: Path | None,
    device: str,
    output: Path,
    **settings: Any,
) -> None:
    """Learn to label any photo in the words of your own captions. PHOTOS are files, or folders to search."""
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.cli.console import Console
    from tuplet.evaluation.scores import score_held_out
    from tuplet.io.captions import read_captions
    from tuplet.io.photo_files import find_photos
    from tuplet.photos.annotator import Annotator
    from tuplet.photos.fields import FIELDS

    found = find_photos(photos)
    check_output(output, [captions, extractor, settings["word_vectors"], *map(Path, found)])
    rows = read_captions(captions, image_column=image_column, caption_column=caption_column, encoding=encoding)
    # A kind for all fields applies first, so that one for a single field overrides it.
    pairs = sorted((setting.rpartition("=")[::2] for setting in label_vectors), key=lambda pair: bool(pair[0]))
    kinds = {name: kind for field, kind in pairs for name in ([field] if field else FIELDS)}
    with Console() as console:
        annotator = Annotator(device=device, progress=console)
        annotator.fit(
            found,
            rows,
            label_vectors=kinds,
            extractor=TupleExtractor(extractor, progress=console) if extractor else None,
            **settings,
        )
        annotator.save(output)
        if any(kind.lower() == "combo" for kind in kinds.values()):
            chosen = annotator.model.training["label_vectors"]
            console.note(f"Label vectors: {', '.join(f'{name}={kind}' for name, kind in chosen.items())}.")
        if annotator.held_out:
            scores = score_held_out(annotator.held_out)
            console.note(
                f"On {scores['photos']:,} held-out photos, against their own captions: "
                f"precision {scores['precision']:.1f}, recall {scores['recall']:.1f}, hit@5 {scores['hit@5']:.1f}."
            )
        else:
            console.note("There are too few different captions to hold some out, so there is no held-out score.")
        console.note(f"Wrote {output}. Use it with: tuplet annotate PHOTOS -m {output}")
    if console.skipped:
        raise SystemExit(SKIPPED)
