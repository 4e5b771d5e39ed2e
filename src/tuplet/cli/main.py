"""The `tuplet` command. Each subcommand imports its work only when it runs, so that help is instant."""

import gc
import glob
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from itertools import pairwise

import click

from tuplet import __version__
from tuplet.cli.align import align
from tuplet.cli.annotate import annotate
from tuplet.cli.evaluate import evaluate
from tuplet.cli.extract import extract
from tuplet.cli.inspect import inspect
from tuplet.cli.options import FAILED, REFUSED, printable
from tuplet.cli.parse import parse
from tuplet.cli.review import review
from tuplet.cli.search import search
from tuplet.cli.train import train
from tuplet.cli.untag import untag
from tuplet.errors import InputError, MissingExtraError, TupletError


class _Tuplet(click.Group):
    """Turns warnings and the errors that are meant for the user into plain lines, with no traceback."""

    def invoke(self, ctx: click.Context) -> object:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.filterwarnings("ignore", module=r"PIL\.")  # Pillow warns of odd metadata without naming the photo
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly
            except (InputError, MissingExtraError) as error:
                _print_error(str(error))
                ctx.exit(REFUSED)
            except (TupletError, OSError, MemoryError) as error:
                _print_error(str(error) or "Out of memory.")
                ctx.exit(FAILED)


def _show_warning(message: Warning | str, *details: object, **more_details: object) -> None:
    _print_error(f"Warning: {message}")


def _print_error(message: str) -> None:
    click.echo(printable(message), err=True)


@click.group(
    cls=_Tuplet,
    commands=[annotate, train, search, untag, extract, align, parse, review, evaluate, inspect],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="tuplet")
def main() -> None:
    """Label photos with who does what where, and link sentences to the rows of a table that they describe.

    Exit status: 0 done, 1 failed, 2 refused, 3 done with some inputs skipped.
    """


class WithoutSpacy:
    """lemminflect imports spaCy, and so torch, wherever it is installed. That takes seconds, and no command uses it."""

    def find_spec(self, name: str, *search_path: object) -> None:
        if name == "spacy":
            raise ModuleNotFoundError("The tuplet command does not load spaCy.", name=name)


def run() -> None:
    """The command, as its own process."""
    sys.meta_path.insert(0, WithoutSpacy())
    gc.set_threshold(100_000)  # results are millions of small dicts with no cycles, which it need not keep searching
    logging.disable()  # Dask and the hub's client log tracebacks of failures that the command reports itself
    _handle_termination()
    arguments = expand_patterns(sys.argv[1:]) if os.name == "nt" else sys.argv[1:]
    main(arguments, prog_name="tuplet", windows_expand_args=False)


def _handle_termination() -> None:
    """Make these signals unwind the stack, so that no half-written file is left."""

    def exit_in_order(number: int, frame: object) -> None:
        sys.exit(128 + number)

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores it
            signal.signal(number, exit_in_order)


def expand_patterns(arguments: Sequence[str]) -> list[str]:
    """Windows' shells leave * to the program. click would expand it everywhere, also in --exclude *.png."""
    text_flags = _flags_that_take_text()
    expanded: list[str] = []
    for previous, argument in pairwise(["", *arguments]):
        if previous in text_flags:
            expanded.append(argument)
        else:
            expanded += _matching_paths(argument)
    return expanded


def _flags_that_take_text() -> set[str]:
    """The flags whose value is not a path."""
    flags = set()
    for command in main.commands.values():
        for option in command.params:
            if isinstance(option, click.Option) and not option.is_flag and not isinstance(option.type, click.Path):
                flags.update(option.opts)
    return flags


def _matching_paths(pattern: str) -> list[str]:
    """As in a POSIX shell, a pattern that matches nothing stands for itself."""
    path = os.path.expanduser(os.path.expandvars(pattern))  # noqa: PTH111
    if os.path.lexists(path):
        return [path]
    return sorted(glob.glob(path, recursive=True)) or [path]  # noqa: PTH207
