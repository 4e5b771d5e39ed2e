"""All of a photo's metadata as one XMP packet, as its sidecar must hold it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from tuplet.photos.files import exif, iptc
from tuplet.photos.files.blocks import Blocks, read_blocks
from tuplet.photos.files.keyword_lists import PLAIN, add_keywords, keywords_in
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import NotXmpError, Packet, Property, Value

_PNG_TEXTS = {"title": "dc:title", "description": "dc:description", "author": "dc:creator", "copyright": "dc:rights"}
# Where the blocks disagree, the second value is kept in the older property of the same meaning.
_OLDER_NAMES = {"dc:description": "tiff:ImageDescription", "dc:creator": "tiff:Artist", "dc:rights": "tiff:Copyright"}


class Metadata(NamedTuple):
    xmp: Packet
    unread: list[str]  # the reasons that the photo may have more than this
    has_all_keywords: bool  # False if some could not be decoded


def read_metadata(files: Sequence[str | os.PathLike[str]], encoding: str = "utf-8-sig") -> Metadata:
    """The metadata of one photo, which may be several files, such as a RAW file and its JPEG.

    Keywords are pooled. For any other property an earlier file wins, and within a file XMP, then IPTC, then EXIF.
    """
    packet = Packet()
    decode = TextDecoder(encoding)
    unread = []
    for file in files:
        blocks = read_blocks(file)
        file_packet = embedded_xmp(blocks)
        if packet.is_empty():
            packet = file_packet
        else:
            packet.complete(file_packet)
            add_keywords(packet, keywords_in(file_packet))
        for name, values in other_properties(blocks, decode):
            _merge(packet, name, values)
        unread += blocks.unread
    if decode.problem:
        unread.append(decode.problem)
    return Metadata(packet, unread, has_all_keywords=iptc.KEYWORDS_PLACE not in decode.failed)


def embedded_xmp(blocks: Blocks) -> Packet:
    """A file's XMP packets, merged into one. A damaged one is noted in `blocks.unread`."""
    packet = Packet()
    for content in blocks.xmp:
        try:
            packet.complete(Packet.embedded(content))
        except NotXmpError as error:
            blocks.unread.append(f"its XMP is damaged: {error}")
    packet.remove("xmpNote:HasExtendedXMP")  # points to a part that is now here
    return packet


def other_properties(blocks: Blocks, decode: TextDecoder) -> list[Property]:
    """IPTC's fields, EXIF's tags and a PNG's texts as XMP properties, in that order, and without blank values.

    A damaged IPTC record is noted in `blocks.unread`.
    """
    properties: list[Property] = []
    try:
        properties += iptc.properties(blocks.iptc, decode).items()
    except ValueError as error:
        blocks.unread.append(str(error))
    properties += exif.properties(blocks, decode)
    for keyword, name in _PNG_TEXTS.items():
        text = decode(blocks.texts.get(keyword, b""), "its PNG fields", marked="latin-1")
        properties.append((name, [text]))
    return [(name, list(filter(None, values))) for name, values in properties if any(values)]


def _merge(packet: Packet, name: str, values: Sequence[Value]) -> None:
    """Add a property to the packet, without replacing a value that it has."""
    if name == PLAIN:
        add_keywords(packet, [(str(word),) for word in values])
    elif not packet.has_value(name):
        packet.put(name, values)
    elif name in _OLDER_NAMES and not packet.has_value(_OLDER_NAMES[name]):
        earlier = packet.values(name)
        if any(value not in earlier for value in values):
            packet.put(_OLDER_NAMES[name], values)
