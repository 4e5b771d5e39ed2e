"""The commands align and parse."""

import json
from pathlib import Path

import pytest

from tests.records.invented import EXAMPLES, aligned, tables, warehouse


def test_the_readmes_example(run):
    result = run(
        "align", EXAMPLES / "notes.csv", "--records", EXAMPLES / "events.csv", "--time", "time", "--before", "30m"
    )
    assert aligned(map(json.loads, result.stdout.splitlines())) == [[1], [2], [], [4], [6], [8, 10], []]
    assert "No candidates for 1 text, starting with the id 6" in result.stderr
    assert "too little to learn" in result.stderr
    assert "Linked 5 of 7 lines (71%), with 1.2 links a line" in result.stderr
    assert "Trust in learnt words: 0%" in result.stderr


def test_a_type_field_that_no_record_has(run):
    Path("a.json").write_text(json.dumps(warehouse(100)).replace('"type"', '"kind"'), encoding="utf-8")
    assert "(fields of categories: kind, item, to)" in run("align", "a.json", "--type", "knid", status=2).stderr
    assert run("align", "a.json").stdout == run("align", "a.json", "--type", "kind").stdout


def test_align_save_evaluate_parse(run, tmp_path):
    for name, scenarios in (("train", warehouse(300)), ("test", warehouse(50, seed=1))):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, scenarios)), encoding="utf-8")
    run("align", "test.jsonl", "--train", "train.jsonl", "--save", "m", "-o", "out.jsonl")
    assert run("align", "test.jsonl", "-m", "m").stdout == (tmp_path / "out.jsonl").read_text(encoding="utf-8")
    assert json.loads(run("evaluate", "out.jsonl", "--gold", "test.jsonl").stdout)["f1"] > 90
    run("align", "test.jsonl", "-m", "m", "-o", "links.csv")
    assert len((tmp_path / "links.csv").read_text(encoding="utf-8").splitlines()) == 51
    assert '"probability": 1.0' in run("align", "test.jsonl", "-m", "m", "--known", "links.csv").stdout
    (tmp_path / "known.csv").write_text("id,record_id\n299,0\n", encoding="utf-8")  # only training has this id
    run("align", "test.jsonl", "--train", "train.jsonl", "--known", "known.csv")
    assert "not among its candidates" in run("align", "test.jsonl", "--known", "known.csv", status=2).stderr
    (tmp_path / "new.txt").write_text("sold 30 kites today\n", encoding="utf-8")
    run("parse", "new.txt", "-m", "m", "-o", "parsed.jsonl")
    (tmp_path / "meant.jsonl").write_text(
        '{"id": 0, "record": {"type": "t2", "item": "K", "units": 30}}', encoding="utf-8"
    )
    assert json.loads(run("evaluate", "parsed.jsonl", "--gold", "meant.jsonl").stdout)["accuracy"] == 100
    (tmp_path / "bad.jsonl").write_text('{"text": "a", "records": []}\n{"text": 3, "records": []}', encoding="utf-8")
    assert 'bad.jsonl, line 2: "text" must be' in run("align", "bad.jsonl", status=2).stderr
    assert "is for learning" in run("align", "test.jsonl", "-m", "m", "--method", "arank", status=2).stderr


def test_of_identical_records_the_nearest_is_taken(run, tmp_path):
    tables(tmp_path, "time,text\n10,the pump failed", "time,ref,part\n6,r1,pump\n9,r2,pump\n12,r3,pump\n9,r4,valve")
    result = run("align", "t.csv", "--records", "r.csv", "--time", "time", "--after", 5, "--record-id", "ref")
    assert json.loads(result.stdout)["aligned"] == ["r2"]


@pytest.mark.parametrize("drops", [["item"], ["item="], ["item=A", "item=B"]])
def test_a_bad_drop_is_refused(run, drops):
    flags = [part for drop in drops for part in ("--drop", drop)]
    result = run("align", EXAMPLES / "notes.csv", "--records", EXAMPLES / "events.csv", *flags, status=2)
    assert "FIELD=VALUE, once for each field" in result.stderr
