"""Sidecars, changed by exiftool as a user would, and judged by it and by exiv2."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tuplet.photos.files.xmp import Packet
from tuplet.photos.sidecars import Sidecars
from tuplet.progress import ProgressBars

LIGHTROOM = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4" xmp:Label="two&#xA;lines"/>
<!-- a comment -->
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:subject><rdf:Bag><rdf:li>Dog</rdf:li><rdf:li>Zoë</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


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
    sidecar = tmp_path / name
    sidecar.write_text(LIGHTROOM, encoding="utf-8")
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
    sidecar = tmp_path / "dog0.jpg.xmp"
    exiftool(sidecar, "-Rating=5", "-HierarchicalSubject+=Pets|dog", "-Subject+=Rex")
    Sidecars().remove(photo)
    assert exiftool(sidecar) == {"Rating": 5, "HierarchicalSubject": "Pets|dog", "Subject": ["dog", "Rex"]}


def test_two_photos_of_one_name_do_not_share_a_sidecar(paint, tmp_path):
    (first,) = paint(tmp_path)
    second = shutil.copy(first, tmp_path / "dog0.jpeg")
    for _ in range(2):
        sidecars = Sidecars(adobe_names=True)
        sidecars.write(annotation(first, "dog"))
        sidecars.write(annotation(second, "cat"))
    words = {path.name: Packet(path.read_bytes()).values("dc:subject") for path in tmp_path.glob("*.xmp")}
    assert words == {"dog0.xmp": ["dog", "beach"], "dog0.jpeg.xmp": ["cat", "beach"]}


def test_sidecars_and_their_changes_show_what_they_are(paint, tmp_path, monkeypatch):
    paint(tmp_path)
    monkeypatch.chdir(tmp_path)
    sidecars = Sidecars(threshold=0.7, dry_run=True, progress=True)
    assert isinstance(sidecars.progress, ProgressBars)
    assert repr(sidecars) == "Sidecars(threshold=0.7, adobe_names=False, dry_run=True, encoding='utf-8-sig')"
    (change,) = sidecars.write(annotation("dog0.jpg", "dog"))
    assert repr(change) == "Change(sidecar='dog0.jpg.xmp', added=['actor=dog'], removed=[])"


@pytest.mark.parametrize("uncertain", [False, True])
@pytest.mark.parametrize("image", ["<image 0>", "moved.jpg", ".", "n" * 300], ids=["memory", "moved", "folder", "long"])
def test_a_result_that_is_no_file_is_skipped(tmp_path, monkeypatch, image, uncertain):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match=f"^Skipped {re.escape(image)}: it is not a file"):
        assert Sidecars().write(annotation(image, "dog", uncertain=uncertain)) == []
    assert list(tmp_path.iterdir()) == []


def test_the_commands_and_a_damaged_sidecar(run, model, paint, tmp_path):
    paint(tmp_path / "new", "cat", 2)
    damaged = tmp_path / "new/cat1.xmp"
    damaged.write_text(LIGHTROOM[:300], encoding="utf-8")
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


METADATA = [
    *["-EXIF:Make=Maker", "-EXIF:Model=Mark II", "-EXIF:Orientation#=6", "-EXIF:Rating=3", "-EXIF:Artist=Zoë"],
    *["-EXIF:DateTimeOriginal=2019:07:08 09:10:11", "-EXIF:CreateDate=2019:07:08 09:10:12", "-EXIF:ISO=400"],
    *["-EXIF:FNumber=2.8", "-EXIF:ExposureTime=1/250", "-EXIF:Flash#=25", "-EXIF:UserComment=Жук на листе"],
    *["-EXIF:GPSLatitude=33.8568", "-EXIF:GPSLatitudeRef=S", "-EXIF:GPSLongitude=70.6", "-EXIF:GPSLongitudeRef=W"],
    *["-EXIF:GPSAltitude=12.5", "-EXIF:GPSAltitudeRef#=1", "-EXIF:LensModel=50mm", "-EXIF:Copyright=Estate"],
    *["-EXIF:GPSDateStamp=2019:07:08", "-EXIF:GPSTimeStamp=13:10:11", "-XMP:Label=Red", "-XMP:Title=Käfer"],
    "-XMP:RegionInfo={RegionList=[{Name=Sitter,Type=Face,Area={X=0.25,Y=0.5,W=0.1,H=0.2,Unit=normalized}}]}",
]
IPTC = [
    *["-CodedCharacterSet=utf8", "-IPTC:Caption-Abstract=A beetle & a leaf", "-IPTC:Keywords=green", "-IPTC:City=Köln"],
    *["-IPTC:Credit=Agency", "-IPTC:Headline=Found", "-IPTC:Sub-location=Park", "-IPTC:SupplementalCategories=bugs"],
]
BARE = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/"
 xmlns:digiKam="http://www.digikam.org/ns/1.0/" xmlns:tuplet="http://ns.tuplet.invalid/xmp/1.0/">
<dc:subject><rdf:Bag><rdf:li>dog</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>Tuplet|actor|dog</rdf:li></rdf:Bag></lr:hierarchicalSubject>
<digiKam:TagsList><rdf:Seq><rdf:li>Tuplet/actor/dog</rdf:li></rdf:Seq></digiKam:TagsList>
<tuplet:Added><rdf:Bag><rdf:li>dog</rdf:li></rdf:Bag></tuplet:Added>
<tuplet:Begun><rdf:Bag><rdf:li>file</rdf:li><rdf:li>dc:subject</rdf:li><rdf:li>lr:hierarchicalSubject</rdf:li>
<rdf:li>digiKam:TagsList</rdf:li></rdf:Bag></tuplet:Begun></rdf:Description></rdf:RDF></x:xmpmeta>"""  # as 0.1.0 made


