"""The photos of one call: files and folders, images in memory, or a mix of them.

A file's result is named by its path. An image in memory has a *key*: its place in what the caller passed, or its key
in a mapping. Its result is named `<image KEY>`, which is no path, and holds the key too.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.errors import InputError
from tuplet.io.paths import absolute
from tuplet.photos.encoder import PhotoEncoder, Pixels
from tuplet.photos.files.finding import find_photos
from tuplet.progress import Progress

if TYPE_CHECKING:
    from PIL.Image import Image

InMemory: TypeAlias = "Image | np.ndarray"
Photo: TypeAlias = "str | os.PathLike[str] | InMemory"
Photos: TypeAlias = "Photo | Iterable[Photo] | Mapping[str, InMemory] | Mapping[int, InMemory]"
Key: TypeAlias = str | int


class Input(NamedTuple):
    """One photo, ready for the encoder."""

    name: str
    source: str | Pixels  # a file's absolute path, or an image's pixels


class _Keyed(NamedTuple):
    """What the caller gave as an image, not yet looked at."""

    key: Key
    image: object

    @property
    def name(self) -> str:
        return f"<image {self.key}>"


def find_inputs(photos: Photos, exclude: Collection[str]) -> Sequence[str | _Keyed] | Iterator[str | _Keyed]:
    """Each file and each image. It is a list, unless listing them would draw images that do not exist yet."""
    entries = _entries(photos)
    paths: list[str] = []
    for entry in entries:
        if isinstance(entry, str):
            paths.append(entry)
            continue
        mixed = _with_folders_searched(chain(paths, [entry], entries), exclude)
        is_in_memory = isinstance(photos, list | tuple | dict | np.ndarray) or _is_one_photo(photos)
        return list(mixed) if is_in_memory else mixed
    return find_photos(paths, exclude)


class Inputs:
    """Gives each photo that `find_inputs` found, once and in order.

    An image is cut down to the encoder's pixels before the next is drawn. So a generator is never held at full size,
    and it may close or overwrite each image once it is asked for another.
    """

    def __init__(
        self,
        found: Sequence[str | _Keyed] | Iterator[str | _Keyed],
        encoder: PhotoEncoder,
        progress: Progress,
        *,
        limit: int | None = None,
        with_previews: bool = False,
    ) -> None:
        self.keys: dict[str, Key] = {}  # by name, of the images in memory that have been drawn
        self.previews: dict[str, bytes] = {}  # the same images, as small JPEGs for the page
        self.total: int | None = None  # unknown for a generator of images
        self._encoder = encoder
        self._progress = progress
        self._with_previews = with_previews
        self._names: list[str] | None = None
        if isinstance(found, Sequence):
            found = found[:limit]
            self.total = len(found)
            self._names = [photo if isinstance(photo, str) else photo.name for photo in found]
            self._inputs = self._prepared(found)
        else:
            self._inputs = self._prepared(islice(found, limit))

    def __iter__(self) -> Iterator[Input]:
        return self._inputs

    def names(self) -> list[str]:
        """The names of all the photos. To learn them, a generator is drawn to its end, and its pixels are held."""
        if self._names is None:
            inputs = list(self._inputs)
            self._inputs = iter(inputs)
            self._names = [photo.name for photo in inputs]
            self.total = len(inputs)
        return self._names

    def _prepared(self, photos: Iterable[str | _Keyed]) -> Iterator[Input]:
        for is_file, run in groupby(photos, _is_path):
            if is_file:
                paths = [path for path in run if isinstance(path, str)]
                yield from map(Input, paths, absolute(paths))
            else:
                yield from self._prepared_images(image for image in run if isinstance(image, _Keyed))

    def _prepared_images(self, images: Iterable[_Keyed]) -> Iterator[Input]:
        from tuplet.photos.files.opening import UnreadablePhotoError
        from tuplet.photos.gallery import snapshot

        for image in images:
            try:
                picture = _picture(image, self._encoder)
            except UnreadablePhotoError as error:
                self._progress.skip(image.name, str(error))
                continue
            self.keys[image.name] = image.key
            if self._with_previews:
                self.previews[image.name] = snapshot(picture, len(self.previews))
            yield Input(image.name, self._encoder.geometry.fit(picture))


def example_vectors(photos: "Photos | None", encoder: PhotoEncoder) -> tuple[list[str], list[Floats]]:
    """The names and vectors of the photos that a search's matches should be like. Each of them must be readable."""
    from tuplet.photos.files.opening import UnreadablePhotoError

    names: list[str] = []
    vectors: list[Floats] = []
    for photo in _entries(() if photos is None else photos):
        name = photo if isinstance(photo, str) else photo.name
        try:
            source = photo if isinstance(photo, str) else encoder.geometry.fit(_picture(photo, encoder))
            (encoded,) = encoder.encode([source])
            if encoded.vector is None:
                raise UnreadablePhotoError(encoded.error)
        except UnreadablePhotoError as error:
            raise InputError(f"Cannot search for photos like {name}: {error}") from None
        names.append(name)
        vectors.append(encoded.vector.astype(np.float32))
    return names, vectors


def only_paths(photos: Photos) -> list[str]:
    """The files and folders given, where images in memory will not do."""
    paths = []
    for photo in _entries(photos):
        if not isinstance(photo, str):
            kind = type(photo.image).__name__
            raise InputError(
                f"This takes photos as files and folders, and was given one of type {kind}. Save it first."
            )
        paths.append(photo)
    return paths


def _picture(image: _Keyed, encoder: PhotoEncoder) -> "Image":
    from tuplet.photos.files.decoding import side_needed
    from tuplet.photos.images import as_picture

    return as_picture(image.image, image.name, side_needed(encoder.geometry))


def _with_folders_searched(entries: Iterable[str | _Keyed], exclude: Collection[str]) -> Iterator[str | _Keyed]:
    """The entries, with each folder replaced by its photos. A file that is reached twice comes once."""
    seen: set[str] = set()
    for is_file, run in groupby(entries, _is_path):
        if not is_file:
            yield from run
            continue
        files = find_photos([path for path in run if isinstance(path, str)], exclude)
        for file, whole_path in zip(files, absolute(files), strict=True):
            if whole_path not in seen:
                seen.add(whole_path)
                yield file


def _entries(photos: Photos) -> Iterator[str | _Keyed]:
    """What the caller passed, one by one: a path as text, and anything else with its key."""
    if isinstance(photos, Mapping):
        yield from _mapping_entries(photos)
        return
    items = photos if isinstance(photos, Iterable) and not _is_one_photo(photos) else [photos]
    for place, item in enumerate(items):
        yield os.fspath(item) if isinstance(item, str | os.PathLike) else _Keyed(place, item)


def _mapping_entries(images: Mapping[str, InMemory] | Mapping[int, InMemory]) -> Iterator[_Keyed]:
    names: set[str] = set()
    for key, image in images.items():
        entry = _Keyed(int(key) if isinstance(key, Integral) else str(key), image)
        if isinstance(image, str | os.PathLike):
            raise InputError(f"{key!r} maps to {image!r}, and a mapping's values must be images. Give paths as a list.")
        if entry.name in names:
            raise InputError(f"Two keys both read as {entry.key}. Give each image a name of its own.")
        names.add(entry.name)
        yield entry


def _is_one_photo(photos: object) -> bool:
    if isinstance(photos, np.ndarray):
        return photos.ndim not in (1, 4)  # a column of paths or images, and a batch
    return isinstance(photos, str | bytes | os.PathLike) or not isinstance(photos, Iterable)


def _is_path(entry: str | _Keyed) -> bool:
    return isinstance(entry, str)
