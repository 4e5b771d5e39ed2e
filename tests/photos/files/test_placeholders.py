"""Captions, and what machines write in their place."""

import pytest

from tuplet.photos.files.placeholders import is_placeholder


@pytest.mark.parametrize(
    "text",
    [
        "KONICA MINOLTA DIGITAL CAMERA",
        "<Digimax S600 / Kenox S600>",
        "SAMSUNG CSC",
        "Canon EOS 5D Mark III",
        "NIKON D90",
        "Exif_JPEG_420",
        "dav",
        "---",
        "IMG_0042",
        "P1010001.JPG",
        "DCIM\\100GOPRO\\GOPR0042.JPG",
        "Untitled",
        "Screenshot",
        "Created with GIMP",
        "CREATOR: gd-jpeg v1.0 (using IJG JPEG v62), quality = 90",
        "Processed with VSCO with a6 preset",
        "filter: 0; fileterIntensity: 0.0; filterMask: 0; module: photo;",
    ],
)
def test_what_machines_write_is_no_caption(text):
    assert is_placeholder(text)


@pytest.mark.parametrize(
    "text",
    [
        "Dog",
        "A man holds a Sony camera",
        "2 cats",
        "猫",
        "2匹の猫",
        "Made in the rain by a girl who sat on the beach",
        "[Two men fishing from a pier]",
        "Left: a dog, middle: a cat, right: a cow on the grass",
    ],
)
def test_what_people_write_is_one(text):
    assert not is_placeholder(text)