def sidecar_of(photo):
    return photo.with_name(f"{photo.name}.xmp")


@pytest.mark.skipif(not shutil.which("exiv2"), reason="exiv2 is not installed")
@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".png"])
def test_exiv2_sees_in_a_new_sidecar_all_that_it_would_put_in_its_own(exiftool, paint, save, tmp_path, suffix):
    """digiKam and darktable read through exiv2."""

    def seen(path):
        listing = subprocess.run(["exiv2", "-q", "-PEIXkt", path], capture_output=True, text=True, check=True).stdout
        # It writes this array of the file's own structure as one text, and cannot read the standard's form.
        lines = [line for line in listing.splitlines() if "BitsPerSample" not in line]
        return {tuple(line.split(None, 1)) for line in lines if not line.startswith("Xmp.exif")}

    photo = save(paint(tmp_path)[0], tmp_path / f"a{suffix}")
    exiftool(photo, *METADATA, *IPTC)
    subprocess.run(["exiv2", "-q", "-eX", photo], check=True)
    reference = tmp_path / "a.xmp"
    expected = seen(reference)
    reference.unlink()
    Sidecars().write(annotation(photo, "beetle"))
    assert len(expected) > 40
    assert expected - seen(sidecar_of(photo)) == {("Xmp.dc.subject", "green")}  # which has grown


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".png", ".webp", ".heic", ".avif", ".dng"])
def test_a_new_sidecar_has_all_the_photos_metadata(exiftool, paint, save, tmp_path, suffix):
    holds_iptc = suffix in (".jpg", ".tif", ".png", ".dng")
    photo = save(paint(tmp_path)[0], tmp_path / f"a{suffix.replace('.dng', '.tif')}")
    inside = exiftool(photo, *(METADATA + IPTC if holds_iptc else METADATA))
    photo = photo.rename(photo.with_suffix(suffix))
    Sidecars().write(annotation(photo, "beetle"))
    tags = exiftool(sidecar_of(photo))
    assert inside.items() <= tags.items()
    assert tags.items() >= {"Rating": 3, "Creator": "Zoë", "Rights": "Estate", "UserComment": "Жук на листе"}.items()
    assert (tags["GPSLatitude"], tags["GPSLongitude"]) == ("33 deg 51' 24.48\" S", "70 deg 36' 0.00\" W")
    assert (tags["DateTimeOriginal"], tags["GPSDateTime"]) == ("2019:07:08 09:10:11", "2019:07:08 13:10:11Z")
    assert "Warning" not in tags
    if holds_iptc:
        assert (tags["Description"], tags["City"], tags["Subject"][0]) == ("A beetle & a leaf", "Köln", "green")


