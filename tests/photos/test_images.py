"""An image in memory becomes the picture that its file would, or is refused with the cause."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

from tuplet.errors import InputError
from tuplet.photos.files.decoding import decode
from tuplet.photos.images import as_picture

SIDE = 336
RGBA = np.random.default_rng(0).integers(0, 256, (30, 40, 4), dtype=np.uint8)
RGB = RGBA[:, :, :3]
GREY = RGBA[:, :, 0]


def picture(image):
    return np.asarray(as_picture(image, "<image 0>", SIDE))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "F"])
def test_each_mode_is_shown_as_its_file_is(tmp_path, mode):
    deep = {"I;16": GREY.astype(np.uint16) * 257, "F": GREY.astype(np.float32) / 255}
    image = Image.fromarray(deep[mode]) if mode in deep else Image.fromarray(RGBA).convert(mode)
    path = tmp_path / ("a.png" if mode == "P" else "a.tif")
    image.save(path)
    before = image.copy()
    assert_array_equal(picture(image), decode(path, SIDE))
    assert image == before


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_orientation_is_applied_once_and_to_a_copy(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(RGB).save(tmp_path / name, exif=exif)
    expected = decode(tmp_path / name, SIDE)
    assert expected.size == (30, 40)
    with Image.open(tmp_path / name) as image:
        for same in (image, image, image.convert("RGB")):
            assert_array_equal(picture(same), expected)


def test_a_large_jpeg_gives_its_files_pixels_and_can_still_be_loaded(tmp_path):
    Image.fromarray(RGB).resize((1600, 1200)).save(tmp_path / "a.jpg")
    expected = decode(tmp_path / "a.jpg", SIDE)
    assert expected.size == (800, 600)
    with Image.open(tmp_path / "a.jpg") as image, Image.open(tmp_path / "a.jpg") as untouched:
        assert_array_equal(picture(image), expected)
        assert_array_equal(image, untouched)


def test_an_open_jpeg_is_what_the_caller_made_of_it(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        image.getexif()[ExifTags.Base.Orientation] = 6
        assert picture(image).shape == (40, 30, 3)
    with Image.open(tmp_path / "a.jpg") as image:
        image.draft("L", None)
        grey = picture(image)
        assert_array_equal(grey[:, :, 0], grey[:, :, 1])


@pytest.mark.parametrize("pixels", [GREY, GREY[:, :, None], RGB, RGBA, RGB[::-1, :, ::-1]])
def test_each_kind_of_array(tmp_path, pixels):
    Image.fromarray(pixels.squeeze()).save(tmp_path / "a.png")
    expected = decode(tmp_path / "a.png", SIDE)
    sixteen_bits = pixels.astype(np.uint16) * 257
    for array in (pixels, pixels / 255, (pixels / 255).astype(np.float16), sixteen_bits, sixteen_bits.astype(">u2")):
        before = array.copy()
        assert_array_equal(picture(array), expected)
        assert_array_equal(array, before)


def test_true_is_white():
    assert picture(np.array([[True, False]])).tolist() == [[[255] * 3, [0] * 3]]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.moveaxis(RGB, -1, 0), "channels come first"),
        (np.stack([GREY] * 5), r"pass list\(array\)"),
        (RGBA[:, :, :2], r"shape \(30, 40, 2\)"),
        (RGB.astype(float), "floats from 0 to 255"),
        (RGB / 255 - 0.5, "floats from -0.5 to 0.5"),
        (np.full((3, 3), np.nan), "NaN"),
        (RGB.astype(np.int64), "dtype int64"),
        (RGB[:0], "no pixels"),
        (Image.new("RGB", (0, 3)), "no pixels"),
        (None, "of type NoneType"),
    ],
)
def test_what_is_ambiguous_is_refused(image, cause):
    with pytest.raises(InputError, match=f"(?s)<image 0> .*{cause}"):
        picture(image)
