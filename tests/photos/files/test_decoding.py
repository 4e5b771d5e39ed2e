"""However a photo is saved, the encoder gets the pixels that a viewer shows."""

import shutil
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from tuplet.encoders.geometry import Geometry
from tuplet.encoders.pretrained import Pretrained
from tuplet.parallel.budget import Budget
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.files import decoding
from tuplet.photos.files.decoding import read_photo
from tuplet.photos.files.finding import find_photos
from tuplet.photos.files.opening import UnreadablePhotoError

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


@pytest.mark.parametrize(("size", "reason"), [(0, "empty"), (2, "not in a photo format"), (2000, "truncated")])
def test_a_damaged_photo_says_why(scene, tmp_path, size, reason):
    scene.save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(UnreadablePhotoError, match=reason):
        read_photo(path, GEOMETRY)


@pytest.mark.heavy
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


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_more(samples, tmp_path, progressive):
    photo = Image.open(samples / "chelsea.png")
    photo.save(path := tmp_path / "a.jpg", progressive=progressive)
    whole, expected = path.read_bytes(), read_photo(path, GEOMETRY)
    path.write_bytes(whole[:-2])
    assert (read_photo(path, GEOMETRY) == expected).all()
    for length in (len(whole) // 3, len(whole) // 2, len(whole) - 200):
        path.write_bytes(whole[:length])
        with pytest.raises(UnreadablePhotoError, match="truncated"):
            read_photo(path, GEOMETRY)


def test_odd_metadata_does_not_spoil_the_pixels(scene, tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("workflow", "node " * 1_000_000, zip=True)
    scene.save(tmp_path / "text.png", pnginfo=info)
    for name in ("exif.png", "exif.jpg", "exif.webp"):
        scene.save(tmp_path / name, exif=b"Exif\0\0not a TIFF header")
    (exif := Image.Exif()).update({274: 6, 305: "300"})
    as_text = exif.tobytes().replace((305).to_bytes(2), (282).to_bytes(2))  # the resolution, which should be a number
    scene.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=as_text)
    assert all(error(path, scene) < 2 for path in tmp_path.iterdir())


def test_a_photo_in_another_format_is_named(tmp_path):
    for name in ("a.jxl", "b.psd", "c.IIQ", "d.jpg", "d.psd", "notes.pdf"):
        (tmp_path / name).write_bytes(b"something")
    assert [path.rpartition("/")[2] for path in find_photos(tmp_path)] == ["a.jxl", "b.psd", "c.IIQ", "d.jpg"]
    with pytest.raises(UnreadablePhotoError, match="not in a photo format that Tuplet reads"):
        read_photo(tmp_path / "a.jxl", GEOMETRY)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_pillows_own_limit_neither_applies_nor_changes(scene, tmp_path, monkeypatch, name):
    scene.save(tmp_path / name)
    expected = read_photo(tmp_path / name, GEOMETRY)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)
    assert (read_photo(tmp_path / name, GEOMETRY) == expected).all()
    assert Image.MAX_IMAGE_PIXELS == 2000


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "I;16"])
def test_a_large_photo_is_shrunk_in_strips(scene, tmp_path, monkeypatch, mode):
    deep = Image.fromarray(np.asarray(scene.convert("L")).astype(np.uint16) * 257)
    (deep if mode == "I;16" else scene.convert(mode)).save(path := tmp_path / "a.png")
    expected = read_photo(path, GEOMETRY).astype(float)
    monkeypatch.setattr(decoding, "_AT_ONCE", 10_000)
    monkeypatch.setattr(decoding, "_STRIP", 10_000)
    assert np.abs(read_photo(path, GEOMETRY) - expected).mean() < 1
    monkeypatch.setattr(decoding, "MEMORY", Budget(100_000))
    with pytest.raises(UnreadablePhotoError, match="too large to decode"):
        read_photo(path, GEOMETRY)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_large_photos_take_turns(tmp_path, python):
    Image.new("RGBA", (9000, 9000)).save(tmp_path / "a.png", compress_level=1)  # 0.32 GB, decoded
    code = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from tuplet.photos.files import decoding
decoding.MEMORY = decoding.Budget(700_000_000)
list(ThreadPoolExecutor(3).map(decoding.decode, [sys.argv[1]] * 3, [224] * 3))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    assert int(python(code, tmp_path / "a.png")) < 900_000  # kB
