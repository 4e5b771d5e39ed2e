"""tuplet align"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from tuplet.cli.options import (
    FILE,
    NEW_FILE,
    brief,
    check_model_output,
    check_output,
    cluster_option,
    encoding_option,
    output_option,
    refuse,
)
from tuplet.errors import InputError
from tuplet.results.files import format_of

if TYPE_CHECKING:
    from tuplet.records.results import Alignment

_LEARNING = ("train", "save", "method", "type_field", "ignore", "drop", "rule", "together", "negatives", "C")
_TERMINAL_COLUMNS = ("id", "text", "record", "probability", "")


def _terminal_rows(alignment: "Alignment") -> Iterator[tuple[object, ...]]:
    """A row for each link. Only the first repeats the line's id and text."""
    from tuplet.records.layouts import aligned_candidates

    line = alignment["id"], brief(alignment["text"])
    if not alignment["aligned"]:
        yield *line, "none", "", ""
    for candidate in aligned_candidates(alignment):
        yield *line, candidate["id"], f"{candidate['probability']:4.0%}", brief(candidate["record"])
        line = "", ""


@click.command(short_help="Say which records each line of text describes.")
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="SCENARIOS...|TEXTS")
@click.option(
    "--records", type=FILE, help="A table of records. With no --on or --time, each is a candidate for each text."
)
@click.option("--on", metavar="COL[=COL]", multiple=True, help="A key column of both tables.")
@click.option("--time", metavar="COL[=COL]", help="The time column of both tables, or two, as in Date+Time.")
@click.option("--start", metavar="COL", help="If each record covers a span of time, the column where it starts.")
@click.option(
    "--before", metavar="SPAN", default="5", help="How long before a text a record may be. Timestamps need a unit: 2h."
)
@click.option("--after", metavar="SPAN", default="0", help="How long after a text a record may be.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date such as 03/04/2025.")
@click.option("--timezone", metavar="ZONE", help="The zone of timestamps that name none, as in Europe/Paris.")
@click.option(
    "--time-format", metavar="FORM", multiple=True, help="The format of unusual times, as in '%d.%m.%y %H%M'."
)
@click.option("--text", metavar="COL", help="The column with the texts.")
@click.option("--id", metavar="COL", help="The column that names a text. By default, its position.")
@encoding_option
@click.option("--record-id", metavar="COL", help="The field that names a record. By default, its position.")
@click.option("--type", "type_field", metavar="COL", help="The field with a record's type. By default it is found.")
@click.option("--ignore", metavar="COL", multiple=True, help="A field of the records to leave out of the matching.")
@click.option("--drop", metavar="FIELD=VALUE", multiple=True, help="Never link a record that has this value.")
@click.option("--at-most", type=click.IntRange(1), metavar="N", help="Link each line to N records at most.")
@click.option("--at-least", type=click.IntRange(0), metavar="N", help="Link each line to N records at least.")
@click.option("--one-to-one", is_flag=True, help="Link a line to one record at most, and a record to one line.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="The probability that a link needs. By default it is estimated.",
)
@click.option("--train", type=FILE, multiple=True, help="Scenarios to learn from. By default, those being aligned.")
@click.option("--known", type=FILE, help="Links that you have confirmed, or lines that you have settled.")
@click.option("-m", "--model", type=FILE, help="Use a saved model instead of learning.")
@click.option("--save", type=NEW_FILE, help="Save the model, for -m and for parse.")
@click.option(
    "--method",
    type=click.Choice(["mixture", "arank", "likelihood"]),
    default="mixture",
    help="mixture uses spelling and learnt words. arank and likelihood are rankers, after the second paper.",
)
@click.option(
    "--rule",
    type=click.Choice(["full", "candidates"]),
    default="full",
    help="For a ranker: full may link nothing, and candidates always links the best.",
)
@click.option(
    "--together",
    metavar="TYPE",
    multiple=True,
    help="For a ranker: a type of record that is linked together with the others named.",
)
@click.option(
    "--negatives",
    type=click.FloatRange(0, min_open=True),
    help="For a ranker: random records to draw for each candidate.  [default: 4]",
)
@click.option(
    "-C",
    "C",
    type=click.FloatRange(0, min_open=True),
    help="For a ranker: the weight of the loss. By default it is chosen on held-out lines.",
)
@cluster_option
@output_option
def align(files: tuple[Path, ...], records: Path | None, output: Path | None, **options: Any) -> None:
    """Link each line of text to the records that it describes, or to none, with no labelled example.

    SCENARIOS are JSON Lines of {"id", "text", "records"}. Or give a table of TEXTS, and --records.
    """
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.records.layouts import alignment_layout, spooled_for_table
    from tuplet.records.task import Task

    _check_files(files, records, output, options)
    given = given_options(options)
    known = given.pop("known", None)
    save = given.pop("save", None)
    texts = files[0] if records else files
    is_page = output is not None and output.suffix.lower() == ".html"

    console = Console()
    task = Task(texts, records, progress=console, **given)
    alignments = task.stream(known, explain=is_page, save=save)
    if output and format_of(output).is_table:
        alignments, layout = spooled_for_table(alignments)
    else:
        layout = alignment_layout()
    emit(alignments, layout, output, console, _TERMINAL_COLUMNS, _terminal_rows)


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as `tuplet.align` takes them."""
    context = click.get_current_context()
    given = {name: options[name] for name in options if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    if "drop" in given:
        given["drop"] = _read_drops(given["drop"])
    return given


def _check_files(files: tuple[Path, ...], records: Path | None, output: Path | None, options: dict[str, Any]) -> None:
    """Refuse outputs that would overwrite an input or each other, before any work is done."""
    save = options["save"]
    inputs = [*files, *options["train"], records, options["known"], options["model"]]
    check_output(output, inputs)
    check_model_output(save, inputs)
    if save and output and save.resolve() == output.resolve():
        raise InputError("--save and -o need different files.")
    check_inputs(files, records, options)


def check_inputs(files: tuple[Path, ...], records: Path | None, options: dict[str, Any]) -> None:
    """Refuse inputs and options that do not go together."""
    from tuplet.io.table_files import JSON_SUFFIXES, TABLE_SUFFIXES, table_suffix
    from tuplet.records.task import JOINING

    if options["model"]:
        refuse(_LEARNING, "is for learning, and -m uses a model as it was saved.")
    if records and len(files) > 1:
        raise InputError("With --records, give one table of texts.")
    if not records:
        refuse(JOINING, "is for joining two tables, and needs --records.")
        if table_suffix(files[0]) in set(TABLE_SUFFIXES) - {*JSON_SUFFIXES, ".txt"}:
            raise InputError(f"{files[0]} is a table of texts. Name the table of records with --records.")


def _read_drops(arguments: tuple[str, ...]) -> dict[str, str]:
    """{field: value}, from the arguments of --drop."""
    drops = {}
    for argument in arguments:
        field, _, value = argument.partition("=")
        if not value or field in drops:
            raise InputError("--drop takes FIELD=VALUE, once for each field.")
        drops[field] = value
    return drops
