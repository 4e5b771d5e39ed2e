"""The `tuplet` command. Each subcommand imports its work only when it runs, so that help is instant."""

import errno
import gc
import glob
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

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
    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(printable(f"Warning: {message}"), err=True)
            warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata, in a photo that they do not name
            try:
                return super().invoke(ctx)
            except (TupletError, OSError, MemoryError) as error:
                if isinstance(error, OSError) and error.errno == errno.EPIPE:
                    raise  # click ends quietly
                click.echo(printable(str(error) or "Out of memory."), err=True)
                ctx.exit(REFUSED if isinstance(error, InputError | MissingExtraError) else FAILED)


@click.group(
    cls=_Tuplet,
    commands=[annotate, train, search, untag, extract, align, parse, review, evaluate, inspect],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="tuplet")
def main() -> None:
    """Turn photos and sentences into structured tuples.

    Exit status: 0 done, 1 failed, 2 refused, 3 done with some inputs skipped.
    """


class WithoutSpacy:
    """lemminflect imports spaCy, and so torch, wherever it is installed. That takes seconds, and no command uses it."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "spacy":
            raise ModuleNotFoundError("The tuplet command does not load spaCy.", name=name)


def run() -> None:
    """The command, as its own process."""
    sys.meta_path.insert(0, WithoutSpacy())
    gc.set_threshold(100_000)  # results are millions of small dicts with no cycles, which it need not keep searching
    logging.disable()  # Dask and the hub's client log tracebacks of failures that the command reports itself
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _exit_in_order)
    arguments = expand_patterns(sys.argv[1:]) if os.name == "nt" else sys.argv[1:]
    main(arguments, prog_name="tuplet", windows_expand_args=False)


def _exit_in_order(number: int, frame: object) -> None:
    """Unwinds, so that no half-written file is left."""
    sys.exit(128 + number)


def expand_patterns(arguments: Sequence[str]) -> list[str]:
    """Windows' shells leave * to the program. click would expand it everywhere, also in --exclude *.png."""
    verbatim = set()
    for command in main.commands.values():
        for option in command.params:
            if isinstance(option, click.Option) and not (option.is_flag or isinstance(option.type, click.Path)):
                verbatim.update(option.opts)
    expanded: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if previous in verbatim:
            expanded.append(argument)
        else:
            path = os.path.expanduser(os.path.expandvars(argument))  # noqa: PTH111
            matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
            expanded += matches or [path]
    return expanded
