"""tuplet.align, on files and on data frames."""

import csv
from datetime import timedelta
from pathlib import Path

import pandas
import pyarrow
import pytest
from pyarrow import parquet

import tuplet
from benchmarks.common import write_table
from tests.records.invented import aligned
from tuplet.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
LINKS = [[1], [2], [], [4], [6], [8, 10], []]


def in_polars(frame):
    import polars

    return polars.from_pandas(frame)


def frames():
    return [pandas.read_csv(EXAMPLES / f"{name}.csv", parse_dates=["time"]) for name in ("notes", "events")]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(time=frame["time"].dt.tz_localize("Europe/Paris").dt.as_unit("ns")),
        lambda frame: frame.to_dict("records"),
        pytest.param(in_polars, marks=pytest.mark.heavy),
        pytest.param(lambda frame: in_polars(frame).lazy(), marks=pytest.mark.heavy),
        pyarrow.Table.from_pandas,
    ],
)
def test_frames_align_as_their_files_do(convert):
    from_files = tuplet.align(EXAMPLES / "notes.csv", EXAMPLES / "events.csv", time="time", before="30m")
    results = tuplet.align(*map(convert, frames()), time="time", before=timedelta(minutes=30))
    assert aligned(results) == aligned(from_files) == LINKS
    assert results.to_pandas()["probability"].equals(from_files.to_pandas()["probability"])
    assert "kg" not in results[0]["candidates"][0]["record"]  # it is blank


def test_blanks_match_nothing():
    notes, events = (frame.convert_dtypes() for frame in frames())
    notes.loc[0, "text"], notes.loc[1, "time"], events.loc[4, "time"] = pandas.NA, pandas.NaT, pandas.NaT
    results = tuplet.align(notes, events, time="time", before="30m")
    assert aligned(results) == [[], [], [], [], *LINKS[4:]]
    assert results[0]["text"] == ""


def test_a_column_will_do_for_the_texts():
    notes, events = frames()
    assert aligned(tuplet.align(notes["text"], events, ignore="time")) == LINKS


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


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        (42, {}, "records must be a file, a data frame"),
        ([], {}, "records has no rows"),
        ([{"a": 1}], {"on": "site"}, "texts has no site column"),
        ([{"a": 1}], {"before": "2h"}, "need --time"),
        ([{"a": 1}], {"ignore": "b"}, "no column b to ignore"),
        (None, {"on": "site"}, "needs the records"),
    ],
)
def test_bad_input_names_the_cause(records, options, message):
    with pytest.raises(InputError, match=message):
        tuplet.align(["hello"], records, **options)
