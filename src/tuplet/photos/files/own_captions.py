"""Find a photo's caption where photo programs keep one: in a file beside it, or inside it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tuplet.photos.files.beside import RawTwins, beside
from tuplet.photos.files.blocks import read_blocks
from tuplet.photos.files.metadata import embedded_xmp, other_properties
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.files.placeholders import is_placeholder
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import NotXmpError, Packet
from tuplet.progress import SILENT, Progress

_DESCRIPTIONS = ("dc:description", "tiff:ImageDescription", "exif:UserComment")
_TITLES = ("photoshop:Headline", "dc:title")
_MAX_NOTE = 1_000_000  # bytes
_TAKEOUT_NAME = 46  # characters before .json, where Google Takeout cuts a name


@dataclass
class OwnCaptions:
    """A file that cannot be read, or text that is neither UTF-8 nor in `encoding`, goes to `progress.skip`."""

    encoding: str = "utf-8-sig"
    progress: Progress = SILENT
    _twins: RawTwins = field(default_factory=RawTwins, init=False, repr=False)

    def read(self, photo: str | os.PathLike[str]) -> str:
        """The first text that a person wrote, or nothing."""
        decode = TextDecoder(self.encoding)
        texts = map(str.strip, self._texts(Path(photo), decode))
        caption = next((text for text in texts if not is_placeholder(text, Path(photo).stem)), "")
        if decode.problem:
            self.progress.skip(f"text of {photo}", decode.problem)
        return caption

    def _texts(self, photo: Path, decode: TextDecoder) -> Iterator[str]:
        """A sidecar holds the latest edits, so it comes first. Titles come last."""
        packets = list(self._sidecars(photo))
        for packet in packets:
            yield from _in_packet(packet, _DESCRIPTIONS)
        yield from self._notes(photo, decode)
        yield from self._takeout_descriptions(photo)
        titles = [title for packet in packets for title in _in_packet(packet, _TITLES)]
        for file in (photo, *self._twins.of(photo)):
            try:
                blocks = read_blocks(file)
            except UnreadablePhotoError as error:
                if file == photo:
                    self.progress.skip(str(photo), str(error))
                continue
            packet = embedded_xmp(blocks)
            yield from _in_packet(packet, _DESCRIPTIONS)
            others = list(other_properties(blocks, decode))
            yield from (str(values[0]) for name, values in others if name in _DESCRIPTIONS)
            yield decode(blocks.texts.get("comment", b"").strip(b"\0"), "its comment")
            titles += _in_packet(packet, _TITLES)
            titles += [str(values[0]) for name, values in others if name in _TITLES]
        yield from titles

    def _sidecars(self, photo: Path) -> Iterator[Packet]:
        for sidecar in self._twins.sidecars(photo):
            try:
                yield Packet(sidecar.read_bytes())
            except (NotXmpError, OSError) as error:
                self.progress.skip(str(sidecar), getattr(error, "strerror", None) or str(error))

    def _notes(self, photo: Path, decode: TextDecoder) -> Iterator[str]:
        for note in [*beside(photo, ".txt"), *beside(photo, ".caption")]:
            try:
                if note.stat().st_size > _MAX_NOTE:
                    self.progress.skip(str(note), "it is too long for a caption")
                else:
                    yield decode(note.read_bytes(), note.name)
            except OSError as error:
                self.progress.skip(str(note), error.strerror or str(error))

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


def _in_packet(packet: Packet, names: tuple[str, ...]) -> list[str]:
    return [text for name in names for text in packet.english_first(name)]


def _takeout_files(photo: Path) -> list[Path]:
    """Google Takeout describes a(1).jpg in a.jpg(1).json, and a-edited.jpg in a.jpg.json."""
    stem, copy = re.split(r"(?=\(\d+\)$|$)", photo.stem.removesuffix("-edited"), maxsplit=1)
    starts = (stem + photo.suffix, f"{stem}{photo.suffix}.supplemental-metadata", stem)
    names = [f"{photo.name}.json", *(f"{start[:_TAKEOUT_NAME]}{copy}.json" for start in starts)]
    paths = [os.path.join(photo.parent, name) for name in dict.fromkeys(names)]
    return [Path(path) for path in paths if os.path.isfile(path) and os.path.getsize(path) <= _MAX_NOTE]
