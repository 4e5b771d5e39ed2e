"""Find a photo's caption where photo programs keep one: in a file beside it, or inside it."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tuplet.photos.files.beside import RawTwins, beside, failure_reason
from tuplet.photos.files.blocks import Blocks, read_blocks
from tuplet.photos.files.metadata import embedded_xmp, other_properties
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.files.placeholders import is_placeholder
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import NotXmpError, Packet, Property
from tuplet.progress import SILENT, Progress

_DESCRIPTIONS = ("dc:description", "tiff:ImageDescription", "exif:UserComment")
_TITLES = ("photoshop:Headline", "dc:title")
_MAX_NOTE_SIZE = 1_000_000  # bytes
_TAKEOUT_NAME_LENGTH = 46  # characters before .json, where Google Takeout cuts a name
_COPY_NUMBER = re.compile(r"\(\d+\)$")


class OwnCaptions:
    """Reads photos' own captions.

    `encoding` is that of text that is not UTF-8. A file or a text that cannot be read goes to `progress.skip`.
    """

    def __init__(self, encoding: str = "utf-8-sig", progress: Progress = SILENT) -> None:
        self.encoding = encoding
        self.progress = progress
        self._twins = RawTwins()

    def __repr__(self) -> str:
        return f"OwnCaptions(encoding={self.encoding!r})"

    def read(self, photo: str | os.PathLike[str]) -> str:
        """The first of the photo's texts that a person wrote, or "" if there is none."""
        path = Path(photo)
        decode = TextDecoder(self.encoding)
        texts = map(str.strip, self._texts(path, decode))
        caption = next((text for text in texts if not is_placeholder(text, path.stem)), "")
        if decode.problem:
            self.progress.skip(f"text of {photo}", decode.problem)
        return caption

    def _texts(self, photo: Path, decode: TextDecoder) -> Iterator[str]:
        """The texts that may be the caption, best first. A source is read only when those before it gave none.

        A sidecar holds the latest edits, so its description comes first. Titles, from any source, come last.
        """
        titles = []
        for packet in self._sidecars(photo):
            yield from _in_packet(packet, _DESCRIPTIONS)
            titles += _in_packet(packet, _TITLES)
        yield from self._notes(photo, decode)
        yield from self._takeout_descriptions(photo)
        for blocks in self._blocks(photo):
            packet = embedded_xmp(blocks)
            yield from _in_packet(packet, _DESCRIPTIONS)
            properties = other_properties(blocks, decode)
            yield from _among(properties, _DESCRIPTIONS)
            yield decode(blocks.texts.get("comment", b"").strip(b"\0"), "its comment")
            titles += _in_packet(packet, _TITLES) + _among(properties, _TITLES)
        yield from titles

    def _sidecars(self, photo: Path) -> list[Packet]:
        packets = []
        for sidecar in self._twins.sidecars(photo):
            try:
                packets.append(Packet(sidecar.read_bytes()))
            except (NotXmpError, OSError) as error:
                self.progress.skip(str(sidecar), failure_reason(error))
        return packets

    def _notes(self, photo: Path, decode: TextDecoder) -> Iterator[str]:
        """The text files beside the photo."""
        for note in beside(photo, ".txt") + beside(photo, ".caption"):
            try:
                if note.stat().st_size > _MAX_NOTE_SIZE:
                    self.progress.skip(str(note), "it is too long for a caption")
                else:
                    yield decode(note.read_bytes(), note.name)
            except OSError as error:
                self.progress.skip(str(note), failure_reason(error))

    def _takeout_descriptions(self, photo: Path) -> Iterator[str]:
        for path in _takeout_files(photo):
            try:
                content = json.loads(path.read_bytes())
            except (OSError, ValueError, RecursionError) as error:
                if photo.suffix in path.name:  # a.json may be anything, and a.jpg.json is about the photo
                    self.progress.skip(str(path), f"it cannot be read as JSON ({error})")
                continue
            if isinstance(content, dict) and isinstance(content.get("description"), str):
                yield content["description"]

    def _blocks(self, photo: Path) -> Iterator[Blocks]:
        """The metadata inside the photo, and then inside each of its RAW twins."""
        for file in (photo, *self._twins.of(photo)):
            try:
                yield read_blocks(file)
            except UnreadablePhotoError as error:
                if file == photo:
                    self.progress.skip(str(photo), str(error))


def _in_packet(packet: Packet, names: tuple[str, ...]) -> list[str]:
    return [text for name in names for text in packet.english_first(name)]


def _among(properties: list[Property], names: tuple[str, ...]) -> list[str]:
    return [str(values[0]) for name, values in properties if name in names]


def _takeout_files(photo: Path) -> list[Path]:
    """The JSON files that describe the photo, under any of the names that Google Takeout gives them.

    It describes a(1).jpg in a.jpg(1).json, and a-edited.jpg in a.jpg.json.
    """
    numbered_stem = photo.stem.removesuffix("-edited")
    stem = _COPY_NUMBER.sub("", numbered_stem)
    copy_number = numbered_stem.removeprefix(stem)
    names = [f"{photo.name}.json"]
    for start in (stem + photo.suffix, f"{stem}{photo.suffix}.supplemental-metadata", stem):
        names.append(f"{start[:_TAKEOUT_NAME_LENGTH]}{copy_number}.json")
    paths = [os.path.join(photo.parent, name) for name in dict.fromkeys(names)]
    return [Path(path) for path in paths if os.path.isfile(path) and os.path.getsize(path) <= _MAX_NOTE_SIZE]
