"""tuplet evaluate"""

import json
import sys
from pathlib import Path

import click

from tuplet.cli.options import FILE


@click.command(short_help="Score predictions against gold.")
@click.argument("predictions", type=FILE)
@click.argument("more_gold", nargs=-1, type=FILE, metavar="")
@click.option(
    "--gold",
    type=FILE,
    metavar="FILE...",
    multiple=True,
    required=True,
    help="JSON Lines: tuples, or scenarios with gold.",
)
def evaluate(predictions: Path, more_gold: tuple[Path, ...], gold: tuple[Path, ...]) -> None:
    """Score the results of annotate, extract, align or parse, in percent. A pipe gets one JSON object."""
    from tuplet.cli.output import print_table
    from tuplet.evaluation import files

    # A click option takes one value, so the files after the first of `--gold A B` arrive as arguments.
    scores = files.evaluate(predictions, [*gold, *more_gold])
    unit = next(iter(scores))
    if scores["unanswered"]:
        click.echo(
            f"{scores['unanswered']:,} of the {scores[unit]:,} gold {unit} have no prediction, and score 0.",
            err=True,
        )
    if not sys.stdout.isatty():
        click.echo(json.dumps(scores))
        return
    names = [name for name in ("precision", "recall", "hit@5", "f1", "top_k_accuracy", "accuracy") if name in scores]
    parts = {f"{scores[unit]:,} {unit}": scores} | {
        f"  {name}": part for name, part in scores.get("fields", {}).items()
    }
    print_table(
        ["", *names],
        [[title, *(f"{part[name]:.1f}" if name in part else "" for name in names)] for title, part in parts.items()],
    )
