"""All of a photo's metadata as one XMP packet, as its sidecar must hold it."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tuplet.photos.files import exif, iptc
from tuplet.photos.files.blocks import Blocks, read_blocks
from tuplet.photos.files.keyword_lists import PLAIN, add_keywords, keywords_in
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import NotXmpError, Packet, Value

_PNG_TEXTS = {"title": "dc:title", "description": "dc:description", "author": "dc:creator", "copyright": "dc:rights"}
# Where the blocks disagree, the second value is kept in the older property of the same meaning.
_SECOND_HOMES = {"dc:description": "tiff:ImageDescription", "dc:creator": "tiff:Artist", "dc:rights": "tiff:Copyright"}


class Metadata(NamedTuple):
    xmp: Packet
    unread: list[str]  # why it is not whole
    has_all_keywords: bool


def read_metadata(files: Sequence[str | os.PathLike[str]], encoding: str = "utf-8-sig") -> Metadata:
    """That of one photo, in one file or several. An earlier file's value wins, and then XMP's, IPTC's and EXIF's."""
    packet, decode, unread = Packet(), TextDecoder(encoding), []
    for blocks in map(read_blocks, files):
        own = embedded_xmp(blocks)
        if packet.is_empty():
            packet = own
        else:
            packet.complete(own)
            add_keywords(packet, keywords_in(own))
        for name, values in other_properties(blocks, decode):
            _add(packet, name, values)
        unread += blocks.unread
    if decode.problem:
        unread.append(decode.problem)
    return Metadata(packet, unread, iptc.KEYWORDS not in decode.failed)


def embedded_xmp(blocks: Blocks) -> Packet:
    """A file's packets as one. A damaged one is noted in `blocks.unread`."""
    packet = Packet()
    for content in blocks.xmp:
        try:
            packet.complete(Packet.embedded(content))
        except NotXmpError as error:
            blocks.unread.append(f"its XMP is damaged: {error}")
    packet.remove("xmpNote:HasExtendedXMP")  # points to a part that is now here
    return packet


def other_properties(blocks: Blocks, decode: TextDecoder) -> Iterator[tuple[str, list[Value]]]:
    """IPTC's fields, EXIF's tags and a PNG's texts as XMP properties, in that order, and without blanks."""
    found: list[tuple[str, Sequence[Value]]] = []
    try:
        found += iptc.properties(blocks.iptc, decode).items()
    except ValueError as error:
        blocks.unread.append(str(error))
    found += exif.properties(blocks, decode)
    for keyword, name in _PNG_TEXTS.items():
        found.append((name, [decode(blocks.texts.get(keyword, b""), "its PNG fields", "latin-1")]))
    for name, values in found:
        if filled := [value for value in values if value]:
            yield name, filled


def _add(packet: Packet, name: str, values: list[Value]) -> None:
    if name == PLAIN:
        add_keywords(packet, [(str(word),) for word in values])
    elif not packet.holds(name):
        packet.put(name, values)
    elif name in _SECOND_HOMES and not packet.holds(_SECOND_HOMES[name]):
        held = packet.values(name)
        if not all(value in held for value in values):
            packet.put(_SECOND_HOMES[name], values)
