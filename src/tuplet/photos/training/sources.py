"""Gather each photo's captions, wherever they are kept, and the user's own tuples and denials."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import column_key
from tuplet.io.paths import absolute
from tuplet.io.table import TableSource
from tuplet.photos.fields import CAPTION_FIELDS, FIELDS, check_field
from tuplet.photos.files.finding import NameMatcher
from tuplet.photos.files.own_captions import OwnCaptions
from tuplet.photos.sidecars import rejected_keywords
from tuplet.photos.training.caption_files import FOLDER_FILES, Caption, NoColumnError, read_captions
from tuplet.photos.training.in_memory import captions_from, tuples_from
from tuplet.photos.training.tuple_files import WordsByField, Written
from tuplet.progress import Progress
from tuplet.text.counting import counted

# `in_memory` describes the layouts that are not files.
File: TypeAlias = str | os.PathLike[str]
Captions: TypeAlias = File | TableSource | Mapping[File, str | Sequence[str]] | Iterable[tuple[File | None, str]]
TupleTables: TypeAlias = File | TableSource | Mapping[File, object] | Iterable[File | Mapping[str, object]]

_NO_NAME = "(no name)"


@dataclass
class Sources:
    """What there is to learn from. Each dict is by photo."""

    fields: list[str]
    captions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    written: dict[str, list[WordsByField]] = field(default_factory=lambda: defaultdict(list))  # the user's tuples
    denied: dict[str, list[WordsByField]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[str] = field(default_factory=list)  # names that fit no photo
    origin: str = ""  # where the captions were found, if the user did not name it

    def describes(self, photo: str) -> bool:
        return photo in self.captions or photo in self.written or photo in self.denied


class _TableOptions(NamedTuple):
    image_column: str | None
    caption_column: str | None
    encoding: str

    def read_captions(self, path: File) -> list[Caption]:
        return read_captions(
            path, image_column=self.image_column, caption_column=self.caption_column, encoding=self.encoding
        )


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
    """Match `captions` and `tuples` to the photos, and settle which fields are learnt.

    roots: the folders that the photos were found in. With no `captions`, their metadata files are read.
    fields: those that the user asked for, if any.
    reading: the image_column, caption_column and encoding of the tables.
    usual: the fields of the model that training is to continue from. The tuples need not have them all.
    """
    options = _TableOptions(**reading)
    written = [] if tuples is None else tuples_from(tuples, options.image_column, options.encoding)
    columns = _field_columns(written, usual)
    # Columns such as species and habitat are a scheme of their own, to which stray captions would add nothing.
    is_own_scheme = bool(written) and not any(name in CAPTION_FIELDS for name in fields or columns)
    uses_captions = captions is not None or not is_own_scheme
    if uses_captions and not usual:
        usual = FIELDS
    sources = Sources(_choose_fields(fields, usual, columns))

    photo_named = NameMatcher(photos)
    _add_written(sources, written, photo_named)
    if captions is not None:
        _add_given_captions(sources, captions, photos, photo_named, options)
    elif uses_captions:
        _add_found_captions(sources, photos, roots, options, progress)
    _add_deleted_keywords(sources, photos, progress)
    _refuse_if_empty(sources, photos, captions_given=captions is not None)
    return sources


def _field_columns(written: Sequence[Written], usual: Sequence[str]) -> list[str]:
    """The fields that the user's rows speak of. Only a label can bring in a new one, so a slip in "not" is refused."""
    known = dict.fromkeys(usual or CAPTION_FIELDS)
    columns: dict[str, None] = {}
    for row in written:
        for name, words in (row.labels | row.denied).items():
            if words:
                columns[name] = None
            if any(row.labels.get(name, ())):
                known[name] = None
    return [check_field(name, known) for name in columns]


