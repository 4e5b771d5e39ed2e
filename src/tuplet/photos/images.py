"""Images in memory: from a caller's Pillow image or NumPy array to the picture that its file would give."""

import numpy as np
from PIL import Image

from tuplet.errors import InputError
from tuplet.photos.files.decoding import decode_image
from tuplet.photos.files.opening import check_size

_CHANNELS = (1, 3, 4)  # grey, RGB and RGBA
_ROUNDING = 1e-3  # how far arithmetic may have pushed a float past 0 or 1


def as_picture(image: object, name: str, side: int) -> Image.Image:
    """The image in RGB, upright. It may be the caller's own object, so it must not be changed or kept.

    Whatever is not clearly an image raises `InputError`. One that is damaged or too large raises
    `UnreadablePhotoError`, as its file would.
    """
    if isinstance(image, np.ndarray):
        _check_shape(image.shape, name)
        check_size(image.shape[1], image.shape[0])
        image = _from_array(image, name)
    if not isinstance(image, Image.Image):
        raise InputError(
            f"{name} is of type {type(image).__name__}. A photo is a path, a Pillow image or a NumPy array.\n"
            "Convert it with PIL.Image.open or numpy.asarray."
        )
    if 0 in image.size:
        raise InputError(f"{name} has no pixels: its size is {image.size}.")
    return decode_image(image, side)


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape:
        raise InputError(f"{name} has no pixels: its shape is {shape}.")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in _CHANNELS):
        return
    message = f"{name} has the shape {shape}. An image is H×W, H×W×3 for RGB or H×W×4 for RGBA, and a batch is N×H×W×C."
    if len(shape) == 3 and shape[0] in _CHANNELS:
        message += "\nIf its channels come first, move them last with numpy.moveaxis(array, -3, -1)."
    if len(shape) == 3:
        message += "\nIf it is a stack of grey images, pass list(array)."
    raise InputError(message)


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    return Image.fromarray(_in_8_bits(array, name))


def _in_8_bits(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype == bool:
        return array.astype(np.uint8) * 255
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return _scaled(array, white=65535)
    if array.dtype.kind == "f":
        _check_range(array, name)
        return _scaled(array, white=1)
    raise InputError(
        f"{name} has the dtype {array.dtype}, which does not say what value is white.\n"
        "Give uint8, uint16, or floats from 0 to 1. For values from 0 to 255, use array.astype('uint8')."
    )


def _check_range(array: np.ndarray, name: str) -> None:
    darkest = float(array.min())
    brightest = float(array.max())
    if np.isnan(darkest):
        raise InputError(f"{name} has values that are NaN. Fill them in, as numpy.nan_to_num does.")
    if darkest < -_ROUNDING or brightest > 1 + _ROUNDING:
        raise InputError(
            f"{name} has floats from {darkest:g} to {brightest:g}, and they must be from 0 to 1.\n"
            "Divide values from 0 to 255 by 255, and undo any normalisation."
        )


def _scaled(array: np.ndarray, white: int) -> np.ndarray:
    """In 8 bits. It goes row by row, so that a large array is never copied as floats."""
    scaled = np.empty(array.shape, np.uint8)
    for number, row in enumerate(array):
        scaled[number] = np.rint(np.asarray(row, np.float32).clip(0, white) * (255 / white))
    return scaled
