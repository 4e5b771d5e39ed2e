"""Open a photo of any format, and show it as a viewer would."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from tuplet.encoders.geometry import Geometry
from tuplet.photos.files.finding import RAW_SUFFIXES

MAX_PIXELS = 300_000_000
# Pixels decoded for each one of the input, along a side. docs/benchmarks.md has what the smaller decode costs.
OVERSAMPLING = 1.5
_RAW_TURNS = {3: Image.Transpose.ROTATE_180, 5: Image.Transpose.ROTATE_90, 6: Image.Transpose.ROTATE_270}
# Pillow knows a file by its content, and would hand some other formats to an outside program.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "HEIF")


class UnreadablePhotoError(Exception):
    """The message says why."""


@contextmanager
def opened(path: str | os.PathLike[str], *, preview: bool = True) -> Iterator[Image.Image]:
    """The photo, not yet decoded. A RAW file gives its preview, unless only its own metadata is wanted."""
    path = Path(path)
    try:
        with _raw_preview(path) if preview and path.suffix.lower() in RAW_SUFFIXES else _open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(f"it has more than {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        reason = "the file is empty" if path.stat().st_size == 0 else "it is not in a known photo format"
        raise UnreadablePhotoError(reason) from error
    except Exception as error:  # decoders raise many kinds on damaged files
        raise UnreadablePhotoError(str(error).strip() or type(error).__name__) from error


def read_photo(path: str | os.PathLike[str], geometry: Geometry) -> NDArray[np.uint8]:
    """The photo as a viewer shows it, fitted to the encoder."""
    with opened(path) as image:
        return geometry.fit(upright(image, int(max(geometry.size) * OVERSAMPLING)))


def upright(image: Image.Image, side: int) -> Image.Image:
    """In RGB. A JPEG is decoded at 1/2, 1/4 or 1/8 scale while both its sides stay as long as `side`."""
    image.draft(None, (side, side))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I") or image.mode == "F":  # `convert` would clip these to white or black
        values = np.asarray(image, dtype=np.float32)
        white = max(1.0 if image.mode == "F" else 65535.0, float(values.max()))
        image = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _open(path: Path) -> Image.Image:
    if "HEIF" not in Image.OPEN:
        from pi_heif import register_heif_opener

        Image.init()
        register_heif_opener()
    # Pillow's own limit is one setting for the whole process, and would refuse a phone's 200 megapixels.
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    return Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])


def _raw_preview(path: Path) -> Image.Image:
    import rawpy

    with path.open("rb") as file, rawpy.imread(file) as raw:
        try:
            preview = raw.extract_thumb()
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
        turn = _RAW_TURNS.get(raw.sizes.flip)
        image = (
            Image.open(io.BytesIO(preview.data)) if isinstance(preview.data, bytes) else Image.fromarray(preview.data)
        )
    # The RAW file's own orientation rules, so the preview's copy of it must not be applied as well.
    image = image.transpose(turn) if turn else image.copy()
    image.info.clear()
    return image
