"""Options, checks and exit statuses that the commands share."""

import codecs
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tuplet.errors import InputError

FAILED, REFUSED, SKIPPED = 1, 2, 3
SUFFIXES = (".jsonl", ".csv", ".parquet", ".html")

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

model_option = click.option("-m", "--model", type=FILE, help="A saved model. By default, the built-in one.")
output_option = click.option(
    "-o",
    "--output",
    type=NEW_FILE,
    help="A .jsonl, .csv, .parquet or .html file. By default a table, or JSON Lines in a pipe.",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    help="Where to run the photo encoder.",
)
exact_option = click.option("--exact", is_flag=True, help="Run the photo encoder in full precision, not in int8.")
exclude_option = click.option(
    "--exclude", metavar="PATTERN", multiple=True, help="Files or folders to pass over, as in '*.png' or 2019/private."
)
answers_option = click.option("--answers", type=FILE, help="Your answers from review, which are obeyed.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change in the sidecars, and write none.")


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise click.BadParameter(f"{name} is unknown. Try utf-8, utf-16 or cp1252.") from error


def _cluster(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    from tuplet.parallel.cluster import check_address

    if address is not None:
        check_address(address)
    return address


cluster_option = click.option(
    "--cluster", metavar="ADDRESS", callback=_cluster, help="A Dask scheduler, whose workers share the work."
)
encoding_option = click.option(
    "--encoding",
    default="utf-8",
    callback=_encoding,
    help="That of tables, and of text in and beside photos that is not UTF-8.",
)


def _several(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


# The keyword arguments of `read_captions`.
caption_file_options = _several(
    click.option("--image-column", metavar="NAME", help="The column with the photos' names."),
    click.option("--caption-column", metavar="NAME", help="The column with the captions."),
    encoding_option,
)
photo_options = _several(
    click.argument("photos", nargs=-1, required=True), exclude_option, device_option, exact_option, cluster_option
)


def labels_option(flag: str, help: str) -> Callable[[Any], Any]:
    """FIELD=LABEL, any number of times, as a dict of lists."""

    def split(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, _, label in (pair.partition("=") for pair in given):
            if not (name.strip() and label.strip()):
                raise click.BadParameter("it takes FIELD=LABEL, as in actor=dog.")
            found.setdefault(name, []).append(label)
        return found

    return click.option(flag, metavar="FIELD=LABEL", multiple=True, callback=split, help=help)


def refuse(names: Sequence[str], reason: str) -> None:
    """Refuse the first of these options that the user gave."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[-1]} {reason}")


def check_output(output: Path | None, inputs: Iterable[str | Path | None], suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse now, rather than after the work, an output that cannot be written or would replace an input."""
    if output is None:
        return
    if suffixes and output.suffix.lower() not in suffixes:
        raise InputError(f"The suffix of {output} picks its format. Use one of {', '.join(suffixes)}.")
    if output.exists() and any(path and Path(path).exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input. Choose another name for the output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{output} cannot be written: {folder} is not a folder that you may write in.")


def check_model_output(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """A model may have any name, so a slip could replace any file. It replaces only a model."""
    from tuplet.io.model_file import looks_like_model

    check_output(output, inputs, suffixes=())
    if output and output.exists() and output.stat().st_size and not looks_like_model(output):
        raise InputError(f"{output} is not a Tuplet model, and may be an input. Choose another name for the model.")


def brief(value: str | Mapping[str, Any]) -> str:
    """A text or a record, cut to fit a terminal's column."""
    text = value if isinstance(value, str) else " ".join(f"{field}={held}" for field, held in value.items())
    return text if len(text) <= 64 else f"{text[:63]}…"


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a file name or a caption cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
