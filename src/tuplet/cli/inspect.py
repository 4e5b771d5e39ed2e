"""tuplet inspect"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from tuplet.cli.options import FILE, NEW_FILE, check_output, printable
from tuplet.io.atomic import replacing
from tuplet.io.output import json_text, write_text

_SHOWN = 12  # rows of each table, on a terminal


@click.command(short_help="Show what a model learnt, and from what.")
@click.argument("model", type=FILE, required=False)
@click.option("-o", "--output", type=NEW_FILE, help="An .html or .jsonl file. By default a summary, or JSON in a pipe.")
def inspect(model: Path | None, output: Path | None) -> None:
    """Describe a saved model of any kind, or the built-in photo model."""
    from tuplet.io.model_file import BUILT_IN
    from tuplet.reports.inspection import describe

    check_output(output, [model], (".html", ".jsonl"))
    is_page = output is not None and output.suffix.lower() == ".html"
    report = describe(model or BUILT_IN / "annotator.safetensors", maps=is_page)
    if output:
        with replacing(output) as file:
            write_text(_page(report) if is_page else _json_line(report), file)
    elif sys.stdout.isatty():
        _print_summary(report)
    else:
        write_text(_json_line(report), sys.stdout.buffer)


def _page(report: dict[str, Any]) -> Iterable[str]:
    from tuplet.results.pages import templates

    return templates("tuplet.reports").get_template("inspection.html").generate(report)


def _json_line(report: dict[str, Any]) -> Iterable[str]:
    return [json_text(report), "\n"]


def _print_summary(report: dict[str, Any]) -> None:
    from tuplet.cli.output import print_table

    click.secho(report["title"], bold=True)
    for name, fact in (report["facts"] | report["technical"]).items():
        click.echo(printable(f"{name}: {fact}"))
    for table in report["tables"]:
        title = table["title"]
        if len(table["rows"]) > _SHOWN:
            title += f", {_SHOWN} of {len(table['rows']):,}"
        click.echo(printable(f"\n{title}"))
        print_table(table["columns"], table["rows"][:_SHOWN])
