"""From a picture to the pixels that an encoder takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image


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
