"""The `tuplet` command. Each subcommand imports its work only when it runs, so that help is instant."""

import errno
import gc
import sys
import warnings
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
from tuplet.cli.search import search
from tuplet.cli.train import train
from tuplet.cli.untag import untag
from tuplet.errors import InputError, MissingExtraError, TupletError


class _Tuplet(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(printable(f"Warning: {message}"), err=True)
            try:
                return super().invoke(ctx)
            except (TupletError, OSError, MemoryError) as error:
                if isinstance(error, OSError) and error.errno == errno.EPIPE:
                    raise  # click ends quietly
                click.echo(printable(str(error) or "Out of memory."), err=True)
                ctx.exit(REFUSED if isinstance(error, InputError | MissingExtraError) else FAILED)


@click.group(
    cls=_Tuplet,
    commands=[annotate, train, search, untag, extract, align, parse, evaluate, inspect],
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
    main(prog_name="tuplet")
