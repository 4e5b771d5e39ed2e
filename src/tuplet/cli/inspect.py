"""tuplet inspect"""

import sys
from pathlib import Path

import click

from tuplet.cli.options import FILE, NEW_FILE, check_output, printable

_SHOWN = 12  # rows of each table, on a terminal


@click.command(short_help="Show what a model learnt, and from what.")
@click.argument("model", type=FILE, required=False)
@click.option("-o", "--output", type=NEW_FILE, help="An .html or .jsonl file. By default a summary, or JSON in a pipe.")
def inspect(model: Path | None, output: Path | None) -> None:
    """Describe a saved model of any kind, or the built-in photo model."""
    from tuplet.cli.output import print_table
    from tuplet.io.atomic import replacing
    from tuplet.io.model_file import BUILT_IN
    from tuplet.io.results import json_text, write_text
    from tuplet.reports.inspection import describe
    from tuplet.results.pages import templates

    check_output(output, [model], (".html", ".jsonl"))
    page = output is not None and output.suffix.lower() == ".html"
    report = describe(model or BUILT_IN / "annotator.safetensors", maps=page)
    if output:
        template = templates("tuplet.reports").get_template("inspection.html")
        with replacing(output) as file:
            write_text(template.generate(report) if page else [json_text(report), "\n"], file)
    elif not sys.stdout.isatty():
        write_text([json_text(report), "\n"], sys.stdout.buffer)
    else:
        click.secho(report["title"], bold=True)
        for name, fact in (report["facts"] | report["technical"]).items():
            click.echo(printable(f"{name}: {fact}"))
        for table in report["tables"]:
            more = f", {_SHOWN} of {len(table['rows']):,}" * (len(table["rows"]) > _SHOWN)
            click.echo(printable(f"\n{table['title']}{more}"))
            print_table(table["columns"], table["rows"][:_SHOWN])
