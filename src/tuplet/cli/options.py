"""Options, checks and exit statuses that the commands share."""

import codecs
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from tuplet.errors import InputError

FAILED, REFUSED, SKIPPED = 1, 2, 3

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

model_option = click.option("-m", "--model", type=FILE, help="A saved model. By default, the built-in one.")
output_option = click.option(
    "-o",
    "--output",
    type=NEW_FILE,
    help="A .jsonl, .csv or .parquet file. By default a table, or JSON Lines in a pipe.",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    help="Where to run the photo encoder.",
)


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise click.BadParameter(f"{name} is unknown. Try utf-8, utf-16 or cp1252.") from error


encoding_option = click.option("--encoding", default="utf-8", callback=_encoding, help="The tables' text encoding.")


def caption_file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `read_captions`."""
    for option in (
        encoding_option,
        click.option("--caption-column", metavar="NAME", help="The column with the captions."),
        click.option("--image-column", metavar="NAME", help="The column with the photos' names."),
    ):
        command = option(command)
    return command


def check_output(output: Path | None, inputs: Iterable[Path | None], suffixes: Sequence[str] = ()) -> None:
    """Refuse now, rather than after the work, an output that cannot be written or would replace an input."""
    if output is None:
        return
    if suffixes and output.suffix.lower() not in suffixes:
        raise InputError(f"The suffix of {output} picks its format. Use one of {', '.join(suffixes)}.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input. Choose another name for the output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{output} cannot be written: {folder} is not a folder that you may write in.")


def pairs(given: Sequence[str], flag: str, form: str) -> dict[str, str]:
    found = dict(pair.partition("=")[::2] for pair in given)
    if len(found) < len(given) or not all(found.values()):
        raise InputError(f"{flag} takes {form}, once for each field.")
    return found


def brief(value: str | Mapping[str, Any]) -> str:
    """A text or a record, cut to fit a terminal's column."""
    text = value if isinstance(value, str) else " ".join(f"{field}={held}" for field, held in value.items())
    return text if len(text) <= 64 else f"{text[:63]}…"


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a file name or a caption cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
