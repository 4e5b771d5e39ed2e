"""Find the blocks of XMP, EXIF and IPTC in a photo's file, without decoding its pixels.

There is one reader for each family of formats, and each fills in a `Blocks`.
"""

import mmap
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, TiffTags
from PIL.TiffImagePlugin import IPTC_NAA_CHUNK, PHOTOSHOP_CHUNK, XMP, ImageFileDirectory_v2

from tuplet.photos.files import iptc, png
from tuplet.photos.files.finding import RAW_SUFFIXES
from tuplet.photos.files.opening import open_image, photo_file

# How the content of a JPEG's segments starts.
_JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_JPEG_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_JPEG_RESOURCES = b"Photoshop 3.0\0"
_EXTENDED_XMP_HEADER = struct.Struct(">32s4xI")  # the packet's id, its length (skipped), and this part's offset in it

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # II is little-endian, and + is BigTIFF
_PNG_PROFILE = "raw profile type "  # how ImageMagick, GIMP and digiKam keep a block: in hex, under three lines
_XMP_WRAPPERS = ((b"<?xpacket begin=", b"<?xpacket end="), (b"<x:xmpmeta", b"</x:xmpmeta>"))


@dataclass
class Blocks:
    """The metadata of one file, as it is stored."""

    xmp: list[bytes] = field(default_factory=list)
    exif: dict[int, object] = field(default_factory=dict)  # by tag, from the main directory and the Exif one
    gps: dict[int, object] = field(default_factory=dict)
    big_endian: bool = False  # of the EXIF
    iptc: bytes = b""
    texts: dict[str, bytes] = field(default_factory=dict)  # a PNG's by keyword, and a JPEG's or a GIF's "comment"
    unread: list[str] = field(default_factory=list)  # the reasons that the file may have more than this


def read_blocks(photo: str | os.PathLike[str]) -> Blocks:
    """The blocks of a photo's file. One that cannot be read at all raises `UnreadablePhotoError`."""
    blocks = Blocks()
    suffix = Path(photo).suffix.lower()
    with photo_file(photo) as file:
        start = file.read(8)
        file.seek(0)
        if start == png.SIGNATURE:
            _read_png(file, blocks)
        elif start.startswith(_TIFF_STARTS):  # as most RAW formats are, too
            _read_tiff(file, blocks)
        elif suffix in RAW_SUFFIXES:
            blocks.xmp = _scan_for_xmp(file)
            blocks.unread.append(f"Tuplet reads only the XMP of this kind of {suffix} file")
        else:
            _read_with_pillow(file, blocks)
    return blocks


def _read_png(file: BinaryIO, blocks: Blocks) -> None:
    for keyword, text in png.texts(file):
        if keyword.startswith(_PNG_PROFILE):
            keyword = keyword.removeprefix(_PNG_PROFILE)
            hex_digits = text.split(b"\n", 3)[-1]
            text = bytes.fromhex(hex_digits.decode("ascii"))
        if keyword in ("xml:com.adobe.xmp", "xmp") or text.startswith(_JPEG_XMP):
            blocks.xmp.append(text.removeprefix(_JPEG_XMP))
        elif keyword in ("exif", "app1"):
            _read_exif_block(text, blocks)
        elif keyword in ("iptc", "8bim"):
            blocks.iptc += iptc.within_resources(text) if text.startswith(b"8BIM") else text
        else:
            blocks.texts[keyword] = text


def _read_tiff(file: BinaryIO, blocks: Blocks) -> None:
    """A TIFF's first directory holds its EXIF tags, and the other blocks as three more tags."""
    header = file.read(16)
    is_bigtiff = b"+" in header[:4]
    directory = ImageFileDirectory_v2(header if is_bigtiff else header[:8])
    directory_offset = file.seek(directory.next)
    directory.load(file)

    with _noting_exif_damage(blocks):
        exif = Image.Exif()
        exif.bigtiff = is_bigtiff
        exif.endian = "<" if header.startswith(b"II") else ">"
        exif.load_from_fp(file, directory_offset)
        for tag in (XMP, IPTC_NAA_CHUNK, PHOTOSHOP_CHUNK):
            if tag in exif:
                del exif[tag]
        _take_exif(exif, blocks)

    packet = _tiff_bytes(directory, XMP)
    if packet:
        blocks.xmp.append(packet)
    blocks.iptc = _tiff_bytes(directory, IPTC_NAA_CHUNK)
    if not blocks.iptc:
        blocks.iptc = iptc.within_resources(_tiff_bytes(directory, PHOTOSHOP_CHUNK))


