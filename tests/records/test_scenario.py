"""The forms in which scenarios may be given."""

import json

import pandas
import pyarrow
import pytest

from tests.records.invented import aligned, warehouse
from tuplet import Aligner
from tuplet.errors import InputError
from tuplet.records.join import join_tables


def test_a_text_of_several_lines(aligner):
    records = [
        {"type": "t2", "item": "A", "units": 50},
        {"type": "t1", "item": "B", "to": "q"},
        {"type": "t2", "item": "C", "units": 70},
    ]
    lines = ["we moved the bolts to south", "", "sold fifty apples today", "lunch was late"]
    answers = aligner.align([{"text": lines, "records": records}, {"text": "sold 50 apples", "records": []}])
    assert [(a["id"], a["line"], a["aligned"]) for a in answers] == [
        (0, 0, [1]),
        (0, 1, []),
        (0, 2, [0]),
        (0, 3, []),
        (1, 0, []),
    ]


def test_scenarios_as_a_data_frame_saves_them(aligner, tmp_path):
    scenarios = [*warehouse(3), {"id": 3, "text": None, "records": [{"type": "t2"}]}]
    for text in (json.dumps(scenarios, indent=2), "\n".join(map(json.dumps, scenarios))):
        (tmp_path / "a.json").write_text(f"\n{text}", encoding="utf-8")
        assert aligner.align(tmp_path / "a.json") == aligner.align([*scenarios[:3], scenarios[3] | {"text": ""}])
    with pytest.raises(InputError, match='"text" must be'):
        aligner.align([{"txet": "sold 50 apples", "records": []}])


def test_a_json_file_may_have_a_longer_line(aligner, tmp_path, monkeypatch):
    monkeypatch.setattr("tuplet.io.table_files.MAX_FILE_LINE", 200)
    for name in ("a.json", "a.jsonl"):
        (tmp_path / name).write_text(json.dumps(warehouse(3)), encoding="utf-8")
    assert len(aligner.align(tmp_path / "a.json")) == 3
    with pytest.raises(InputError, match="more than 200 characters"):
        aligner.align(tmp_path / "a.jsonl")


def test_one_scenario_needs_no_list(aligner):
    (scenario,) = warehouse(1)
    assert aligner.align(scenario) == aligner.align([scenario])


@pytest.mark.parametrize("as_frame", [pandas.DataFrame, pyarrow.Table.from_pylist])
def test_a_frame_of_scenarios_aligns_as_a_list_does(aligner, as_frame):
    scenarios = [*warehouse(20, seed=1), {"id": 20, "text": None, "records": [{"type": "t2"}], "gold": []}]
    assert aligned(aligner.align(as_frame(scenarios))) == aligned(aligner.align(scenarios))
    assert aligner.align(as_frame([])) == []


def test_a_scenarios_records_may_be_a_frame(aligner):
    records = [{"type": "t2", "item": "A", "units": 50}, {"type": "t1", "item": "B", "to": "q"}]
    scenario = {"text": "we moved the bolts to south", "records": records}
    assert aligner.align(scenario | {"records": pandas.DataFrame(records)}) == aligner.align(scenario)


def test_a_join_is_refused_with_the_next_step():
    with pytest.raises(InputError, match=r"pass join\.scenarios"):
        Aligner().fit(join_tables(["a pump"], [{"part": "pump"}]))


def test_a_texts_lines_may_be_a_column(aligner):
    scenario = warehouse(1)[0] | {"text": ["sold 30 kites today", "lunch was late"]}
    assert aligner.align(scenario | {"text": pandas.Series(scenario["text"])}) == aligner.align(scenario)


def test_two_tables_are_sent_to_align():
    with pytest.raises(InputError, match=r"use tuplet\.align\(texts, records\)"):
        Aligner().fit(pandas.DataFrame({"text": ["a pump"]}), pandas.DataFrame({"part": ["pump"]}))
