"""tuplet review"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tuplet.cli.align import align, check_inputs, given_options
from tuplet.cli.options import (
    FILE,
    NEW_FILE,
    check_model_output,
    check_output,
    device_option,
    exact_option,
    exclude_option,
    is_among,
    refuse,
)
from tuplet.errors import InputError, require_extra

if TYPE_CHECKING:
    from tuplet.cli.console import Console
    from tuplet.review.session import Session

_PHOTO_OPTIONS = ("exclude", "device", "exact")
# Texts take the options of align, but for those that review has its own way of doing.
_NOT_FROM_ALIGN = ("files", "model", "known", "save", "cluster", "output")
_ALIGN_OPTIONS = [option for option in align.params if option.name not in _NOT_FROM_ALIGN]


@click.command(short_help="See, correct, and watch the model learn, in your browser.")
@click.argument("inputs", nargs=-1, required=True, metavar="PHOTOS...|SCENARIOS...|TEXTS")
@click.option(
    "--answers",
    type=NEW_FILE,
    help="The .jsonl file for your answers.  [default: photo-answers.jsonl, or the texts' name with -answers.jsonl]",
)
@click.option("-m", "--model", type=FILE, help="A saved model to start from.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--port", type=click.IntRange(1, 65535), help="The port on 127.0.0.1. By default, a free one.")
@exclude_option
@device_option
@exact_option
def review(inputs: tuple[str, ...], answers: Path | None, no_browser: bool, port: int | None, **options: Any) -> None:
    """Check and correct the labels of PHOTOS, or the links that align finds for the same inputs and options.

    Each answer is saved at once, in a file for train --tuples or align --known. Stop with Ctrl-C.
    """
    from tuplet.cli.console import Console
    from tuplet.io.table_files import TABLE_SUFFIXES, table_suffix
    from tuplet.review.server import serving

    are_texts = options["records"] or all(table_suffix(Path(path)) in TABLE_SUFFIXES for path in inputs)
    open_session = _text_session if are_texts else _photo_session
    with Console() as console:
        session = open_session(inputs, answers, options, console)
        with serving(session, port or 0) as address:
            console.note(f"Answers go to {session.answers.path}, which has {len(session.answers.read()):,} so far.")
            console.stop_bar()
            click.echo(address)
            console.note("Open that address in a browser. Stop with Ctrl-C.")
            if not no_browser:
                _open_browser(address)
            _run_until_interrupted(session)
            console.note(f"\nStopped. {session.answers.path} has {len(session.answers.read()):,} answered.")


review.params += _ALIGN_OPTIONS


def _open_browser(address: str) -> None:
    import webbrowser

    # On a thread, since some browsers keep their caller waiting.
    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _run_until_interrupted(session: "Session") -> None:
    with suppress(KeyboardInterrupt):
        session.prepare()
        while True:
            time.sleep(3600)


def _check_outputs(answers: Path, inputs: Sequence[Path | None]) -> None:
    """Refuse a name for the answers if they, or the model that Learn saves beside them, could not go there safely."""
    from tuplet.review.session import model_beside

    if answers.suffix.lower() != ".jsonl":
        raise InputError(f"Answers are JSON Lines. Name them {answers.with_suffix('.jsonl')}.")
    check_output(answers, inputs)
    learnt = model_beside(answers)
    if is_among(learnt, inputs):
        raise InputError(
            f"Learn saves its model as {learnt}. Leave -m out to go on with it, or choose other --answers."
        )
    check_model_output(learnt, inputs)


def _photo_session(
    photos: tuple[str, ...], answers: Path | None, options: dict[str, Any], console: "Console"
) -> "Session":
    require_extra("photos")
    from tuplet.photos.files.finding import find_photos
    from tuplet.review.photo_library import PhotoLibrary
    from tuplet.review.photos import PhotoSession

    refuse([str(option.name) for option in _ALIGN_OPTIONS], "is for texts, and these are photos.")
    answers = answers or Path("photo-answers.jsonl")
    _check_outputs(answers, [options["model"]])
    paths = find_photos(photos, options["exclude"])
    library = PhotoLibrary(paths, options["model"], options["device"], options["exact"], console)
    return PhotoSession(library, answers, console)


def _text_session(
    texts: tuple[str, ...], answers: Path | None, options: dict[str, Any], console: "Console"
) -> "Session":
    from tuplet.review.text_library import TextLibrary
    from tuplet.review.texts import TextSession

    refuse(_PHOTO_OPTIONS, "is for photos, and these are texts.")
    files = tuple(FILE.convert(path, None, None) for path in texts)
    records = options.pop("records")
    check_inputs(files, records, options)
    stem = files[0].name.partition(".")[0]
    answers = answers or Path(f"{stem}-answers.jsonl")
    _check_outputs(answers, [*files, records, options["model"], *options["train"]])
    library = TextLibrary(files, records, given_options(options), console)
    return TextSession(library, answers, console)
