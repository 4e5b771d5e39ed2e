"""Captions in and beside photos, written by exiftool and by Pillow."""

import json
import shutil

import pytest
from PIL import Image, PngImagePlugin

from tuplet.photos.files.own_captions import OwnCaptions


def read_own_caption(photo, **settings):
    return OwnCaptions(**settings).read(photo)


@pytest.mark.parametrize(
    ("suffix", "tags"),
    [
        *((suffix, ["-XMP:Description"]) for suffix in (".jpg", ".png", ".webp", ".tif", ".heic", ".gif")),
        *((suffix, ["-EXIF:ImageDescription"]) for suffix in (".jpg", ".png", ".tif", ".heic")),
        *((suffix, ["-CodedCharacterSet=utf8", "-IPTC:Caption-Abstract"]) for suffix in (".jpg", ".tif", ".png")),
        *((".jpg", [tag]) for tag in ("-UserComment", "-XMP:Title", "-XPTitle", "-Comment")),
        *((".png", [tag]) for tag in ("-PNG:Description", "-PNG:Comment", "-PNG:Title")),
        (".gif", ["-Comment"]),
        (".jpg", ["-ExifByteOrder=II", "-UserComment"]),
        (".jpg", ["-XMP:Title=A title", "-XMP:Description=default", "-UserComment"]),
        (".jpg", ["-ImageDescription=OLYMPUS DIGITAL CAMERA", "-XPComment"]),
        (".jpg", ["-ImageDescription=old", "-XMP:Description=Ein Hund", "-XMP:Description-en-GB"]),
    ],
)
def test_captions_inside_photos(exiftool, paint, save, tmp_path, suffix, tags):
    photo = save(paint(tmp_path)[0], tmp_path / f"a{suffix}")
    assert read_own_caption(photo) == ""
    exiftool(photo, *tags[:-1], f"{tags[-1]}=Zoë’s dog")
    assert read_own_caption(photo) == "Zoë’s dog"


def test_training_finds_captions_wherever_they_are(run, exiftool, clip, paint, tmp_path):
    inside, sidecar, note, _ = paint(tmp_path / "photos", "dog", 4)
    exiftool(inside, "-IPTC:Caption-Abstract=A dog runs.")
    exiftool(sidecar.with_suffix(".xmp"), "-XMP:Description=A pig runs.")
    note.with_suffix(".txt").write_text("\ufeffA fox runs.\r\n", encoding="utf-8")
    for folder, animal in (("train", "cat"), ("test", "cow")):
        paint(tmp_path / "photos" / folder, "cat")
        row = {"file_name": "cat0.jpg", "text": f"A {animal} sleeps."}
        (tmp_path / "photos" / folder / "metadata.jsonl").write_text(json.dumps(row), encoding="utf-8")
    (tmp_path / "photos/metadata.csv").write_text("roll,year\n1,1999\n", encoding="utf-8")
    report = run("train", "photos", "--encoder", clip, "-o", "m").stderr
    assert "Found 6 photos, 5 with captions" in report
    assert all(f"{animal} 1" in report for animal in ("dog", "pig", "fox", "cat", "cow"))
    assert "--captions" in run("train", "photos/dog3.jpg", "-o", "m", status=2).stderr


def test_a_sidecar_may_have_only_the_tiff_description(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(tmp_path / "dog0.xmp", "-XMP-tiff:ImageDescription=A heron fishes")
    assert read_own_caption(photo) == "A heron fishes"


def test_a_raw_file_that_is_no_tiff_still_gives_its_caption(exiftool, paint, tmp_path):
    (preview,) = paint(tmp_path)
    exiftool(preview, "-XMP:Description=A heron fishes")
    raw = tmp_path / "a.RAF"
    raw.write_bytes(b"FUJIFILMCCD-RAW ".ljust(148, b"\0") + preview.read_bytes() + bytes(999))
    assert read_own_caption(raw) == "A heron fishes"
    for content in (b"no packet", b"<?xpacket begin= cut short"):
        raw = tmp_path / "b.cr3"
        raw.write_bytes(content)
        assert read_own_caption(raw) == ""


def test_a_raw_twins_sidecar_speaks_for_both(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    (tmp_path / "dog0.CR3").write_bytes(b"raw")
    exiftool(tmp_path / "dog0.CR3.xmp", "-XMP:Description=A heron fishes")
    assert read_own_caption(photo) == "A heron fishes"


@pytest.mark.parametrize(
    ("photo", "note"),
    [
        ("a.jpg", "a.caption"),
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(2).jpg", "a.jpg(2).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("PXL_20240303_101500000.PORTRAIT.jpg", "PXL_20240303_101500000.PORTRAIT.jpg.supplement.json"),
    ],
)
def test_captions_beside_photos(paint, tmp_path, photo, note):
    photo = shutil.move(paint(tmp_path)[0], tmp_path / photo)
    (tmp_path / "a.json").write_text("[not about the photo", encoding="utf-8")
    content = json.dumps({"title": "a.jpg", "description": "A seal"}) if note.endswith(".json") else "A seal\n"
    (tmp_path / note).write_text(content, encoding="utf-8")
    assert read_own_caption(photo) == "A seal"


def test_a_damaged_file_beside_a_photo_is_named_and_the_next_is_read(paint, tmp_path):
    (photo,) = paint(tmp_path)
    (tmp_path / "dog0.jpg.json").write_text('{"description": "A do', encoding="utf-8")
    (tmp_path / "dog0.json").write_text('{"description": "A dog"}', encoding="utf-8")
    with pytest.warns(UserWarning, match=r"dog0\.jpg\.json: it cannot be read"):
        assert read_own_caption(photo) == "A dog"


def test_each_note_has_its_own_encoding(paint, tmp_path):
    photos = paint(tmp_path, count=2)
    for photo, encoding in zip(photos, ("utf-8", "cp1250"), strict=True):
        photo.with_suffix(".txt").write_text("A dog in Łódź", encoding=encoding)
    assert [read_own_caption(photo, encoding="cp1250") for photo in photos] == ["A dog in Łódź"] * 2
    with pytest.warns(UserWarning, match=r"dog1\.jpg.*dog1\.txt.*--encoding"):
        assert [read_own_caption(photo) for photo in photos] == ["A dog in Łódź", ""]


def test_unmarked_text_in_a_photo_is_not_guessed_at(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-charset", "iptc=Greek", "-IPTC:Caption-Abstract=A dog in Αθήνα")
    with pytest.warns(UserWarning, match=r"dog0\.jpg.*--encoding"):
        assert read_own_caption(photo) == ""
    assert read_own_caption(photo, encoding="cp1253") == "A dog in Αθήνα"


def test_a_tag_of_any_type_leaves_the_caption_readable(tmp_path):
    exif = Image.Exif()
    exif.update({270: "A seal", 0x9C9C: b"x\0"})
    block = exif.tobytes()
    place = block.index(b"\x9c\x9c") + 2
    for kind in range(1, 13):
        changed = block[:place] + kind.to_bytes(2) + (1).to_bytes(4) + (8).to_bytes(4) + block[place + 10 :]
        Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=changed)
        assert read_own_caption(tmp_path / "a.jpg") == "A seal"


def test_a_png_with_a_long_text(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("workflow", "node " * 1_000_000, zip=True)
    info.add_itxt("Description", "A seal", zip=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=info)
    assert read_own_caption(tmp_path / "a.png") == "A seal"
