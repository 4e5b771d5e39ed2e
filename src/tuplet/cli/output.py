"""Send results to a file, a pipe or a terminal."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path

import click
from rich.cells import cell_len

from tuplet.cli.console import Console
from tuplet.cli.options import printable
from tuplet.io.output import write_text
from tuplet.parallel.maps import batched
from tuplet.results.files import write_results
from tuplet.results.layout import AnyResult, Layout

_TABLE_ROWS = 1000  # printed at a time, so that memory stays constant


def emit(
    results: Iterable[AnyResult],
    layout: Layout,
    output: Path | None,
    console: Console,
    columns: Sequence[str],
    shown: Callable[[AnyResult], Iterable[Sequence[object]]],
) -> None:
    """Write `results` as they are made, while `console` draws the progress.

    The file `output`, or else a pipe, gets all that `layout` describes. A terminal gets a briefer table: under
    `columns`, the rows that `shown` makes of each result.
    """
    with console:
        if output:
            write_results(results, layout, output)
        elif not sys.stdout.isatty():
            write_text(layout.json_lines(results), sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            for rows in batched(chain.from_iterable(map(shown, results)), _TABLE_ROWS):
                console.stop_bar()
                print_table(columns, rows)
    console.exit_if_skipped()


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print the rows in aligned columns, under a bold header."""
    header = list(map(_on_one_line, columns))
    body = [list(map(_on_one_line, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(header, *body, strict=True)]
    click.secho(_padded(header, widths), bold=True)
    for row in body:
        click.echo(_padded(row, widths))


def _on_one_line(cell: object) -> str:
    if cell is None:
        return ""
    return printable(" ".join(str(cell).splitlines()))


def _padded(row: Sequence[str], widths: Sequence[int]) -> str:
    """`str.ljust` would count characters, and some take two of a terminal's columns."""
    cells = [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
    return "  ".join(cells).rstrip()
