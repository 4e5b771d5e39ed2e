"""Readers and writers."""

import gzip
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest

from tuplet.errors import InputError
from tuplet.io import model_file
from tuplet.io.atomic import replacing
from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.photos.files.finding import NameMatcher, find_photos
from tuplet.photos.training.captions import read_captions
from tuplet.photos.training.word_vectors import read_word_vectors

EXPECTED = [("007.jpg", "A dog, wet; runs"), ("NA", 'Un "café"')]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'image,caption\n007.jpg,"A dog, wet; runs"\nNA,"Un ""café"""\n'),
        ("a.CSV", '\ufeff File Name ;Year;CAPTION\r\n007.jpg;1;"A dog, wet; runs"\r\n;;\r\nNA;2;Un "café"'),
        ("a.csv", 'Captions\n\nimage, caption,\n007.jpg, "A dog, wet; runs",\n\nNA,Un "café",\n'),
        ("a.tsv", 'description\tpath\nA dog, wet; runs\t007.jpg\nUn "café"\tNA\n'),
        ("a.txt", 'image,caption\n007.jpg,"A dog, wet; runs"\nNA,Un "café"\n'),
        (
            "a.jsonl",
            '{"image": "007.jpg", "caption": ["A dog, wet; runs"]}\n\n{"Image": "NA", "caption": "Un \\"café\\""}',
        ),
    ],
)
def test_caption_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_captions(tmp_path / name) == EXPECTED


def test_parquet_and_plain_lines(tmp_path):
    pd.DataFrame(EXPECTED, columns=["file", "text"]).to_parquet(tmp_path / "a.parquet")
    assert read_captions(tmp_path / "a.parquet") == EXPECTED
    (tmp_path / "a.txt").write_text("A dog, wet.\n\nA cat.\n", encoding="utf-8")
    assert read_captions(tmp_path / "a.txt", need_images=False) == [(None, "A dog, wet."), (None, "A cat.")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"file,year,descr\na.jpg,1999,A dog runs", r"found: file, year, descr\).\n.*--caption-column descr"),
        ("a.csv", b"id,caption\na.jpg,A dog", "--image-column id"),
        ("a.csv", b"image,caption\na.jpg,A dog\nb.jpg,A dog, running", "line 3: it has 3 cells"),
        ("a.csv", b'image,caption\na.jpg,"A dog\nb.jpg,A cat\n', "line 2"),
        ("a.csv", b"image,caption,Caption\na.jpg,A,B", "two columns"),
        ("a.csv", "image,caption\na.jpg,café".encode("cp1252"), "--encoding"),
        ("a.csv", b"", "no rows"),
        ("a.jsonl", b'{"image": "a", "caption": "A dog"}\n{"image"', "line 2"),
        ("a.jsonl", b'{"image": "a", "caption": {}}', "must be text"),
        ("a.parquet", b"nonsense", "as Parquet"),
        ("a.doc", b"", "Use one of"),
    ],
)
def test_a_bad_caption_file_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_captions(tmp_path / name)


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


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz"])
def test_word_vectors(tmp_path, name):
    vectors = {"Dog": [9, 9], "dog": [1, 2.5], "Beach": [3, 4], "BEACH": [8, 8], "other": [0, 0]}
    lines = [
        word.encode() + b" " + (np.float32(vector).tobytes() if ".bin" in name else "{} {} ".format(*vector).encode())
        for word, vector in vectors.items()
    ]
    content = b"\n".join([b"5 2", *lines, b""])
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    found = read_word_vectors(tmp_path / name, {"dog", "beach", "cat"})
    assert {word: vector.tolist() for word, vector in found.items()} == {"dog": [1, 2.5], "beach": [3, 4]}
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-32])
    with pytest.raises(InputError, match="not a whole word2vec file"):
        read_word_vectors(tmp_path / name, {"dog", "beach"})


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    (path := tmp_path / "out").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("out", b"earlier")]


def test_damaged_newer_and_other_models_are_refused(tmp_path, monkeypatch):
    write_model(path := tmp_path / "model", ModelFile("extractor", {"a": [1]}, {"w": np.arange(9.0)}))
    assert read_model(path, "extractor").metadata == {"a": [1]}
    with pytest.raises(InputError, match="kind extractor"):
        read_model(path, "annotator")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 0)
        with pytest.raises(InputError, match="Upgrade"):
            read_model(path)
    whole = path.read_bytes()
    for damaged in (whole[:-1] + b"x", whole[:-8], b"", whole.replace(b"[1]", b"[2]"), whole.replace(b"F64", b"I64")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_model(path)


def test_excel_coco_and_flickr(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        rows = [["Captions", None], [None, None], ["File Name ", "CAPTION"], *EXPECTED, [None, None], [7, 1984]]
        pd.DataFrame(rows).to_excel(book, header=False, index=False, startcol=1)
    assert read_captions(tmp_path / "a.xlsx") == [*EXPECTED, ("7", "1984")]
    coco = {
        "images": [{"id": 9 - number, "file_name": name} for number, (name, _) in enumerate(EXPECTED)],
        "annotations": [
            {"image_id": 9 - number, "id": 0, "caption": text} for number, (_, text) in enumerate(EXPECTED)
        ],
    }
    (tmp_path / "a.json").write_text(json.dumps(coco), encoding="utf-8")
    assert read_captions(tmp_path / "a.json") == EXPECTED
    (tmp_path / "a.token.txt").write_text("a b.jpg#0\tA dog, #1 .\r\n\r\na b.jpg#1\tA cat\r\n", encoding="utf-8")
    assert read_captions(tmp_path / "a.token.txt") == [("a b.jpg", "A dog, #1 ."), ("a b.jpg", "A cat")]


def test_exclude_and_what_a_shells_star_brings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.jpg a.jpg.xmp b.PNG film.MOV Thumbs.db 2019/private/c.jpg 2020/private/c.jpg #recycle/d.jpg".split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(".", ["*.png", "2019\\private"]) == ["a.jpg", "2020/private/c.jpg"]
    assert find_photos(["a.jpg", "a.jpg.xmp", "film.MOV", "Thumbs.db", "2019/private/c.jpg"], ["private"]) == ["a.jpg"]


def test_names_fall_back_on_another_case_and_on_a_raw_files_twin():
    match = NameMatcher(["pics/a.JPG", "pics/B.jpg", "pics/b.jpg", "pics/c.jpg"])
    assert [match(name) for name in ("A.jpg", "b.jpg", "c.NEF", "c.png")] == [
        "pics/a.JPG",
        "pics/b.jpg",
        "pics/c.jpg",
        None,
    ]
