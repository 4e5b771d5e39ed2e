"""From a photo's file to the pixels that an encoder takes."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from tuplet.io.photo_files import HEIF_SUFFIXES, RAW_SUFFIXES

# A JPEG is decoded at 1/2, 1/4 or 1/8 scale while this many pixels remain for each one of the input.
# With fewer, some vectors of 12-megapixel photos fell under a cosine of 0.999 to those of a full decode.
_OVERSAMPLING = 8
_RAW_TURNS = {3: Image.Transpose.ROTATE_180, 5: Image.Transpose.ROTATE_90, 6: Image.Transpose.ROTATE_270}


@dataclass(frozen=True)
class Geometry:
    """An encoder's resize, to [width, height] or to a shortest edge, and its centre crop to `size`."""

    resize: list[int] | int
    size: list[int]
    resample: int

    def fit(self, image: Image.Image) -> NDArray[np.uint8]:
        """Pixels of shape (height, width, 3)."""
        if isinstance(self.resize, int):
            width, height = (int(self.resize * side / min(image.size)) for side in image.size)
        else:
            width, height = self.resize
        left, top = (width - self.size[0]) // 2, (height - self.size[1]) // 2
        resized = image.resize((width, height), self.resample)
        return np.asarray(resized.crop((left, top, left + self.size[0], top + self.size[1])))


class UnreadablePhotoError(Exception):
    """The message says why."""


def read_photo(path: str | os.PathLike[str], geometry: Geometry) -> NDArray[np.uint8]:
    """The photo as a viewer shows it, upright and in RGB, fitted to the encoder."""
    try:
        with _open(Path(path)) as image:
            image.draft(None, (max(geometry.size) * _OVERSAMPLING,) * 2)
            ImageOps.exif_transpose(image, in_place=True)
            return geometry.fit(_rgb(image))
    except UnidentifiedImageError as error:
        reason = "the file is empty" if Path(path).stat().st_size == 0 else "it is not in a known photo format"
        raise UnreadablePhotoError(reason) from error
    except Exception as error:  # decoders raise many kinds on damaged files
        raise UnreadablePhotoError(str(error).strip() or type(error).__name__) from error


def _open(path: Path) -> Image.Image:
    suffix = path.suffix.lower()
    if suffix in RAW_SUFFIXES:
        return _raw_preview(path)
    if suffix in HEIF_SUFFIXES:
        from pi_heif import register_heif_opener

        register_heif_opener()
    return Image.open(path)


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


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # `convert` would clip these to white or black
        values = np.asarray(image, dtype=np.float32)
        white = max(1.0 if image.mode == "F" else 65535.0, float(values.max()))
        image = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
