import csv
import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from tuplet.photos.encoder import DEFAULT_ENCODER


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_train_annotate_evaluate(run, archive, clip, paint, tmp_path):
    report = run(
        "train", archive / "photos", "--captions", archive / "captions.csv", "--encoder", clip, "-o", "m",
        "--label-vectors", "actor=ind", "--label-vectors", "text",
    ).stderr  # fmt: skip
    assert "Found 45 photos, 45 with captions: 45 captions, 45 tuples." in report
    assert "actor: 3 labels. Photos each: cat 15, dog 15, man 15" in report
    assert "On 9 held-out photos" in report
    paint(tmp_path / "new/deep", "cat")
    (result,) = lines(run("annotate", "new", "-m", "m", "-k", 2, "--complete"))
    assert list(result) == ["image", "uncertain", "tuples", "fields"]
    assert (result["image"], len(result["tuples"])) == ("new/deep/cat0.jpg", 2)

    run("annotate", "new", "-m", "m", "-k", 1, "-o", "out.jsonl")
    for name in ("cat0", "lost"):
        gold = {"image": f"{name}.jpg", "tuples": [{"predicate": "sleeps", "actor": ["cats"], "locative": ["sofa"]}]}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(gold), encoding="utf-8")
    scored = run("evaluate", "out.jsonl", "--gold", "cat0.jsonl", "lost.jsonl")
    assert [lines(scored)[0][name] for name in ("photos", "precision", "hit@5")] == [2, 50, 50]
    assert "1 of the 2 gold photos have no prediction" in scored.stderr
    assert "No prediction matches" in run("evaluate", "out.jsonl", "--gold", "lost.jsonl", status=2).stderr


def test_an_unreadable_photo_is_named_and_the_rest_finish(run, model, paint, tmp_path):
    paths = paint(tmp_path / "new", count=3)
    paths[1].write_bytes(paths[1].read_bytes()[:700])
    result = run("annotate", "new", "-m", model, status=3)
    assert [line["image"] for line in lines(result)] == ["new/dog0.jpg", "new/dog2.jpg"]
    assert "Skipped new/dog1.jpg" in result.stderr
    assert len(lines(run("annotate", "new", "-m", model, "--limit", 1))) == 1


def test_captions_that_match_no_photo_are_refused(run, archive, tmp_path):
    (tmp_path / "c.csv").write_text("image,caption\nIMG_1.jpg,A dog runs.\n", encoding="utf-8")
    message = run("train", archive / "photos", "--captions", "c.csv", "-o", "m", status=2).stderr
    assert "IMG_1.jpg" in message
    assert "photos/cat0.jpg" in message
    assert not (tmp_path / "m").exists()


def test_tables_have_a_row_per_tuple(run, model, paint, tmp_path):
    paint(tmp_path / "new", count=2)
    expected = [
        scored["probability"] for line in lines(run("annotate", "new", "-m", model)) for scored in line["tuples"]
    ]
    for name, read in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
        run("annotate", "new", "-m", model, "-o", name)
        table = read(tmp_path / name)
        assert table["probability"].tolist() == pytest.approx(expected)
        assert table.iloc[0, :5].tolist() == ["new/dog0.jpg", 1, "run", "dog", "beach"]


@pytest.mark.heavy
def test_extract_and_its_score(run, tmp_path):
    (tmp_path / "c.txt").write_text("Two dogs are running on the beach.\n=1+1\n", encoding="utf-8")
    run("extract", "c.txt", "-o", "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert [row[1:6] for row in rows[1:]] == [
        ["Two dogs are running on the beach.", "run", "dog", "", "beach"],
        ["'=1+1", "", "", "", ""],
    ]
    run("extract", "c.txt", "-o", "out.jsonl")
    tuples = [{"predicate": "are-running", "actor": ["dogs"], "locative": ["beach", "sand"]}]
    gold = {"image": "a.jpg", "caption": "Two dogs are running on the beach.", "tuples": tuples}
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold), encoding="utf-8")
    assert lines(run("evaluate", "out.jsonl", "--gold", "gold.jsonl"))[0]["f1"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract c.csv -o c.csv", "also an input"),
        ("train . --captions c.csv -o dog0.jpg", "may be an input"),
        ("extract c.csv -o out.xyz", ".jsonl, .csv, .parquet"),
        ("extract c.csv -o c.csv/out.csv", "cannot be written"),
        ("annotate nowhere", "does not exist"),
        ("annotate . -m c.csv", "not a Tuplet model"),
        ("annotate . --given beach", "FIELD=LABEL"),
        ("annotate . --given place=beach", "no field 'place'"),
        ("train . --captions c.csv -o m --label-vectors glove", "Choose from"),
        ("train . --captions c.csv -o m --label-vectors scwr", "--word-vectors"),
        ("train . --captions c.csv -o m", "No caption gave a tuple"),
        ("evaluate c.csv --gold c.csv", "line 2, is not a row of annotate"),
    ],
)
@pytest.mark.heavy
def test_refusals(run, paint, tmp_path, arguments, message):
    paint(tmp_path)
    (tmp_path / "c.csv").write_text("image,caption\ndog0.jpg,OLYMPUS DIGITAL CAMERA\n", encoding="utf-8")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(*arguments.split(), status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_table(model, paint, tmp_path):
    paint(tmp_path)[0].rename(tmp_path / "\x1b[2J.jpg")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "tuplet", "annotate", ".", "-m", model, "-k", "1"]
    subprocess.run(command, stdout=terminal, cwd=tmp_path, check=True)
    header, row = os.read(screen, 4096).decode().splitlines()
    os.close(screen)
    os.close(terminal)
    assert "predicate" in header
    assert row.split()[:4] == ["\\x1b[2J.jpg", "run", "dog", "beach"]


def test_help_imports_no_numpy_and_shows_the_real_default(python, run):
    assert python("import sys, tuplet.cli.main; print('numpy' in sys.modules)") == "False\n"
    assert DEFAULT_ENCODER in "".join(run("train", "--help").stdout.split())