def _choose_fields(asked: Sequence[str] | None, usual: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The fields that were asked for, or else the usual ones and the tuples' columns."""
    offered = list(dict.fromkeys([*usual, *columns]))
    fields = offered if asked is None else list(dict.fromkeys(map(column_key, asked)))
    for name in fields:
        if name not in offered and name not in CAPTION_FIELDS:
            choices = ", ".join(dict.fromkeys([*CAPTION_FIELDS, *columns]))
            raise InputError(f"Neither captions nor tuples have a field {name!r}. Choose from {choices}.")
    if not fields:
        raise InputError("There is no field to learn. Tuples need a column of labels beside that of the photos.")
    return fields


def _add_written(sources: Sources, written: Sequence[Written], photo_named: NameMatcher) -> None:
    for row in written:
        has_labels, has_denials = any(row.labels.values()), any(row.denied.values())
        if not (has_labels or has_denials):
            continue
        photo = photo_named(row.image)
        if photo is None:
            sources.unmatched.append(row.image or _NO_NAME)
        elif has_labels:
            sources.written[photo].append(row.labels)
        else:
            sources.denied[photo].append(row.denied)


def _add_given_captions(
    sources: Sources, captions: Captions, photos: list[str], photo_named: NameMatcher, options: _TableOptions
) -> None:
    if isinstance(captions, str | os.PathLike):
        rows = options.read_captions(captions)
        if Path(captions).name in FOLDER_FILES:
            _add_metadata_files(sources, {Path(captions): rows}, photos)
            return
    else:
        rows = captions_from(captions, options.image_column, options.caption_column)
    for caption in rows:
        if caption.text:
            _add_caption(sources, caption, photo_named(caption.image or ""))


def _add_caption(sources: Sources, caption: Caption, photo: str | None) -> None:
    if photo is None:
        sources.unmatched.append(caption.image or _NO_NAME)
    else:
        sources.captions[photo].append(caption.text)


def _add_found_captions(
    sources: Sources, photos: list[str], roots: list[str], options: _TableOptions, progress: Progress
) -> None:
    """Add the captions in the folders' metadata files, and then each other photo's own."""
    files = {}
    for file in _metadata_files(photos, roots):
        try:
            files[file] = options.read_captions(file)
        except NoColumnError as error:  # it may be about something else
            progress.note(f"Passed over: {error}")
        except (InputError, OSError) as error:
            progress.skip(str(file), str(error))
    if files:
        _add_metadata_files(sources, files, photos)
    sources.origin = "metadata files" if sources.captions else "the photos and the files beside them"

    own_captions = OwnCaptions(options.encoding, progress)
    for done, photo in enumerate(photos, start=1):
        if photo not in sources.captions:
            caption = own_captions.read(photo)
            if caption:
                sources.captions[photo].append(caption)
        progress.update("Looking for captions", done, len(photos))


def _metadata_files(photos: list[str], roots: list[str]) -> list[Path]:
    """The metadata files in the photos' folders, and in the folders above those as far as the roots."""
    prefixes = {photo[: photo.rfind("/") + 1] for photo in photos}  # a Path for each photo would be slow
    folders = set()
    for folder in map(Path, prefixes):
        folders.add(folder)
        folders.update(parent for parent in folder.parents if any(map(parent.is_relative_to, roots)))
    candidates = sorted(folder / name for folder in folders for name in FOLDER_FILES)
    return [file for file in candidates if file.is_file()]


def _add_metadata_files(sources: Sources, files: Mapping[Path, list[Caption]], photos: list[str]) -> None:
    """A metadata file's names start from its own folder, so train/1.jpg and test/1.jpg may both be 1.jpg."""
    photo_at = dict(zip(absolute(photos), photos, strict=True))
    path_named, photo_named = NameMatcher(list(photo_at)), NameMatcher(photos)
    for file, captions in files.items():
        folder = file.absolute().parent
        for caption in captions:
            if not caption.text:
                continue
            photo: str | None
            path = path_named(f"{folder}/{caption.image}")
            if path:
                photo = photo_at[path]
            elif len(files) == 1:  # no other file can claim the name, so the photo may be in any folder
                photo = photo_named(caption.image or "")
            else:
                photo = None
            _add_caption(sources, caption, photo)


def _add_deleted_keywords(sources: Sources, photos: list[str], progress: Progress) -> None:
    """A sidecar does not say which field a deleted word was in, so the word is denied in every field."""
    deleted = rejected_keywords(photos, progress)
    for photo, words in deleted.items():
        sources.denied[photo].append(dict.fromkeys(sources.fields, words))
    if deleted:
        keywords = counted(sum(map(len, deleted.values())), "keyword")
        progress.note(
            f"Found {keywords} that you deleted, in the sidecars of {counted(len(deleted), 'photo')}. "
            'Each counts as a "not".'
        )


def _refuse_if_empty(sources: Sources, photos: list[str], captions_given: bool) -> None:
    if sources.captions or sources.written or sources.denied:
        return
    if sources.unmatched and photos:
        raise InputError(
            f"No name matches a photo. One is {sources.unmatched[0]}, and a photo is {photos[0]}.\n"
            "A name must be the end of a photo's path, with its extension."
        )
    if captions_given:
        raise InputError("Training needs photos, and captions that are not empty.")
    raise InputError(
        "No photo has a caption inside it, in an .xmp sidecar or in a .txt of its name.\n"
        "Name a file of them with --captions, or one of labels with --tuples."
    )
