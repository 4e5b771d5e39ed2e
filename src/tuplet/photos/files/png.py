"""Take a PNG file's pixels and its text apart.

Pillow reads them together: it decodes the pixels to reach the text after them, and refuses them for a long text.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_MAX_TEXT = 64_000_000  # bytes, unpacked


def without_text(file: BinaryIO) -> bytes:
    """The file without its text and its colour profile, which is not applied."""
    kept = [SIGNATURE]
    for kind, length in _chunks(file):
        if kind not in (*_TEXT_CHUNKS, b"iCCP"):
            kept += [struct.pack(">I4s", length, kind), file.read(length + 4)]
    return b"".join(kept)


def texts(file: BinaryIO) -> Iterator[tuple[str, bytes]]:
    """Each text with its keyword, in lower case. The EXIF block has the keyword "exif"."""
    room = _MAX_TEXT
    for kind, length in _chunks(file):
        if kind == b"eXIf":
            yield "exif", file.read(length)
        elif kind in _TEXT_CHUNKS:
            keyword, _, text = file.read(length).partition(b"\0")
            packed = kind == b"zTXt" or (kind == b"iTXt" and text[:1] != b"\0")
            if kind != b"tEXt":
                text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
            if packed:
                text = zlib.decompressobj().decompress(text, room + 1)
            room -= len(text)
            if room < 0:
                raise ValueError(f"it has more than {_MAX_TEXT:,} bytes of text")
            yield keyword.decode("latin-1").lower(), text


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's type and length, with the file at its content."""
    size = file.seek(0, 2)
    place = file.seek(len(SIGNATURE))
    while len(header := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        yield kind, min(length, size - place)
        if kind == b"IEND":
            return
        place = file.seek(place + 12 + length)
