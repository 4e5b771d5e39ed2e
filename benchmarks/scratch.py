"""Temporary inputs and caches for the timed benchmarks."""

import secrets
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.common import data
from tuplet.encoders.cache import cache_folder


@contextmanager
def scratch():
    """A folder, which is also Tuplet's cache for the while. It has the converted networks, and no vector."""
    networks = cache_folder() / "networks"
    networks.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name, mock.patch.dict("os.environ", TUPLET_CACHE=name):
        Path(name, "networks").symlink_to(networks)
        yield Path(name)


def write_photos(folder, count, enlarged=None):
    """The full-size photos, perhaps enlarged to a size, each with a tail of random bytes that makes it new."""
    originals = sorted(data("flickr8k/fullsize").iterdir())[:count]
    contents = [_enlarged(path, enlarged) if enlarged else path.read_bytes() for path in originals]
    folder.mkdir()
    paths = [folder / f"{number:04}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(contents[number % len(contents)] + secrets.token_bytes(16))
    return paths


def _enlarged(path, size):
    """As a JPEG, with grain, so that it is as slow to decode as a camera's."""
    pixels = np.asarray(Image.open(path).resize(size, Image.Resampling.BICUBIC))
    grain = np.random.default_rng(0).integers(-6, 7, (*pixels.shape[:2], 1), dtype=np.int16)
    jpeg = BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()
