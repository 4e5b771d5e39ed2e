"""tuplet align"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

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

_JOINING = ("text", "id", "on", "time", "start", "before", "after", "date_order", "timezone", "time_format", "encoding")
_LEARNING = ("train", "save", "method", "type_field", "ignore", "drop", "rule", "together", "negatives", "C")


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    from tuplet.records.layouts import links

    rows = [(c["id"], f"{c['probability']:4.0%}", brief(c["record"])) for c in links(result)] or [("none", "", "")]
    for number, row in enumerate(rows):
        yield *(("", "") if number else (result["id"], brief(result["text"]))), *row


@click.command(short_help="Say which records each line of text describes.")
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="SCENARIOS...|TEXTS")
@click.option("--records", type=FILE, help="A table of records, to join with the table TEXTS.")
@click.option("--on", metavar="COL[=COL]", multiple=True, help="A key column of both tables.")
@click.option("--time", metavar="COL[=COL]", help="The time column of both tables, or two, as in Date+Time.")
@click.option("--start", metavar="COL", help="Where records are spans, the column where they start.")
@click.option(
    "--before", metavar="SPAN", default="5", help="How long before a text a record may be. Timestamps need a unit: 2h."
)
@click.option("--after", metavar="SPAN", default="0", help="How long after.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 03/04/2025.")
@click.option("--timezone", metavar="ZONE", help="That of timestamps with none, as in Europe/Paris.")
@click.option("--time-format", metavar="FORM", multiple=True, help="That of odd times, as in '%d.%m.%y %H%M'.")
@click.option("--text", metavar="COL", help="The column with the texts.")
@click.option("--id", metavar="COL", help="The column that names a text. By default, its position.")
@encoding_option
@click.option("--record-id", metavar="COL", help="The field that names a record. By default, its position.")
@click.option("--type", "type_field", metavar="COL", default="type", help="The field with a record's type.")
@click.option("--ignore", metavar="COL", multiple=True, help="A field of the records not to use.")
@click.option("--drop", metavar="FIELD=VALUE", multiple=True, help="Records with this value are no candidates.")
@click.option("--train", type=FILE, multiple=True, help="Scenarios to learn from. By default, those being aligned.")
@click.option("--known", type=FILE, help="Links that you have confirmed, in the format of the output.")
@click.option("-m", "--model", type=FILE, help="Use a saved model instead of learning.")
@click.option("--save", type=NEW_FILE, help="Save the model, for -m and for parse.")
@click.option(
    "--method",
    type=click.Choice(["mixture", "arank", "likelihood"]),
    default="mixture",
    help="The word mixture, or a ranker with the paper's loss or the likelihood.",
)
@click.option(
    "--rule", type=click.Choice(["full", "candidates"]), default="full", help="A ranker's: may abstain, or not."
)
@click.option("--together", metavar="TYPE", multiple=True, help="A ranker's: types that come together.")
@click.option("--negatives", type=click.FloatRange(0, min_open=True), help="A ranker's: the paper's s.  [default: 4]")
@click.option(
    "-C", "C", type=click.FloatRange(0, min_open=True), help="A ranker's: the paper's C. By default it is chosen."
)
@cluster_option
@output_option
def align(
    files: tuple[Path, ...],
    records: Path | None,
    record_id: str | None,
    known: Path | None,
    model: Path | None,
    output: Path | None,
    **options: Any,
) -> None:
    """Link each line of text to the records that it describes, or to none, with no labelled example.

    SCENARIOS are JSON Lines of {"id", "text", "records"}. Or give a table of TEXTS, and --records.
    """
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.io.tables import TABLE_SUFFIXES, table_suffix
    from tuplet.records.aligner import Aligner
    from tuplet.records.join import join_tables
    from tuplet.records.layouts import alignment_layout
    from tuplet.records.links import Known

    joining = {name: options.pop(name) for name in _JOINING}
    train, save = options.pop("train"), options.pop("save")
    inputs = [*files, *train, records, known, model]
    check_output(output, inputs)
    check_model_output(save, inputs)
    if save and output and save.resolve() == output.resolve():
        raise InputError("--save and -o need different files.")
    if model:
        refuse(_LEARNING, "is for learning, and -m uses a model as it was saved.")
    console = Console()
    scenarios: Any = files
    if records:
        if len(files) > 1:
            raise InputError("With --records, give one table of texts.")
        join = join_tables(files[0], records, record_id=record_id, progress=console, **joining)
        console.note(join.report)
        if missing := [name for name in options["ignore"] if join.column(name) not in join.names.values()]:
            raise InputError(
                f"{records} has no column {missing[0]} to ignore (found: {', '.join(join.names.values())})."
            )
        scenarios, options["type_field"] = join.scenarios, join.column(options["type_field"])
        options["ignore"] = [*map(join.column, options["ignore"]), *join.columns]
    else:
        refuse(_JOINING, "is for joining two tables, and needs --records.")
        if table_suffix(files[0]) in set(TABLE_SUFFIXES) - {".jsonl", ".ndjson", ".json", ".txt"}:
            raise InputError(f"{files[0]} is a table of texts. Name the table of records with --records.")
    dropped = dict(pair.partition("=")[::2] for pair in options["drop"])
    if len(dropped) < len(options["drop"]) or not all(dropped.values()):
        raise InputError("--drop takes FIELD=VALUE, once for each field.")
    options |= {"drop": dropped, "progress": console}
    explain = output is not None and output.suffix.lower() == ".html"

    def results() -> Iterator[Any]:
        aligner = Aligner.load(model, cluster=options["cluster"], progress=console) if model else Aligner(**options)
        aligner.record_id = None if records else record_id or aligner.record_id
        links = Known(known)
        if model:
            aligner.ignore += options["ignore"]
        elif train:
            aligner.fit(train, links)
        aligned = (aligner.stream if model or train else aligner.fit_stream)(scenarios, links, explain=explain)
        if save:
            aligner.save(save)
        yield from aligned

    emit(results(), alignment_layout(), output, console, ["id", "text", "record", "probability", ""], _shown)
