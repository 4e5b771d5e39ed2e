"""Open a photo's file, and say why if it cannot be read."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from tuplet.io.paths import regular_status

MAX_PIXELS = 300_000_000

# Pillow knows a file by its content, and would hand some other formats to an outside program.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "HEIF")
_PILLOWS_LIMIT = threading.Lock()


class UnreadablePhotoError(Exception):
    """A photo cannot be read. The message says why, in words that can follow the photo's name."""


@contextmanager
def photo_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The open file. Whatever goes wrong while it is read becomes an `UnreadablePhotoError`."""
    with reading_photo():
        if regular_status(path).st_size == 0:
            raise UnreadablePhotoError("the file is empty")
        with Path(path).open("rb") as file:
            yield file


@contextmanager
def reading_photo() -> Iterator[None]:
    """Turn any error in the block into an `UnreadablePhotoError` with a plain reason."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(_too_many_pixels()) from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError("it is not in a photo format that Tuplet reads") from error
    except MemoryError as error:
        raise UnreadablePhotoError(f"it is too large to decode: {str(error) or 'memory ran out'}") from error
    except Exception as error:  # decoders raise many kinds on damaged files
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise UnreadablePhotoError(reason) from error


def open_image(file: BinaryIO) -> Image.Image:
    """The image with its header read, and its pixels not yet decoded."""
    # Pillow's limit would refuse a phone's 200 megapixels. It is one setting for the whole process, so it is
    # replaced only while the header is read.
    with _PILLOWS_LIMIT:
        if "HEIF" not in Image.OPEN:
            from pi_heif import register_heif_opener

            Image.init()
            register_heif_opener()
        callers_limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS
        try:
            image = Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])
        finally:
            Image.MAX_IMAGE_PIXELS = callers_limit
    check_size(image.width, image.height)
    return image


def check_size(width: int, height: int) -> None:
    """Refuse a picture of more than MAX_PIXELS, before any memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise UnreadablePhotoError(_too_many_pixels())


def _too_many_pixels() -> str:
    return f"it has more than {MAX_PIXELS:,} pixels"
