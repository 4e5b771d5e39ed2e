"""tuplet parse"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tuplet.cli.options import FILE, brief, check_output, encoding_option, output_option

if TYPE_CHECKING:
    from tuplet.records.parses import ParsedLine

_TERMINAL_COLUMNS = ("text", "probability", "record")


def _terminal_rows(line: "ParsedLine") -> Iterator[tuple[str, str, str]]:
    """A row for each parse. Only the first repeats the text."""
    text = brief(line["text"])
    if not line["records"]:
        yield text, "", "no record"
    for parsed in line["records"]:
        yield text, f"{parsed['probability']:4.0%}", brief(parsed["record"])
        text = ""


@click.command(short_help="Turn sentences into records, with no candidates.")
@click.argument("texts", type=FILE)
@click.option("-m", "--model", type=FILE, required=True, help="A model from align --save.")
@click.option("-k", type=click.IntRange(1, 1000), default=1, help="Records per line.")
@click.option("--text", metavar="COL", help="The column with the texts.")
@click.option("--id", metavar="COL", help="The column that names a text. By default id, else its position.")
@encoding_option
@output_option
def parse(
    texts: Path, model: Path, k: int, text: str | None, id: str | None, encoding: str, output: Path | None
) -> None:
    """Give each line's most probable records, or none. TEXTS is a table, scenarios, or a .txt of sentences."""
    from tuplet.cli.console import Console
    from tuplet.cli.output import emit
    from tuplet.records.aligner import Aligner
    from tuplet.records.parses import PARSES, ParsedLine, read_lines

    check_output(output, [texts, model])
    lines = read_lines(texts, text, id, encoding)
    parses = Aligner.load(model).parse([line["text"] for line in lines], k)
    results = (ParsedLine(**line, records=records) for line, records in zip(lines, parses, strict=True))
    emit(results, PARSES, output, Console(), _TERMINAL_COLUMNS, _terminal_rows)
