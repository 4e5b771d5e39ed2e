"""However a photo is saved, the encoder gets the pixels that a viewer shows."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from tuplet.encoders.geometry import Geometry
from tuplet.encoders.pretrained import Pretrained
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.files.decoding import UnreadablePhotoError, read_photo

GEOMETRY = Geometry([32, 32], [32, 32], Image.Resampling.BILINEAR)


@pytest.fixture
def scene():
    blocks = np.random.default_rng(0).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((400, 300), Image.Resampling.BICUBIC)


def error(path, shown):
    return np.abs(read_photo(path, GEOMETRY).astype(float) - GEOMETRY.fit(shown.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "RGB"), ("a.jpg", "CMYK"), ("a.jpg", "L"), ("a.gif", "P"), ("a.webp", "RGB"), ("a.tif", "RGBA")],
)
def test_formats_and_modes(scene, tmp_path, name, mode):
    scene.convert(mode).save(tmp_path / name)
    assert error(tmp_path / name, scene.convert(mode)) < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png"])
def test_exif_rotation(scene, tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    scene.transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif)
    assert error(tmp_path / name, scene) < 2


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits(scene, tmp_path, name):
    Image.fromarray(np.asarray(scene.convert("L")).astype(np.uint16) * 257).save(tmp_path / name)
    assert error(tmp_path / name, scene.convert("L")) < 1


def test_what_is_transparent_is_white(scene, tmp_path):
    scene.putalpha(0)
    scene.save(tmp_path / "a.png")
    assert error(tmp_path / "a.png", Image.new("RGB", scene.size, "white")) == 0


def test_a_raw_file_is_read_through_its_preview(scene, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.dng") as dng:
        tags = [(50706, "B", 4, (1, 4, 0, 0)), (274, "H", 1, 6), (271, "s", 0, "Maker"), (272, "s", 0, "Model")]
        preview = np.asarray(scene.transpose(Image.Transpose.ROTATE_90))
        dng.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=tags, metadata=None)
        mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        dng.write(np.zeros((800, 600), np.uint16), photometric="cfa", extratags=mosaic, metadata=None)
    assert error(tmp_path / "a.dng", scene) < 1


@pytest.mark.parametrize(("size", "reason"), [(0, "empty"), (2, "not in a known"), (2000, "truncated")])
def test_a_damaged_photo_says_why(scene, tmp_path, size, reason):
    scene.save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(UnreadablePhotoError, match=reason):
        read_photo(path, GEOMETRY)


def test_every_way_of_saving_a_photo_gives_its_vector(samples, save, tmp_path):
    """With the real encoder. Each file is compared with a plain PNG of what a viewer shows."""
    photo = Image.open(samples / "chelsea.png").convert("RGB")
    grey, turned, (exif := Image.Exif())[274] = photo.convert("L"), photo.transpose(Image.Transpose.ROTATE_90), 6
    clear = photo.convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 200, 300))
    (on_white := photo.copy()).paste("white", (0, 0, 200, 300))
    cases = {
        "a.JPG": (turned, photo, {"exif": exif, "quality": 98}),
        "a.heic": (photo, photo, {"quality": 95}),
        "heic.jpg": (None, photo, {}),
        "cmyk.jpg": (photo.convert("CMYK"), photo, {"quality": 98}),
        "grey.jpg": (grey, grey, {"quality": 98}),
        "a.gif": (photo.quantize(), photo.quantize(), {}),
        "clear.png": (clear, on_white, {}),
        "16.png": (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), grey, {}),
        "a.webp": (photo, photo, {"lossless": True}),
        "a.tif": (photo, photo, {"compression": "tiff_lzw"}),
    }
    encoder = PhotoEncoder(Pretrained.find(DEFAULT_ENCODER))
    for name, (saved, shown, settings) in cases.items():
        path = save(saved, tmp_path / name, **settings) if saved else shutil.copy(tmp_path / "a.heic", tmp_path / name)
        found, expected = encoder.encode([path, save(shown.convert("RGB"), tmp_path / f"{name}.png")])
        assert found.vector.astype(float) @ expected.vector > 0.99, name
    assert next(encoder.encode([save(turned, tmp_path / "sideways.png")])).vector.astype(float) @ expected.vector < 0.99
