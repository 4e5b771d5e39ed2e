"""tuplet.align, on files and on data frames."""

import inspect
from datetime import timedelta

import pandas
import pyarrow
import pytest

import tuplet
from tests.records.invented import EXAMPLES, aligned, warehouse
from tuplet import Aligner
from tuplet.cli.align import align as align_command
from tuplet.errors import InputError
from tuplet.records.join import join_tables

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


def test_align_names_every_option_of_the_command_and_of_what_it_calls():
    options = set(inspect.signature(tuplet.align).parameters)
    assert options >= {option.name for option in align_command.params} - {"files", "output"}
    assert options >= {*inspect.signature(Aligner).parameters, *inspect.signature(join_tables).parameters}


def test_align_passes_on_every_option(monkeypatch):
    passed = {}

    class Spy:
        def __init__(self, texts, records, **options):
            passed.update(options, texts=texts, records=records)

        def stream(self, known, **options):
            passed.update(options, known=known)
            return []

    monkeypatch.setattr("tuplet.records.task.Task", Spy)
    options = {name: f"the {name}" for name in inspect.signature(tuplet.align).parameters}
    tuplet.align(**options)
    assert passed == options


def test_a_saved_model_takes_new_limits_and_no_option_for_learning(tmp_path):
    texts, records = ["pump", "the pump"], [{"part": "pump"}, {"part": "valve"}]
    tuplet.align(texts, records, one_to_one=True, save=tmp_path / "m")
    assert sorted(aligned(tuplet.align(texts, records, model=tmp_path / "m"))) == [[], [0]]
    assert aligned(tuplet.align(texts, records, model=tmp_path / "m", one_to_one=False)) == [[0], [0]]
    with pytest.raises(InputError, match="method is for learning"):
        tuplet.align(texts, records, model=tmp_path / "m", method="arank")


def test_progress_true_prints_the_notes(capsys):
    tuplet.align(["the pump"], [{"part": "pump"}, {"part": "valve"}], progress=True)
    assert "Linked 1 of 1 lines" in capsys.readouterr().err


def test_the_training_scenarios_may_be_a_frame():
    test = warehouse(20, seed=1)
    assert tuplet.align(test, train=pandas.DataFrame(warehouse(100))) == tuplet.align(test, train=warehouse(100))


def test_a_fitted_aligner_may_be_the_model_and_is_left_as_it_is(aligner):
    texts = [{"site": "a", "text": "we moved the bolts to south"}]
    records = [{"site": "a", "type": "t1", "item": item, "to": "q"} for item in "AB"]
    before = repr(aligner)
    assert aligned(tuplet.align(texts, records, on="site", model=aligner, at_most=1)) == [[1]]
    assert repr(aligner) == before