def _tiff_bytes(directory: ImageFileDirectory_v2, tag: int) -> bytes:
    """A tag's bytes, or none if it is absent."""
    if tag not in directory.tagtype:
        return b""
    directory.tagtype[tag] = TiffTags.UNDEFINED  # programs also declare these as text, or as long integers
    value = directory[tag]
    return value[0] if isinstance(value, tuple) else value


def _read_with_pillow(file: BinaryIO, blocks: Blocks) -> None:
    image = open_image(file)
    if image.format == "HEIF":
        _read_heif(file, blocks)
        return
    exif = image.info.get("exif")
    if exif and image.format == "AVIF":
        exif = _avif_exif_as_stored(file, exif)
    _read_exif_block(exif, blocks)
    if image.info.get("comment"):
        blocks.texts["comment"] = image.info["comment"]
    if hasattr(image, "applist"):  # JPEG and MPO
        _read_jpeg_segments([content for _, content in image.applist], blocks)
    elif image.format == "GIF":
        blocks.xmp = _scan_for_xmp(file)
    elif image.info.get("xmp"):
        blocks.xmp = [image.info["xmp"]]


def _read_heif(file: BinaryIO, blocks: Blocks) -> None:
    """The file is opened again, because as a Pillow image it has had its orientation taken out."""
    from pi_heif import open_heif

    info = open_heif(file).info
    blocks.iptc = b"".join(item["data"] for item in info.get("metadata", []) if item["type"] == "iptc")
    _read_exif_block(info.get("exif"), blocks)
    if info.get("xmp"):
        blocks.xmp = [info["xmp"]]


def _avif_exif_as_stored(file: BinaryIO, from_pillow: bytes) -> bytes:
    """To correct an AVIF's orientation, Pillow writes its EXIF again, with "?" for every letter outside ASCII.

    The original is found in the file by its 8-byte header. It may run on past its end, which no reader minds.
    """
    exif = from_pillow.removeprefix(b"Exif\0\0")
    file.seek(0)
    content = file.read()
    start = content.find(exif[:8])
    if start < 0 or exif in content:
        return exif
    return content[start:]


def _read_jpeg_segments(segments: list[bytes], blocks: Blocks) -> None:
    """A segment holds 64 kB, so a longer block comes in parts."""
    blocks.xmp = _segments_after(_JPEG_XMP, segments)
    for packet_id, extension in _extended_xmp(segments).items():
        if any(packet_id in packet for packet in blocks.xmp):  # any other is left over from an earlier save
            blocks.xmp.append(extension)
    resources = b"".join(_segments_after(_JPEG_RESOURCES, segments))
    blocks.iptc = iptc.within_resources(resources)


def _extended_xmp(segments: list[bytes]) -> dict[bytes, bytes]:
    """The packets that did not fit in a JPEG's main XMP segment, by id, each put together from its parts."""
    parts = []
    for segment in _segments_after(_JPEG_EXTENDED_XMP, segments):
        packet_id, offset = _EXTENDED_XMP_HEADER.unpack_from(segment)
        parts.append((packet_id, offset, segment[_EXTENDED_XMP_HEADER.size :]))
    contents = defaultdict(list)
    for packet_id, _, content in sorted(parts):
        contents[packet_id].append(content)
    return {packet_id: b"".join(in_order) for packet_id, in_order in contents.items()}


def _segments_after(prefix: bytes, segments: list[bytes]) -> list[bytes]:
    return [segment.removeprefix(prefix) for segment in segments if segment.startswith(prefix)]


def _scan_for_xmp(file: BinaryIO) -> list[bytes]:
    """A file's first XMP packet, if it has one. Its wrapper exists so that it can be found in a format of any kind."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for opening, closing in _XMP_WRAPPERS:
            start = content.find(opening)
            if start < 0:
                continue
            closing_start = content.find(closing, start)
            if closing_start >= 0:
                end = content.find(b">", closing_start) + 1
                return [content[start:end]]
    return []


def _read_exif_block(block: bytes | None, blocks: Blocks) -> None:
    if block:
        with _noting_exif_damage(blocks):
            exif = Image.Exif()
            exif.load(block)
            _take_exif(exif, blocks)


def _take_exif(exif: Image.Exif, blocks: Blocks) -> None:
    blocks.big_endian = exif.endian == ">"
    blocks.exif = dict(exif)
    blocks.exif |= exif.get_ifd(ExifTags.IFD.Exif)
    blocks.gps = exif.get_ifd(ExifTags.IFD.GPSInfo)


@contextmanager
def _noting_exif_damage(blocks: Blocks) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow raises many kinds on a damaged block
        blocks.unread.append(f"its EXIF is damaged ({error})")
