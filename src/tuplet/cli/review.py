"""tuplet review"""

import threading
import time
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
    refuse,
)
from tuplet.errors import InputError, require_extra

if TYPE_CHECKING:
    from tuplet.progress import Progress
    from tuplet.review.session import Session

_PHOTO_OPTIONS = ("exclude", "device", "exact")
_ALIGN_OPTIONS = [
    option for option in align.params if option.name not in ("files", "model", "known", "save", "cluster", "output")
]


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
    import webbrowser

    from tuplet.cli.console import Console
    from tuplet.io.tables import TABLE_SUFFIXES, table_suffix
    from tuplet.review.server import serving

    are_texts = options["records"] or all(table_suffix(Path(path)) in TABLE_SUFFIXES for path in inputs)
    with Console() as console:
        session = (_text_session if are_texts else _photo_session)(inputs, answers, options, console)
        with serving(session, port or 0) as address:
            console.note(f"Answers go to {session.answers.path}, which has {len(session.answers.read()):,} so far.")
            console.stop_bar()
            click.echo(address)
            console.note("Open that address in a browser. Stop with Ctrl-C.")
            if not no_browser:  # on a thread, since some browsers keep their caller waiting
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            try:
                session.prepare()
                while True:
                    time.sleep(3600)
            except KeyboardInterrupt:
                console.note(f"\nStopped. {session.answers.path} has {len(session.answers.read()):,} answered.")


review.params += _ALIGN_OPTIONS


def _check_outputs(answers: Path, inputs: list[Any]) -> None:
    from tuplet.review.session import model_beside

    if answers.suffix.lower() != ".jsonl":
        raise InputError(f"Answers are JSON Lines. Name them {answers.with_suffix('.jsonl')}.")
    check_output(answers, inputs)
    learnt = model_beside(answers)
    if learnt.exists() and any(path and Path(path).exists() and learnt.samefile(path) for path in inputs):
        raise InputError(
            f"Learn saves its model as {learnt}. Leave -m out to go on with it, or choose other --answers."
        )
    check_model_output(learnt, inputs)


def _photo_session(
    photos: tuple[str, ...], answers: Path | None, options: dict[str, Any], console: "Progress"
) -> "Session":
    require_extra("photos")
    from tuplet.photos.files.finding import find_photos
    from tuplet.review.photo_library import Library
    from tuplet.review.photos import PhotoSession

    refuse([str(option.name) for option in _ALIGN_OPTIONS], "is for texts, and these are photos.")
    answers = answers or Path("photo-answers.jsonl")
    _check_outputs(answers, [options["model"]])
    library = Library(
        find_photos(photos, options["exclude"]), options["model"], options["device"], options["exact"], console
    )
    return PhotoSession(library, answers, console)


def _text_session(
    texts: tuple[str, ...], answers: Path | None, options: dict[str, Any], console: "Progress"
) -> "Session":
    from tuplet.review.text_library import Texts
    from tuplet.review.texts import TextSession

    refuse(_PHOTO_OPTIONS, "is for photos, and these are texts.")
    files = tuple(FILE.convert(path, None, None) for path in texts)
    records = options.pop("records")
    check_inputs(files, records, options)
    answers = answers or Path(f"{files[0].name.partition('.')[0]}-answers.jsonl")
    _check_outputs(answers, [*files, records, options["model"], *options["train"]])
    return TextSession(Texts(files, records, given_options(options), console), answers, console)
