"""Take a PNG file's pixels and its text apart.

Pillow reads them together: it decodes the pixels to reach the text after them, and refuses them for a long text.

After its signature, a PNG is a row of chunks: a length, a type of four letters, the content, and a checksum.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_HEADER = struct.Struct(">I4s")  # a chunk's length and type
_CHECKSUM_SIZE = 4
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_MAX_TEXT = 64_000_000  # bytes, decompressed


def without_text(file: BinaryIO) -> bytes:
    """The file without its text and its colour profile, which is not applied."""
    kept = [SIGNATURE]
    for kind, length in _chunks(file):
        if kind not in (*_TEXT_CHUNKS, b"iCCP"):
            kept += [_HEADER.pack(length, kind), file.read(length + _CHECKSUM_SIZE)]
    return b"".join(kept)


def texts(file: BinaryIO) -> Iterator[tuple[str, bytes]]:
    """Each text's keyword, in lower case, and the text. The EXIF block has the keyword "exif"."""
    room = _MAX_TEXT
    for kind, length in _chunks(file):
        if kind == b"eXIf":
            yield "exif", file.read(length)
        elif kind in _TEXT_CHUNKS:
            keyword, _, rest = file.read(length).partition(b"\0")
            text = _text(kind, rest, limit=room + 1)
            room -= len(text)
            if room < 0:
                raise ValueError(f"it has more than {_MAX_TEXT:,} bytes of text")
            yield keyword.decode("latin-1").lower(), text


def _text(kind: bytes, rest: bytes, limit: int) -> bytes:
    """The text in what follows a chunk's keyword. No more than `limit` bytes are decompressed."""
    if kind == b"tEXt":
        return rest
    if kind == b"zTXt":  # the compression method, and the text
        return zlib.decompressobj().decompress(rest[1:], limit)
    # An iTXt has a compression flag and method, a language and a translated keyword that each end in 0, and the text.
    text = rest[2:].split(b"\0", 2)[-1]
    if rest.startswith(b"\0"):
        return text
    return zlib.decompressobj().decompress(text, limit)


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's type and length. While the caller has one, the file stands at the start of its content."""
    file_size = file.seek(0, os.SEEK_END)
    offset = len(SIGNATURE)
    while offset + _HEADER.size <= file_size:
        file.seek(offset)
        length, kind = _HEADER.unpack(file.read(_HEADER.size))
        yield kind, min(length, file_size - offset)  # a damaged length must not become a huge read
        if kind == b"IEND":
            return
        offset += _HEADER.size + length + _CHECKSUM_SIZE
