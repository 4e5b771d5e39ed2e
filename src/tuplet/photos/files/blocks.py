"""Find the blocks of XMP, EXIF and IPTC in a photo's file, without decoding its pixels."""

import mmap
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image, TiffImagePlugin, TiffTags

from tuplet.photos.files import iptc, png
from tuplet.photos.files.finding import RAW_SUFFIXES
from tuplet.photos.files.opening import open_image, photo_file

_JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_JPEG_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"  # then a name, the whole's length, and this part's place
_JPEG_RESOURCES = b"Photoshop 3.0\0"
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_PROFILE = "raw profile type "  # how ImageMagick, GIMP and digiKam keep a block: in hex, under three lines


@dataclass
class Blocks:
    xmp: list[bytes] = field(default_factory=list)
    exif: dict[int, Any] = field(default_factory=dict)  # by tag, from the main directory and the Exif one
    gps: dict[int, Any] = field(default_factory=dict)
    big_endian: bool = False  # of the EXIF
    iptc: bytes = b""
    texts: dict[str, bytes] = field(default_factory=dict)  # a PNG's by keyword, and a JPEG's or a GIF's "comment"
    unread: list[str] = field(default_factory=list)  # why there may be more than this


def read_blocks(photo: str | os.PathLike[str]) -> Blocks:
    blocks = Blocks()
    with photo_file(photo) as file:
        start = file.read(8)
        file.seek(0)
        if start == png.SIGNATURE:
            _read_png(file, blocks)
        elif start.startswith(_TIFF_STARTS):  # as most RAW formats are, too
            _read_tiff(file, blocks)
        elif (suffix := Path(photo).suffix.lower()) in RAW_SUFFIXES:
            blocks.xmp = _scanned_packets(file)
            blocks.unread.append(f"Tuplet reads only the XMP of this kind of {suffix} file")
        else:
            _read_other(file, blocks)
    return blocks


def _read_exif(blocks: Blocks, load: Callable[[Image.Exif], object]) -> None:
    exif = Image.Exif()
    try:
        load(exif)
        blocks.big_endian = exif.endian == ">"
        blocks.exif = dict(exif)
        blocks.exif |= exif.get_ifd(ExifTags.IFD.Exif)
        blocks.gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
    except Exception as error:  # Pillow raises many kinds on a damaged block
        blocks.unread.append(f"its EXIF is damaged ({error})")


def _read_exif_block(blocks: Blocks, block: bytes | None) -> None:
    if block:
        _read_exif(blocks, lambda exif: exif.load(block))


def _read_png(file: BinaryIO, blocks: Blocks) -> None:
    for keyword, text in png.texts(file):
        if keyword.startswith(_PNG_PROFILE):
            keyword = keyword.removeprefix(_PNG_PROFILE)
            text = bytes.fromhex(text.split(b"\n", 3)[-1].decode("ascii"))
        if keyword in ("xml:com.adobe.xmp", "xmp") or text.startswith(_JPEG_XMP):
            blocks.xmp.append(text.removeprefix(_JPEG_XMP))
        elif keyword in ("exif", "app1"):
            _read_exif_block(blocks, text)
        elif keyword in ("iptc", "8bim"):
            blocks.iptc += iptc.within_resources(text) if text.startswith(b"8BIM") else text
        else:
            blocks.texts[keyword] = text


def _read_tiff(file: BinaryIO, blocks: Blocks) -> None:
    header = file.read(16)
    big = b"+" in header[:4]
    directory = TiffImagePlugin.ImageFileDirectory_v2(header if big else header[:8])
    start = file.seek(directory.next)
    directory.load(file)

    def block(tag: int) -> bytes:
        if tag not in directory.tagtype:
            return b""
        directory.tagtype[tag] = TiffTags.UNDEFINED  # programs also declare these as text, or as long integers
        value = directory[tag]
        return value[0] if isinstance(value, tuple) else value

    def load(exif: Image.Exif) -> None:
        exif.bigtiff, exif.endian = big, "<" if header.startswith(b"II") else ">"
        exif.load_from_fp(file, start)
        for tag in (TiffImagePlugin.XMP, TiffImagePlugin.IPTC_NAA_CHUNK, TiffImagePlugin.PHOTOSHOP_CHUNK):
            if tag in exif:
                del exif[tag]

    _read_exif(blocks, load)
    if packet := block(TiffImagePlugin.XMP):
        blocks.xmp.append(packet)
    blocks.iptc = block(TiffImagePlugin.IPTC_NAA_CHUNK) or iptc.within_resources(block(TiffImagePlugin.PHOTOSHOP_CHUNK))


def _read_other(file: BinaryIO, blocks: Blocks) -> None:
    image = open_image(file)
    info: dict[Any, Any] = image.info
    if image.format == "HEIF":  # as a Pillow image, it has had its orientation taken out
        from pi_heif import open_heif

        info = open_heif(file).info
        blocks.iptc = b"".join(item["data"] for item in info.get("metadata", []) if item["type"] == "iptc")
    if image.format == "AVIF" and info.get("exif"):
        info = info | {"exif": _as_saved(file, info["exif"])}
    _read_exif_block(blocks, info.get("exif"))
    if comment := info.get("comment"):
        blocks.texts["comment"] = comment
    if hasattr(image, "applist"):
        _read_jpeg_segments([content for _, content in image.applist], blocks)
    elif image.format == "GIF":
        blocks.xmp = _scanned_packets(file)
    elif packet := info.get("xmp"):
        blocks.xmp = [packet]


def _as_saved(file: BinaryIO, exif: bytes) -> bytes:
    """To correct an AVIF's orientation, Pillow writes its EXIF again, with "?" for every letter outside ASCII."""
    exif = exif.removeprefix(b"Exif\0\0")
    file.seek(0)
    content = file.read()
    start = content.find(exif[:8])
    return exif if exif in content or start < 0 else content[start:]


def _read_jpeg_segments(segments: list[bytes], blocks: Blocks) -> None:
    """A segment holds 64 kB, so a longer block comes in parts."""

    def after(start: bytes) -> list[bytes]:
        return [segment.removeprefix(start) for segment in segments if segment.startswith(start)]

    blocks.xmp = after(_JPEG_XMP)
    parts = sorted((*struct.unpack_from(">32s4xI", part), part[40:]) for part in after(_JPEG_MORE_XMP))
    for name in {name for name, _, _ in parts}:
        if any(name in packet for packet in blocks.xmp):  # any other is left over from an earlier save
            blocks.xmp.append(b"".join(content for other, _, content in parts if other == name))
    blocks.iptc = iptc.within_resources(b"".join(after(_JPEG_RESOURCES)))


def _scanned_packets(file: BinaryIO) -> list[bytes]:
    """A file's first XMP packet. Its wrapper exists so that it can be found in a format of any kind."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for opening, closing in ((b"<?xpacket begin=", b"<?xpacket end="), (b"<x:xmpmeta", b"</x:xmpmeta>")):
            start = content.find(opening)
            if start >= 0 and (end := content.find(closing, start)) >= 0:
                return [content[start : content.find(b">", end) + 1]]
    return []
