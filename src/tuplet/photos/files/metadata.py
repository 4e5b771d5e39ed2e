"""Captions and keywords where photo programs keep them: inside the photo, or in a file beside it."""

import mmap
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image, IptcImagePlugin

from tuplet.io.tables import open_text
from tuplet.photos.files.decoding import UnreadablePhotoError, opened
from tuplet.photos.files.finding import RAW_SUFFIXES
from tuplet.photos.files.xmp import NotXmpError, Packet

_CAPTION, _KEYWORDS = (2, 120), (2, 25)  # IPTC's data sets


class Embedded(NamedTuple):
    xmp: Packet
    caption: str
    keywords: list[str]  # IPTC's and Windows'. Those of `xmp` are not repeated here.


def beside(photo: str | os.PathLike[str], suffix: str) -> list[Path]:
    """Those of NAME.EXT.suffix and NAME.suffix that exist, in that order."""
    bases = (os.fspath(photo), os.fspath(Path(photo).with_suffix("")))
    spellings = ((Path(base + suffix), Path(base + suffix.upper())) for base in dict.fromkeys(bases))
    return [found for pair in spellings if (found := next(filter(Path.is_file, pair), None))]


def read_embedded(photo: str | os.PathLike[str]) -> Embedded:
    """The caption is XMP's, else IPTC's, else EXIF's."""
    try:
        with opened(photo, preview=False) as image:
            exif = image.getexif()  # for a PNG, this also reads the chunks that follow the pixels
            iptc: Any = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
            packet = image.info.get("xmp") or b""
    except UnreadablePhotoError:
        if Path(photo).suffix.lower() not in RAW_SUFFIXES:
            raise
        exif, iptc, packet = Image.Exif(), {}, _scanned_packet(photo)  # Pillow reads only RAW files that are TIFF
    xmp = Packet()
    with suppress(NotXmpError):
        xmp = Packet(packet.encode() if isinstance(packet, str) else bytes(packet).rstrip(b"\0"))

    def windows(tag: int) -> str:
        return bytes(exif.get(tag, b"")).decode("utf-16-le", errors="replace").rstrip("\0")

    # Cameras fill EXIF's description with their own name, so a comment typed in Windows goes before it.
    captions = [xmp.description(), *_texts(iptc.get(_CAPTION)), windows(ExifTags.Base.XPComment)]
    captions += _texts(exif.get(ExifTags.Base.ImageDescription))
    keywords = _texts(iptc.get(_KEYWORDS)) + windows(ExifTags.Base.XPKeywords).split(";")
    caption = next(filter(None, map(str.strip, captions)), "")
    return Embedded(xmp, caption, [word.strip() for word in keywords if word.strip()])


def read_own_caption(photo: str | os.PathLike[str], encoding: str = "utf-8-sig") -> str:
    """From a sidecar, which holds the latest edits, else from a .txt file, else from inside the photo."""
    for sidecar in beside(photo, ".xmp"):
        try:
            if caption := Packet(sidecar.read_bytes()).description().strip():
                return caption
        except (NotXmpError, OSError) as error:
            raise UnreadablePhotoError(f"its sidecar {sidecar.name} cannot be read: {error}") from error
    for note in beside(photo, ".txt"):
        with open_text(note, encoding) as lines:
            if caption := "".join(lines).strip():
                return caption
    return read_embedded(photo).caption


def _scanned_packet(photo: str | os.PathLike[str]) -> bytes:
    """A file's first XMP packet. Its wrapper exists so that it can be found in a format of any kind."""
    with (
        suppress(OSError, ValueError),  # it cannot be read, or is empty
        Path(photo).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        if (start := content.find(b"<?xpacket begin=")) >= 0:
            return content[start : max(start, content.find(b"<?xpacket end=", start))]
    return b""


def _texts(value: Any) -> list[str]:
    """IPTC and EXIF text is UTF-8 where it is valid as such, else Windows-1252, as photo programs write it."""
    found = []
    for text in value if isinstance(value, list | tuple) else [value or b""]:
        raw = text.encode("latin-1", errors="replace") if isinstance(text, str) else text  # undoes Pillow's guess
        try:
            found.append(raw.decode().rstrip("\0"))
        except UnicodeDecodeError:
            found.append(raw.decode("cp1252", errors="replace").rstrip("\0"))
    return found
