"""Gather what is said of each photo: captions, wherever they are kept, and the user's own tuples."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import column_key
from tuplet.io.paths import absolute
from tuplet.photos.fields import CAPTION_FIELDS, FIELDS, check_field
from tuplet.photos.files.finding import NameMatcher
from tuplet.photos.files.own_captions import OwnCaptions
from tuplet.photos.sidecars import rejected_keywords
from tuplet.photos.training.captions import FOLDER_FILES, Caption, NoColumnError, read_captions
from tuplet.photos.training.tuple_files import Written, read_tuples, written_in
from tuplet.progress import Progress

File: TypeAlias = str | os.PathLike[str]
Captions: TypeAlias = File | Mapping[str, str | Sequence[str]] | Iterable[tuple[str | None, str]]
TupleTables: TypeAlias = File | Iterable[File | Mapping[str, Any]]


@dataclass
class Sources:
    fields: list[str]
    captions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by photo
    written: dict[str, list[dict[str, list[str]]]] = field(default_factory=lambda: defaultdict(list))
    denied: dict[str, list[dict[str, list[str]]]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[str] = field(default_factory=list)  # names that fit no photo
    origin: str = ""  # of the captions, if the user did not name it

    def describes(self, photo: str) -> bool:
        return photo in self.captions or photo in self.written or photo in self.denied


def gather(
    photos: list[str],
    roots: list[str],
    captions: Captions | None,
    tuples: TupleTables,
    fields: Sequence[str] | None,
    reading: Mapping[str, Any],
    progress: Progress,
    usual: Sequence[str] = (),
) -> Sources:
    """`roots` are the folders that the photos were found in, and `reading` holds the options of `read_captions`.

    `usual` are the fields of a model that training is to continue from. The tuples need not have them all.
    """
    rows = _written(tuples, reading)
    columns = _columns(rows, usual)
    # Columns such as species and habitat are a scheme of their own, to which stray captions would add nothing.
    with_captions = captions is not None or not rows or any(name in CAPTION_FIELDS for name in fields or columns)
    offered = list(dict.fromkeys([*(usual or (FIELDS if with_captions else ())), *columns]))
    found = Sources(offered if fields is None else list(dict.fromkeys(map(column_key, fields))))
    if strangers := [name for name in found.fields if name not in [*offered, *CAPTION_FIELDS]]:
        choices = ", ".join(dict.fromkeys([*CAPTION_FIELDS, *columns]))
        raise InputError(f"Neither captions nor tuples have a field {strangers[0]!r}. Choose from {choices}.")
    if not found.fields:
        raise InputError("There is no field to learn. Tuples need a column of labels beside that of the photos.")

    match = NameMatcher(photos)
    said: list[tuple[Any, Any, Any]] = [
        (row.image, words, by_photo)
        for row in rows
        for words, by_photo in ((row.labels, found.written), (row.denied, found.denied))
        if any(words.values())
    ]
    if captions is None and with_captions:
        _find_captions(photos, roots, found, reading, progress)
    elif isinstance(captions, str | os.PathLike) and Path(captions).name in FOLDER_FILES:
        _add_by_folder(photos, {Path(captions): read_captions(captions, **reading)}, found)
    elif captions is not None:
        said += [(name, text, found.captions) for name, text in _pairs(captions, reading) if text]
    for name, content, by_photo in said:
        if photo := match(str(name or "")):
            by_photo[photo].append(content)
        else:
            found.unmatched.append(str(name or "(no name)"))
    _find_deleted_keywords(photos, found, progress)
    if not (found.captions or found.written or found.denied):
        raise InputError(
            f"No name matches a photo. One is {found.unmatched[0]}, and a photo is {photos[0]}.\n"
            "A name must be the end of a photo's path, with its extension."
            if found.unmatched and photos
            else "Training needs photos, and captions that are not empty."
            if captions is not None
            else "No photo has a caption inside it, in an .xmp sidecar or in a .txt of its name.\n"
            "Name a file of them with --captions, or one of labels with --tuples."
        )
    return found


def _find_deleted_keywords(photos: list[str], found: Sources, progress: Progress) -> None:
    """A sidecar does not say which field a deleted word was in, so the photo is not that in any."""
    deleted = rejected_keywords(photos, progress)
    for photo, words in deleted.items():
        found.denied[photo].append(dict.fromkeys(found.fields, words))
    if deleted:
        count = sum(map(len, deleted.values()))
        progress.note(
            f"Found {count:,} keyword{'s' * (count != 1)} that you deleted, in the sidecars of {len(deleted):,} "
            f'photo{"s" * (len(deleted) != 1)}. Each counts as a "not".'
        )


def _columns(rows: Sequence[Written], usual: Sequence[str]) -> list[str]:
    """The fields that the rows speak of. Only a label can bring in a new one, so a slip under "not" is refused."""
    labelled = [name for row in rows for name, words in row.labels.items() if any(words)]
    columns = dict.fromkeys(name for row in rows for name, words in (row.labels | row.denied).items() if words)
    known = dict.fromkeys([*(usual or CAPTION_FIELDS), *labelled])
    return [check_field(name, known) for name in columns]


def _pairs(captions: Captions, reading: Mapping[str, Any]) -> Iterable[tuple[str | None, str]]:
    if isinstance(captions, str | os.PathLike):
        return read_captions(captions, **reading)
    if isinstance(captions, Mapping):
        return [
            (name, text) for name, texts in captions.items() for text in ([texts] if isinstance(texts, str) else texts)
        ]
    return captions


def _written(tuples: TupleTables, reading: Mapping[str, Any]) -> list[Written]:
    rows = []
    for source in [tuples] if isinstance(tuples, str | os.PathLike) else tuples:
        if isinstance(source, Mapping):
            rows += written_in({**source, "image": str(source.get("image", ""))}, "image")
        else:
            rows += read_tuples(source, image_column=reading["image_column"], encoding=reading["encoding"])
    return rows


def _find_captions(
    photos: list[str], roots: list[str], found: Sources, reading: Mapping[str, Any], progress: Progress
) -> None:
    """A folder's metadata file, where there is one, and then each other photo's own."""
    folders = {Path(folder) for folder in {photo[: photo.rfind("/") + 1] for photo in photos}}
    folders |= {parent for folder in folders for parent in folder.parents if any(map(parent.is_relative_to, roots))}
    files = {}
    for file in filter(Path.is_file, sorted(folder / name for folder in folders for name in FOLDER_FILES)):
        try:
            files[file] = read_captions(file, **reading)
        except NoColumnError as error:  # it may be about something else
            progress.note(f"Passed over: {error}")
        except (InputError, OSError) as error:
            progress.skip(str(file), str(error))
    if files:
        _add_by_folder(photos, files, found)
    found.origin = "metadata files" if found.captions else "the photos and the files beside them"
    own_captions = OwnCaptions(reading["encoding"], progress)
    for done, photo in enumerate(photos, start=1):
        if photo not in found.captions and (caption := own_captions.read(photo)):
            found.captions[photo].append(caption)
        progress.update("Looking for captions", done, len(photos))


def _add_by_folder(photos: list[str], files: Mapping[Path, list[Caption]], found: Sources) -> None:
    """A metadata file's names start from its own folder, so train/1.jpg and test/1.jpg may both be 1.jpg."""
    by_path = dict(zip(absolute(photos), photos, strict=True))
    whole, anywhere = NameMatcher(list(by_path)), NameMatcher(photos)
    for file, rows in files.items():
        for name, text in rows:
            path = whole(f"{file.absolute().parent}/{name}")
            if text and (photo := by_path[path] if path else len(files) == 1 and anywhere(name or "")):
                found.captions[photo].append(text)
            elif text:
                found.unmatched.append(name or "(no name)")
