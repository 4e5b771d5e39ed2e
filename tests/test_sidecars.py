"""Captions and keywords in and beside photos, written and read back by exiftool."""

import json
import shutil
import subprocess

import pytest

from tuplet.photos.files.metadata import read_own_caption
from tuplet.photos.sidecars import Sidecars

LIGHTROOM = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4" xmp:Label="two&#xA;lines"/>
<!-- a comment -->
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:subject><rdf:Bag><rdf:li>Dog</rdf:li><rdf:li>Zoë</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")

    def exiftool(path, *changes):
        """Apply the changes, and return the file's XMP."""
        if changes:
            subprocess.run(["exiftool", "-q", "-overwrite_original", *changes, path], check=True)
        command = ["exiftool", "-json", "-XMP:all", "-Warning", "-x", "XMPToolkit", path]
        (tags,) = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return {name: value for name, value in tags.items() if name != "SourceFile"}

    return exiftool


def annotation(photo, *actors, uncertain=False):
    fields = {"actor": [{"label": label, "probability": 0.9} for label in actors]}
    fields["locative"] = [{"label": "beach", "probability": 0.6}, {"label": "moon", "probability": 0.4}]
    return {"image": str(photo), "uncertain": uncertain, "fields": fields}


def test_a_new_sidecar_starts_with_the_photos_keywords_and_leaves_no_trace(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-IPTC:Keywords=holiday", "-XMP:HierarchicalSubject=People|Ann", "-XMP:Subject=Ann")
    before = photo.read_bytes()
    Sidecars().write(annotation(photo, "</script><b>", "=1+1"))
    tags = exiftool(tmp_path / "dog0.jpg.xmp")
    assert tags["Subject"] == ["Ann", "holiday", "</script><b>", "=1+1", "beach"]
    assert tags["HierarchicalSubject"] == [
        *["People|Ann", "holiday"],
        *["Tuplet|actor|</script><b>", "Tuplet|actor|=1+1", "Tuplet|locative|beach"],
    ]
    assert tags["TagsList"][::2] == ["People/Ann", "Tuplet/actor/<-script><b>", "Tuplet/locative/beach"]
    assert "Warning" not in tags
    Sidecars().remove(photo)
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(photo, before)]


@pytest.mark.parametrize("name", ["dog0.xmp", "dog0.jpg.xmp", "dog0.XMP"])
def test_a_second_run_replaces_only_tuplets_words(exiftool, paint, tmp_path, name):
    (photo,) = paint(tmp_path)
    (sidecar := tmp_path / name).write_text(LIGHTROOM, encoding="utf-8")
    original = exiftool(sidecar)
    Sidecars().write(annotation(photo, "dog", "man"))
    assert exiftool(sidecar)["Subject"] == ["Dog", "Zoë", "man", "beach"]
    assert b"<!-- a comment -->" in sidecar.read_bytes()
    assert Sidecars().write(annotation(photo, "dog", "man")) == []
    (change,) = Sidecars().write(annotation(photo, "cat"))
    assert change == (sidecar, ["actor=cat"], ["actor=dog", "actor=man"])
    assert exiftool(sidecar)["Subject"] == ["Dog", "Zoë", "cat", "beach"]
    Sidecars().write(annotation(photo, "cat", uncertain=True))
    assert exiftool(sidecar) == original
    assert sorted(tmp_path.iterdir()) == sorted([photo, sidecar])


def test_what_the_user_adds_later_outlives_removal(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    Sidecars().write(annotation(photo, "dog"))
    exiftool(sidecar := tmp_path / "dog0.jpg.xmp", "-Rating=5", "-HierarchicalSubject+=Pets|dog", "-Subject+=Rex")
    Sidecars().remove(photo)
    assert exiftool(sidecar) == {"Rating": 5, "HierarchicalSubject": "Pets|dog", "Subject": ["dog", "Rex"]}


def test_two_photos_of_one_name_do_not_share_a_sidecar(paint, tmp_path):
    (first,) = paint(tmp_path)
    second = shutil.copy(first, tmp_path / "dog0.jpeg")
    for _ in range(2):
        sidecars = Sidecars(adobe_names=True)
        sidecars.write(annotation(first, "dog"))
        sidecars.write(annotation(second, "cat"))
    assert {path.name: b"cat" in path.read_bytes().replace(b"locat", b"") for path in tmp_path.glob("*.xmp")} == {
        "dog0.xmp": False,
        "dog0.jpeg.xmp": True,
    }


def test_the_commands_and_a_damaged_sidecar(run, model, paint, tmp_path):
    paint(tmp_path / "new", "cat", 2)
    (damaged := tmp_path / "new/cat1.xmp").write_text(LIGHTROOM[:300], encoding="utf-8")
    report = run("annotate", "new", "-m", model, "--xmp", "--dry-run", status=3).stderr
    assert "new/cat0.jpg.xmp: +predicate=sleep +actor=cat +locative=sofa" in report
    assert "Skipped new/cat1.xmp: it is not well-formed" in report
    assert list(tmp_path.rglob("*.xmp")) == [damaged]
    assert "Changed 1 sidecar." in run("annotate", "new", "-m", model, "--xmp", status=3).stderr
    assert "-actor=cat" in run("untag", "new/cat0.jpg", "--dry-run").stderr
    assert (tmp_path / "new/cat0.jpg.xmp").exists()
    run("untag", "new", status=3)
    assert [(path, path.read_text(encoding="utf-8")) for path in tmp_path.rglob("*.xmp")] == [
        (damaged, LIGHTROOM[:300])
    ]
    assert "needs --xmp" in run("annotate", "new", "--dry-run", status=2).stderr


@pytest.mark.parametrize(
    ("suffix", "tags"),
    [
        *((suffix, ["-XMP:Description"]) for suffix in (".jpg", ".png", ".webp", ".tif", ".heic")),
        *((suffix, ["-EXIF:ImageDescription"]) for suffix in (".jpg", ".png", ".tif", ".heic")),
        *((suffix, ["-IPTC:Caption-Abstract"]) for suffix in (".jpg", ".tif")),
        (".jpg", ["-CodedCharacterSet=utf8", "-IPTC:Caption-Abstract"]),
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
    sidecar.with_suffix(".xmp").write_text(LIGHTROOM, encoding="utf-8")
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


def test_a_raw_file_that_is_no_tiff_still_gives_its_caption_and_keywords(exiftool, paint, tmp_path):
    (preview,) = paint(tmp_path)
    exiftool(preview, "-XMP:Description=A heron fishes", "-XMP:Subject=Zoë")
    (raw := tmp_path / "a.RAF").write_bytes(b"FUJIFILMCCD-RAW ".ljust(148, b"\0") + preview.read_bytes() + bytes(999))
    assert read_own_caption(raw) == "A heron fishes"
    Sidecars().write(annotation(raw, "heron"))
    assert exiftool(tmp_path / "a.RAF.xmp")["Subject"] == ["Zoë", "heron", "beach"]
    for content in (b"", b"no packet", b"<?xpacket begin= cut short"):
        (raw := tmp_path / "b.cr3").write_bytes(content)
        assert read_own_caption(raw) == ""


def test_a_sidecar_may_have_only_the_tiff_description(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(tmp_path / "dog0.xmp", "-XMP-tiff:ImageDescription=A heron fishes")
    assert read_own_caption(photo) == "A heron fishes"
