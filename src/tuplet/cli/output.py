"""Send results to a file, a pipe or a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len

from tuplet.cli.console import Console
from tuplet.cli.options import printable
from tuplet.io.results import Layout, write_json_lines, write_results


def emit(
    results: Iterable[Mapping[str, Any]], layout: Layout, output: Path | None, console: Console, shown: Layout
) -> None:
    """Draw progress while `results` are made. A file gets `layout`, and a terminal the briefer `shown`."""
    rows = []
    with console:
        if output:
            write_results(results, layout, output)
        elif not sys.stdout.isatty():
            write_json_lines(results, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            rows = [row for result in results for row in shown.rows(result)]
    if rows:
        print_table(list(shown.columns), rows)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [
        [printable(" ".join(str("" if cell is None else cell).splitlines())) for cell in row]
        for row in [columns, *rows]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=True if number == 0 else None)
