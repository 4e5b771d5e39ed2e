"""tuplet parse"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tuplet.cli.options import FILE, brief, check_output, encoding_option, output_option


def _shown(result: Any) -> Iterator[tuple[Any, ...]]:
    if not result["records"]:
        yield brief(result["text"]), "", "no record"
    for number, parsed in enumerate(result["records"]):
        yield "" if number else brief(result["text"]), f"{parsed['probability']:4.0%}", brief(parsed["record"])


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
    from tuplet.records.join import read_lines
    from tuplet.records.layouts import PARSES

    check_output(output, [texts, model])
    lines = read_lines(texts, text, id, encoding)
    parsed = Aligner.load(model).parse([line["text"] for line in lines], k)
    results = (line | {"records": records} for line, records in zip(lines, parsed, strict=True))
    emit(results, PARSES, output, Console(), ["text", "probability", "record"], _shown)
