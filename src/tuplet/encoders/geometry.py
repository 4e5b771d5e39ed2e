"""From a picture to the pixels that an encoder takes."""

import json
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class Geometry:
    """How an encoder prepares a picture: a resize, and then a crop about the centre."""

    resize: list[int] | int  # [width, height], or the length of the shorter side
    size: list[int]  # [width, height] after the crop
    resample: int  # one of Pillow's filters

    def fit(self, image: Image.Image) -> NDArray[np.uint8]:
        """The encoder's input for an RGB image, of shape (height, width, 3)."""
        if isinstance(self.resize, int):
            width, height = (int(self.resize * side / min(image.size)) for side in image.size)
        else:
            width, height = self.resize
        resized = image.resize((width, height), self.resample)
        crop_width, crop_height = self.size
        left = (width - crop_width) // 2
        top = (height - crop_height) // 2
        return np.asarray(resized.crop((left, top, left + crop_width, top + crop_height)))

    def to_json(self) -> str:
        """The fields as a JSON object, to be kept beside a network."""
        return json.dumps(asdict(self))
