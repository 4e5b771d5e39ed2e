"""tuplet evaluate"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tuplet.cli.options import FILE

if TYPE_CHECKING:
    from tuplet.evaluation.measures import Scores

_MEASURES = ("precision", "recall", "hit@5", "f1", "top_k_accuracy", "accuracy")  # in the order of the table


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
    from tuplet.evaluation import files

    # A click option takes one value, so the files after the first of `--gold A B` arrive as arguments.
    scores = files.evaluate(predictions, [*gold, *more_gold])
    unit = next(iter(scores))  # "photos", "captions" or "lines"
    unanswered = scores["unanswered"]
    if unanswered:
        click.echo(f"{unanswered:,} of the {scores[unit]:,} gold {unit} have no prediction, and score 0.", err=True)
    if sys.stdout.isatty():
        _print_scores(scores, unit)
    else:
        click.echo(json.dumps(scores))


def _print_scores(scores: "Scores", unit: str) -> None:
    """A table with a row for the whole, and for photos a row for each field."""
    from tuplet.cli.output import print_table

    measures = [measure for measure in _MEASURES if measure in scores]
    rows = [[f"{scores[unit]:,} {unit}", *_cells(scores, measures)]]
    for field, field_scores in scores.get("fields", {}).items():
        rows.append([f"  {field}", *_cells(field_scores, measures)])
    print_table(["", *measures], rows)


def _cells(scores: "Scores", measures: list[str]) -> list[str]:
    return [f"{scores[measure]:.1f}" if measure in scores else "" for measure in measures]
