"""Options, checks and exit statuses that the commands share."""

import codecs
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tuplet.errors import InputError
from tuplet.parallel.cluster import check_address
from tuplet.results.files import FORMATS

# Exit statuses
FAILED = 1  # the work could not be done
REFUSED = 2  # the input or the options are wrong
SKIPPED = 3  # the work was done, without some of the inputs

_BRIEF_WIDTH = 64  # characters

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def _one_of(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}"


model_option = click.option("-m", "--model", type=FILE, help="A saved model. By default, the built-in one.")
output_option = click.option(
    "-o", "--output", type=NEW_FILE, help=f"A {_one_of(FORMATS)} file. By default a table, or JSON Lines in a pipe."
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
answers_option = click.option(
    "--answers", type=FILE, help="A file of your answers from review. They overrule the model."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change in the sidecars, and write none.")


def _checked_encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        codec = codecs.lookup(name)
    except LookupError as error:
        raise click.BadParameter(f"{name} is unknown. Try utf-8, utf-16 or cp1252.") from error
    return "utf-8-sig" if codec.name == "utf-8" else name  # spreadsheets start UTF-8 with a byte order mark


def _checked_cluster(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    if address is not None:
        check_address(address)
    return address


cluster_option = click.option(
    "--cluster", metavar="ADDRESS", callback=_checked_cluster, help="A Dask scheduler, whose workers share the work."
)
encoding_option = click.option(
    "--encoding",
    default="utf-8",
    callback=_checked_encoding,
    help="The encoding of tables, and of any text in or beside photos that is not UTF-8.",
)


def _combined(*options: Decorator) -> Decorator:
    """One decorator that adds all of `options`, in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# The keyword arguments of `read_captions`.
caption_file_options = _combined(
    click.option("--image-column", metavar="NAME", help="The column with the photos' names."),
    click.option("--caption-column", metavar="NAME", help="The column with the captions."),
    encoding_option,
)
photo_options = _combined(
    click.argument("photos", nargs=-1, required=True), exclude_option, device_option, exact_option, cluster_option
)


def labels_option(flag: str, help: str) -> Decorator:
    """An option that takes FIELD=LABEL any number of times. The command gets each field's labels, as a dict."""
    return click.option(flag, metavar="FIELD=LABEL", multiple=True, callback=_labels_by_field, help=help)


def _labels_by_field(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for pair in pairs:
        field, _, label = pair.partition("=")
        if not (field.strip() and label.strip()):
            raise click.BadParameter("it takes FIELD=LABEL, as in actor=dog.")
        labels.setdefault(field, []).append(label)
    return labels


def refuse(names: Sequence[str], reason: str) -> None:
    """If the user gave one of these options, raise an error that has its flag and then `reason`."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[-1]} {reason}")


def check_output(output: Path | None, inputs: Iterable[str | Path | None], suffixes: Collection[str] = FORMATS) -> None:
    """Refuse now, rather than after the work, an output that cannot be written or would replace an input.

    Its suffix must be one of `suffixes`, unless there are none.
    """
    if output is None:
        return
    if suffixes and output.suffix.lower() not in suffixes:
        raise InputError(f"The suffix of {output} picks its format. Use one of {', '.join(suffixes)}.")
    if is_among(output, inputs):
        raise InputError(f"{output} is also an input. Choose another name for the output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{output} cannot be written: {folder} is not a folder that you may write in.")


def is_among(file: Path, paths: Iterable[str | Path | None]) -> bool:
    """Whether `file` exists and is one of `paths`, under whatever name."""
    if not file.exists():
        return False
    return any(file.samefile(path) for path in paths if path and Path(path).exists())


def check_model_output(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """As `check_output`. A model may have any name, so lest a slip destroy a file, it replaces only another model."""
    from tuplet.io.model_file import looks_like_model

    check_output(output, inputs, suffixes=())
    if output and output.exists() and output.stat().st_size and not looks_like_model(output):
        raise InputError(f"{output} is not a Tuplet model, and may be an input. Choose another name for the model.")


def brief(value: str | Mapping[str, object]) -> str:
    """A text or a record, cut to fit a terminal's column."""
    if not isinstance(value, str):
        value = " ".join(f"{field}={cell}" for field, cell in value.items())
    if len(value) <= _BRIEF_WIDTH:
        return value
    return f"{value[: _BRIEF_WIDTH - 1]}…"


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a file name or a caption cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