def test_blocks_longer_than_a_jpeg_segment_and_blocks_that_disagree(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    notes = "many words " * 9000 + "end"
    words = [f"-IPTC:Keywords=keyword {number:055}" for number in range(990)]
    exiftool(photo, f"-XMP:Instructions={notes}", "-XMP:Description=new", "-XMP:Subject=first", *words)
    exiftool(photo, "-IPTC:Caption-Abstract=older")
    Sidecars().write(annotation(photo))
    tags = exiftool(sidecar_of(photo))
    assert (tags["Instructions"], tags["Description"], tags["ImageDescription"]) == (notes, "new", "older")
    assert len(tags["Subject"]) == 992


def test_an_unchanged_copy_follows_its_photo(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-XMP:Rating=2", "-XMP:Title=Old", "-XMP:Subject=mine")
    Sidecars().write(annotation(photo, "dog"))
    assert Sidecars().write(annotation(photo, "dog")) == []
    exiftool(photo, "-XMP:Rating=5", "-XMP:Title=", "-XMP:Subject=yours")
    assert len(Sidecars().write(annotation(photo, "dog"))) == 1
    tags = exiftool(sidecar_of(photo))
    assert (tags["Rating"], tags["Subject"], "Title" in tags) == (5, ["yours", "dog", "beach"], False)
    exiftool(photo, "-XMP:Rating=1")
    Sidecars().remove(photo)
    assert not sidecar_of(photo).exists()


def test_a_copy_that_was_edited_is_the_users(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-XMP:Rating=2", "-XMP:Title=Old")
    Sidecars().write(annotation(photo, "dog"))
    exiftool(sidecar_of(photo), "-XMP:Rating=4", "-XMP:Title=")
    for actor in ("dog", "cat", "cow"):
        Sidecars().write(annotation(photo, actor))
    Sidecars().remove(photo)
    assert exiftool(sidecar_of(photo)) == {"Rating": 4}


@pytest.mark.parametrize(
    ("edits", "is_kept"),
    [([], False), (["-XMP:Rating=5"], True), (["-XMP-tuplet:all="], True), (["-XMP:Subject+=Rex"], True)],
)
def test_a_sidecar_of_keywords_alone_is_completed(exiftool, paint, tmp_path, edits, is_kept):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-XMP:Rating=2", "-IPTC:Caption-Abstract=Rex runs")
    sidecar_of(photo).write_text(BARE, encoding="utf-8")
    before = exiftool(sidecar_of(photo), *edits)
    Sidecars().write(annotation(photo, "dog"))
    tags = exiftool(sidecar_of(photo))
    assert (tags["Rating"], tags["Description"]) == (before.get("Rating", 2), "Rex runs")
    assert ("Rex" in tags["Subject"]) == ("Rex" in before["Subject"])
    assert Sidecars().write(annotation(photo, "dog")) == []
    Sidecars().remove(photo)
    assert sidecar_of(photo).exists() == is_kept


def test_no_sidecar_hides_what_cannot_be_read(exiftool, paint, tmp_path):
    (preview,) = paint(tmp_path)
    exiftool(preview, "-XMP:Subject=Zoë")
    raw = tmp_path / "a.RAF"
    raw.write_bytes(b"FUJIFILMCCD-RAW ".ljust(148, b"\0") + preview.read_bytes())
    damaged = tmp_path / "b.jpg"
    damaged.write_bytes(preview.read_bytes().replace(b"</rdf:Bag>", b"</rdf:Bog>"))
    for photo in (raw, damaged):
        for earlier in (None, BARE):
            if earlier:
                sidecar_of(photo).write_text(earlier, encoding="utf-8")
            with pytest.warns(UserWarning, match="the photo's metadata"):
                Sidecars().write(annotation(photo, "heron"))
            assert not sidecar_of(photo).exists()
    exiftool(tmp_path / "a.xmp", "-XMP:Rating=3")  # the user's own hides no more for having keywords
    Sidecars().write(annotation(raw, "heron"))
    assert exiftool(tmp_path / "a.xmp")["Subject"] == ["Zoë", "heron", "beach"]


@pytest.mark.parametrize(("charset", "encoding", "word"), [("Cyrillic", "cp1251", "жук"), ("Mac", "mac-roman", "pâté")])
def test_an_older_encoding_is_never_guessed(exiftool, paint, tmp_path, charset, encoding, word):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-charset", f"iptc={charset}", f"-IPTC:Keywords={word}")
    with pytest.warns(UserWarning, match=r"dog0\.jpg.*--encoding"):
        assert Sidecars().write(annotation(photo)) == []
    Sidecars(encoding=encoding).write(annotation(photo))
    assert exiftool(sidecar_of(photo))["Subject"] == [word, "beach"]


@pytest.mark.parametrize("earlier", [None, LIGHTROOM, BARE], ids=["new", "theirs", "bare"])
@pytest.mark.parametrize(
    "edits",
    [
        ["-Subject-=dog", "-Subject-=Dog"],
        ["-HierarchicalSubject-=Tuplet|actor|dog"],
        ["-Subject-=dog", "-Subject-=Dog", "-HierarchicalSubject-=Tuplet|actor|dog", "-TagsList-=Tuplet/actor/dog"],
    ],
)
def test_a_deleted_keyword_stays_deleted(exiftool, paint, tmp_path, earlier, edits):
    (photo,) = paint(tmp_path)
    if earlier:
        sidecar_of(photo).write_text(earlier, encoding="utf-8")
    if earlier != BARE:
        Sidecars().write(annotation(photo, "dog"))
    exiftool(sidecar_of(photo), *edits)
    for later in (annotation(photo, "dog"), annotation(photo, uncertain=True), annotation(photo, "dog", "ball")):
        Sidecars().write(later)
    tags = exiftool(sidecar_of(photo))
    assert "dog" not in tags["Subject"]
    assert [path for path in tags["TagsList"] if "/" in path] == ["Tuplet/actor/ball", "Tuplet/locative/beach"]


@pytest.mark.parametrize(
    "edits", [["-XMP-tuplet:all="], ["-XMP-digiKam:all="], ["-Subject+=Tuplet", "-Subject+=actor"]]
)
def test_what_another_program_does_on_saving_is_no_deletion(exiftool, paint, tmp_path, edits):
    (photo,) = paint(tmp_path)
    sidecar_of(photo).write_text(LIGHTROOM, encoding="utf-8")
    Sidecars().write(annotation(photo, "dog", "man"))
    exiftool(sidecar_of(photo), *edits)
    assert not any(change.removed for change in Sidecars(dry_run=True).write(annotation(photo, "dog", "man")))
    Sidecars().remove(photo)
    assert exiftool(sidecar_of(photo))["Subject"] == ["Dog", "Zoë"]


def test_a_keyword_with_a_mark_of_hierarchy_stays_one_keyword(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path)
    exiftool(photo, "-IPTC:Keywords=b/w", "-IPTC:Keywords=either|or", "-HierarchicalSubject=Film|24/36")
    for _ in range(2):
        Sidecars().write(annotation(photo))
        tags = exiftool(sidecar_of(photo), "-XMP:Rating=1")
    assert tags["Subject"] == ["b/w", "either|or", "beach"]
    assert sorted(tags["TagsList"]) == ["Film/24-36", "Tuplet/locative/beach", "b-w", "either|or"]
    assert sorted(tags["HierarchicalSubject"]) == ["Film|24/36", "Tuplet|locative|beach", "b/w", "either-or"]


def test_a_raw_twins_sidecar_gets_the_keywords_and_a_shared_one_hides_neither(exiftool, paint, save, tmp_path):
    first, second = paint(tmp_path, count=2)
    for photo in (first, second):
        twin = save(photo, photo.with_suffix(".tif"))
        exiftool(twin, "-XMP:Rating=4")
        twin.rename(twin.with_suffix(".NEF"))
    exiftool(tmp_path / "dog0.NEF.xmp", "-XMP:Label=Red")
    exiftool(second, "-XMP:Title=Developed")
    Sidecars().write(annotation(first))
    Sidecars(adobe_names=True).write(annotation(second))
    assert exiftool(tmp_path / "dog0.NEF.xmp")["Subject"] == exiftool(sidecar_of(first))["Subject"] == "beach"
    assert exiftool(tmp_path / "dog1.xmp").items() >= {"Rating": 4, "Title": "Developed"}.items()
    Sidecars().remove(first)
    assert exiftool(tmp_path / "dog0.NEF.xmp") == {"Label": "Red"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_permissions_and_owners_are_respected(paint, tmp_path):
    locked, theirs, private = paint(tmp_path, count=3)
    for photo in (locked, theirs):
        sidecar_of(photo).write_text(LIGHTROOM, encoding="utf-8")
    sidecar_of(locked).chmod(0o444)
    sidecar_of(theirs).chmod(0o664)
    private.chmod(0o600)
    if os.geteuid() == 0:
        os.chown(sidecar_of(theirs), 1234, 5678)
    before = sidecar_of(theirs).stat()
    with pytest.warns(UserWarning, match=r"dog0\.jpg\.xmp: it is read-only"):
        changes = [Sidecars().write(annotation(photo)) for photo in (locked, theirs, private)]
    assert list(map(len, changes)) == [0, 1, 1]
    after = sidecar_of(theirs).stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, before.st_mode)
    assert sidecar_of(locked).read_text(encoding="utf-8") == LIGHTROOM
    assert sidecar_of(private).stat().st_mode & 0o777 == 0o600  # it holds what the photo does, such as where it was


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_odd_files_cost_only_themselves(run, model, paint, tmp_path):
    first, second, third = paint(tmp_path / "new", "cat", 3)
    second.rename(second.with_name("n" * 250 + ".jpg"))
    for name in ("loop", "loop.jpg"):
        (tmp_path / "new" / name).symlink_to(name)
    for pipe in ("f.jpg", f"{third.name}.xmp"):
        os.mkfifo(tmp_path / "new" / pipe)
    report = run("annotate", "new", "-m", model, "--xmp", status=3).stderr
    assert all(f"Skipped new/{name}" in report for name in ("loop.jpg", "f.jpg", "nnn", "cat2.jpg.xmp"))
    assert "Changed 1 sidecar.\n2 of 3 photos got no keyword." in report
    run("untag", "new")
    assert not sidecar_of(first).exists()


def test_the_manuals_exiftool_command_only_adds(exiftool, paint, tmp_path):
    (photo,) = paint(tmp_path / "photos")
    exiftool(photo, "-XMP:Subject=mine", "-HierarchicalSubject=Old|mine")
    Sidecars().write(annotation(photo))
    exiftool(photo, "-XMP:Subject+=later", "-HierarchicalSubject+=New|later")
    manual = (Path(__file__).parents[2] / "docs/photos-reference.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"^exiftool [^`]*", manual, re.MULTILINE)
    for _ in range(2):
        subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    tags = exiftool(photo)
    assert sorted(tags["Subject"]) == ["beach", "later", "mine"]
    assert sorted(tags["HierarchicalSubject"]) == ["New|later", "Old|mine", "Tuplet|locative|beach"]
