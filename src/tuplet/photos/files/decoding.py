"""Decode a photo of any format as a viewer would show it, within a budget of memory."""

import hashlib
import io
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from tuplet.encoders.geometry import Geometry
from tuplet.parallel.budget import Budget
from tuplet.photos.files import png
from tuplet.photos.files.finding import RAW_SUFFIXES
from tuplet.photos.files.opening import UnreadablePhotoError, check_size, open_image, photo_file, reading_photo

# Pixels decoded for each one of the input, along a side. docs/benchmarks/speed.md has what that costs.
OVERSAMPLING = 1.5
MEMORY = Budget(2_000_000_000)  # bytes, for all of a process's decoders together

_BYTES_PER_PIXEL = {"JPEG": 4, "MPO": 4, "PNG": 5, "GIF": 5, "BMP": 5, "TIFF": 8, "HEIF": 9}  # with the decoder's own
_MOST_BYTES_PER_PIXEL = 16
_AT_ONCE = 13_000_000  # pixels. A larger photo is converted and shrunk in strips.
_STRIP = 1_000_000  # pixels in a strip, roughly
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_TURNS = {  # by EXIF's orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_RAW_ORIENTATIONS = {3: 3, 5: 8, 6: 6}  # by LibRaw's flip


def read_photo(path: str | os.PathLike[str], geometry: Geometry) -> NDArray[np.uint8]:
    """The photo as a viewer shows it, fitted to the encoder."""
    return geometry.fit(decode(path, side_needed(geometry)))


def side_needed(geometry: Geometry) -> int:
    """The fewest pixels along a side that a photo is shrunk to, on its way to this encoder."""
    return int(max(geometry.size) * OVERSAMPLING)


def decode(path: str | os.PathLike[str], side: int) -> Image.Image:
    """The photo in RGB, upright. A large one is shrunk, while both its sides stay as long as `side`."""
    with photo_file(path) as file:
        if Path(path).suffix.lower() in RAW_SUFFIXES:
            return _decode_raw(file, side)
        signature = file.read(8)
        if signature == png.SIGNATURE:
            return _decode(io.BytesIO(png.without_text(file)), side)
        if signature.startswith(_JPEG_START):
            return _decode_jpeg(file, side)
        return _decode(file, side)


def decode_image(image: Image.Image, side: int) -> Image.Image:
    """What `decode` does, for an image that the caller has opened or made.

    The image's pixels and metadata stay as they are. If it is RGB and upright already, it is itself returned.
    """
    with reading_photo():
        check_size(image.width, image.height)
        if isinstance(image, ImageFile.ImageFile) and image.tile:
            return _decode_unloaded(image, side)
        with MEMORY.reserved(_bytes_to_convert(image)):
            return _upright_rgb(image, side)


def _decode_unloaded(image: ImageFile.ImageFile, side: int) -> Image.Image:
    """Decode an image whose pixels are still in its open file, and so cannot have been edited.

    A JPEG is decoded apart from the image, at the smaller scale that its file would get. That gives the same pixels
    as the file does, and leaves the caller's image unloaded.
    """
    file = image.fp
    if file is None:
        raise UnreadablePhotoError("its file was closed before its pixels were loaded")
    is_drafted = bool(image.decoderconfig)  # the caller has asked for another scale or mode
    if image.format in ("JPEG", "MPO") and image.tell() == 0 and not is_drafted:
        return _decode_jpeg(cast(BinaryIO, file), side, _orientation(image))
    with MEMORY.reserved(_bytes_needed(image, image.width * image.height)):
        return _upright_rgb(image, side)


def _decode_jpeg(file: BinaryIO, side: int, orientation: int | None = None) -> Image.Image:
    """Pillow calls a JPEG truncated even if only its end marker is missing, which any viewer forgives."""
    try:
        return _decode(file, side, orientation)
    except OSError:
        file.seek(0)
        content = file.read()
        if not _lacks_only_its_end(content):
            raise
        return _decode(io.BytesIO(content + _JPEG_END), side, orientation)


def _decode(file: BinaryIO, side: int, orientation: int | None = None) -> Image.Image:
    image = open_image(file)
    full_size = image.width * image.height
    image.draft(None, (side, side))  # a JPEG is decoded at 1/2, 1/4 or 1/8 scale
    with MEMORY.reserved(_bytes_needed(image, full_size)):
        try:
            return _upright_rgb(image, side, orientation)
        finally:
            del image  # before another decoder takes its share


def _upright_rgb(image: Image.Image, side: int, orientation: int | None = None) -> Image.Image:
    """`orientation` overrules the image's own."""
    image.load()  # first, because Pillow turns a TIFF as it loads, and then forgets its orientation
    orientation = orientation or _orientation(image)
    if image.width * image.height > _AT_ONCE:
        return _turned(_shrunk(image, side), orientation)
    return _turned(_in_rgb(image, _white(image)), orientation)


def _turned(image: Image.Image, orientation: int) -> Image.Image:
    if orientation not in _TURNS:
        return image
    return image.transpose(_TURNS[orientation])


def _bytes_needed(image: Image.Image, full_size: int) -> int:
    """The memory to decode and convert an image. `full_size` is its number of pixels before any `draft`."""
    needed = image.width * image.height * _BYTES_PER_PIXEL.get(image.format or "", _MOST_BYTES_PER_PIXEL)
    if image.info.get("progressive"):  # holds every coefficient until the last scan
        needed += 2 * len(image.getbands()) * full_size
    return needed + _bytes_to_convert(image)


def _bytes_to_convert(image: Image.Image) -> int:
    pixels = image.width * image.height
    converted_at_once = pixels if pixels <= _AT_ONCE else _STRIP
    return converted_at_once * _MOST_BYTES_PER_PIXEL


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # a viewer shows a photo whatever is wrong with its EXIF
        return 1


def _white(image: Image.Image) -> float | None:
    """The value of white in an image of more than 8 bits, which `convert` would clip."""
    if not (image.mode.startswith("I") or image.mode == "F"):
        return None
    brightest = max(float(np.asarray(strip).max()) for strip in _strips(image, 1))
    usual_white = 1.0 if image.mode == "F" else 65535.0
    return max(usual_white, brightest)


def _in_rgb(image: Image.Image, white: float | None) -> Image.Image:
    """The image in 8-bit RGB, with white behind whatever is transparent."""
    if white is not None:
        values = np.asarray(image, dtype=np.float32).clip(0) * (255 / white)
        image = Image.fromarray(values.round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    """The image in RGB, shrunk by averaging blocks of pixels. No copy is made at full size."""
    across, down = (max(1, length // (2 * side)) for length in image.size)
    white = _white(image)
    parts = [np.asarray(_in_rgb(strip, white).reduce((across, down))) for strip in _strips(image, down)]
    return Image.fromarray(np.concatenate(parts))


def _strips(image: Image.Image, multiple: int) -> Iterator[Image.Image]:
    """The image from top to bottom, in strips whose height is a multiple of `multiple`."""
    height = multiple * max(1, _STRIP // (image.width * multiple))
    for top in range(0, image.height, height):
        yield image.crop((0, top, image.width, min(top + height, image.height)))


def _lacks_only_its_end(jpeg: bytes) -> bool:
    """Whether no pixel is missing. If none is, the picture is the same whatever bytes follow."""
    pictures = set()
    for filler in (bytes(1000), random.Random(0).randbytes(1000).replace(b"\xff", b"")):
        image = open_image(io.BytesIO(jpeg + filler + _JPEG_END))
        with MEMORY.reserved(_bytes_needed(image, image.width * image.height)):
            try:
                pictures.add(tuple(hashlib.sha256(strip.tobytes()).digest() for strip in _strips(image, 1)))
            except OSError:
                return False
            finally:
                image.close()
    return len(pictures) == 1


def _decode_raw(file: BinaryIO, side: int) -> Image.Image:
    """A RAW photo's embedded preview, or, if it has none, the photo developed at half size."""
    import rawpy

    with rawpy.imread(file) as raw:
        # The RAW file's own orientation rules, so the preview's copy of it must not be applied as well.
        orientation = _RAW_ORIENTATIONS.get(raw.sizes.flip, 1)
        try:
            preview = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            with MEMORY.reserved(raw.sizes.width * raw.sizes.height * _MOST_BYTES_PER_PIXEL):
                return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
    if isinstance(preview, bytes):
        return _decode(io.BytesIO(preview), side, orientation)
    return _turned(Image.fromarray(preview), orientation)
