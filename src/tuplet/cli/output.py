"""Send results to a file, a pipe or a terminal."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len

from tuplet.cli.console import Console
from tuplet.cli.options import printable
from tuplet.io.results import write_text
from tuplet.parallel.maps import batched
from tuplet.results.files import write_results
from tuplet.results.layout import Layout

_TABLE_ROWS = 1000  # printed at a time, so that memory stays constant


def emit(
    results: Iterable[Mapping[str, Any]],
    layout: Layout,
    output: Path | None,
    console: Console,
    columns: Sequence[str],
    shown: Callable[[Any], Iterable[Sequence[Any]]],
) -> None:
    """Draw progress while `results` are made. A file gets `layout`, and a terminal the briefer rows of `shown`."""
    with console:
        if output:
            write_results(results, layout, output)
        elif not sys.stdout.isatty():
            write_text((layout.json(result) + "\n" for result in results), sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            for rows in batched((row for result in results for row in shown(result)), _TABLE_ROWS):
                console.stop_bar()
                print_table(columns, rows)
    console.exit_if_skipped()


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [
        [printable(" ".join(str("" if cell is None else cell).splitlines())) for cell in row]
        for row in [columns, *rows]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=True if number == 0 else None)
