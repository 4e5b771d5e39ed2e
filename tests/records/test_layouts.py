"""Alignments as tables and as JSON."""

import csv
import json
from pathlib import Path

import pytest
from pyarrow import parquet

import tuplet
from benchmarks.common import write_table


def test_a_table_of_results_has_the_records_fields(run, tmp_path):
    rows = [
        {"id": "007", "Text": "pump", "kg": "1,200", "bay": "12", "note": "=1+1"},
        {"id": "008", "Text": "valve", "kg": "", "bay": "north", "note": ""},
    ]
    paths = (
        write_table(tmp_path / "t.csv", [{"text": t} for t in ("pump", "valve", "no")]),
        write_table(tmp_path / "r.csv", rows),
    )
    frame = tuplet.align(*paths).to_pandas()
    assert list(frame.columns[6:]) == ["record.id", "record.Text", "kg", "bay", "note"]
    assert (frame["kg"].sum(), list(frame["record.id"][:2]), list(frame["bay"][:2])) == (
        1200,
        ["007", "008"],
        ["12", "north"],
    )
    for name in ("links.csv", "links.parquet"):
        run("align", paths[0], "--records", paths[1], "-o", name)
        run("align", paths[0], "--records", paths[1], "--known", name)
    assert parquet.read_table("links.parquet").to_pandas().equals(frame.astype({"line": "int32"}))
    with Path("links.csv").open(encoding="utf-8") as file:
        assert [(row["kg"], row["note"]) for row in csv.DictReader(file)] == [("1200", "'=1+1"), ("", ""), ("", "")]


@pytest.mark.parametrize("explain", [False, True])
def test_the_quick_json_is_plain_json(explain):
    records = [{"ref": 'a"1', "part": "pump", "tags": ["é", 1.5]}, {"ref": "b", "part": "valve"}]
    results = tuplet.align(["the pump", "", "lunch"], records, record_id="ref", explain=explain)
    assert [json.loads(results.layout.json(result)) for result in results] == list(results)
