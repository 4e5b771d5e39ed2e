"""Finding photos, and matching their names."""

import unicodedata

import pytest

from tuplet.errors import InputError
from tuplet.photos.files.finding import NameMatcher, find_photos


def test_photos_are_found_once_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.JPG a.NEF b.dng notes.txt film.mp4 ._a.jpg .hidden/x.jpg @eaDir/x.jpg deep/a.heic".split():
        (tmp_path / "pics" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pics" / name).touch()
    (tmp_path / "pics/deep/loop").symlink_to(tmp_path / "pics")
    assert find_photos(["./pics/", "pics/a.JPG"]) == ["pics/a.JPG", "pics/b.dng", "pics/deep/a.heic"]
    with pytest.raises(InputError, match="does not exist"):
        find_photos("pix")


def test_names_match_on_a_unique_ending():
    decomposed = unicodedata.normalize("NFD", "pics/café.jpg")
    match = NameMatcher(["pics/2020/a.jpg", "pics/2021/a.jpg", decomposed])
    assert match("2020\\a.jpg") == match("/home/pics/2020/a.jpg") == "pics/2020/a.jpg"
    assert match("café.jpg") == decomposed
    assert match("fé.jpg") is match("2022/a.jpg") is match("") is None
    with pytest.raises(InputError, match=r"could be pics/2020/a\.jpg or pics/2021/a\.jpg"):
        match("a.jpg")


def test_exclude_and_what_a_shells_star_brings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.jpg a.jpg.xmp b.PNG film.MOV Thumbs.db 2019/private/c.jpg 2020/private/c.jpg #recycle/d.jpg".split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(".", ["*.png", "2019\\private"]) == ["a.jpg", "2020/private/c.jpg"]
    assert find_photos(["a.jpg", "a.jpg.xmp", "film.MOV", "Thumbs.db", "2019/private/c.jpg"], ["private"]) == ["a.jpg"]


def test_a_blank_pattern_excludes_nothing(tmp_path):
    photo = tmp_path / "a.jpg"
    photo.touch()
    assert find_photos(tmp_path, [""]) == [photo.as_posix()]


def test_names_fall_back_on_another_case_and_on_a_raw_files_twin():
    match = NameMatcher(["pics/a.JPG", "pics/B.jpg", "pics/b.jpg", "pics/c.jpg"])
    assert match("A.jpg") == "pics/a.JPG"
    assert match("b.jpg") == "pics/b.jpg"
    assert match("c.NEF") == "pics/c.jpg"
    assert match("c.png") is None
