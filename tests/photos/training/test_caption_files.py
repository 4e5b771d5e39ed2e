"""Files of captions."""

import json

import pandas as pd
import pytest

from tuplet.errors import InputError
from tuplet.photos.training.caption_files import read_captions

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
