"""Captions and tuples as frames and mappings give what the same table gives as a file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tuplet import Annotator
from tuplet.errors import InputError
from tuplet.photos.training.in_memory import tuples_from
from tuplet.photos.training.sources import gather
from tuplet.progress import SILENT

PHOTOS = ["photos/a.jpg", "photos/b.jpg", "photos/c.jpg"]

CAPTIONS_CSV = "image,caption\na.jpg,A dog runs\na.jpg, A wet dog \nb.jpg,\nc.jpg,A cat\nx.jpg,A yak\n"
CAPTIONS = {
    "image": ["a.jpg", "a.jpg", "b.jpg", "c.jpg", "x.jpg"],
    "caption": ["A dog runs", " A wet dog ", None, "A cat", "A yak"],
}
CAPTIONS_BY_PHOTO = {"a.jpg": ["A dog runs", " A wet dog "], "b.jpg": np.nan, "c.jpg": "A cat", "x.jpg": ("A yak",)}

TUPLES_CSV = "image,actor,floor\na.jpg,dog,1\na.jpg,man,\nb.jpg,,\nc.jpg,,2\n"
TUPLES = {
    "image": ["a.jpg", "a.jpg", "b.jpg", "c.jpg"],
    "actor": ["dog", "man", None, None],
    "floor": [1, None, None, 2],
}
TUPLES_BY_PHOTO = {
    "a.jpg": [{"actor": "dog", "floor": 1.0}, {"actor": "man", "floor": pd.NA}],
    "b.jpg": None,
    "c.jpg": {"actor": np.nan, "floor": np.int64(2)},
}


def polars(columns):
    return pytest.importorskip("polars").DataFrame(columns)


TABLES = {
    "columns": dict,
    "columns of Series": lambda columns: dict(pd.DataFrame(columns).items()),
    "pandas": pd.DataFrame,
    "pandas with NA": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas by photo": lambda columns: pd.DataFrame(columns).set_index("image").rename_axis(None),
    "other headers": lambda columns: pd.DataFrame(columns).rename(columns={"image": "File Name", "actor": "Actor"}),
    "rows": lambda columns: pd.DataFrame(columns).rename(columns={"image": "Path"}).to_dict("records"),
    "arrow": pa.table,
    "polars": polars,
    "lazy polars": lambda columns: polars(columns).lazy(),
}
MAPPINGS = {
    "names": dict,
    "paths": lambda by_name: {Path(name): value for name, value in by_name.items()},
    "Series": pd.Series,
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sources(captions=(), tuples=(), image_column=None, caption_column=None):
    reading = {"image_column": image_column, "caption_column": caption_column, "encoding": "utf-8"}
    return gather(PHOTOS, [], captions, tuples, None, reading, SILENT)


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_what_the_files_give():
    captions = sources(saved("captions.csv", CAPTIONS_CSV))
    assert captions.captions == {"photos/a.jpg": ["A dog runs", "A wet dog"], "photos/c.jpg": ["A cat"]}
    assert captions.unmatched == ["x.jpg"]
    assert sources(tuples=saved("tuples.csv", TUPLES_CSV)).written == {
        "photos/a.jpg": [{"actor": ["dog"], "floor": ["1"]}, {"actor": ["man"], "floor": []}],
        "photos/c.jpg": [{"actor": [], "floor": ["2"]}],
    }


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_tables(make):
    assert sources(make(CAPTIONS)) == sources(saved("captions.csv", CAPTIONS_CSV))
    assert sources(tuples=make(TUPLES)) == sources(tuples=saved("tuples.csv", TUPLES_CSV))


@pytest.mark.parametrize("make", MAPPINGS.values(), ids=MAPPINGS)
def test_mappings_by_photo(make):
    assert sources(make(CAPTIONS_BY_PHOTO)) == sources(saved("captions.csv", CAPTIONS_CSV))
    assert sources(tuples=make(TUPLES_BY_PHOTO)) == sources(tuples=saved("tuples.csv", TUPLES_CSV))


def test_pairs_and_a_series_that_repeats_a_photo():
    expected = sources(saved("captions.csv", CAPTIONS_CSV))
    assert sources(zip(*CAPTIONS.values(), strict=True)) == expected
    assert sources(pd.DataFrame(CAPTIONS).set_index("image")["caption"]) == expected


def test_a_series_of_labels_is_named_after_its_field():
    actors = pd.DataFrame(TUPLES).set_index("image")["actor"]
    assert sources(tuples=actors).written == {"photos/a.jpg": [{"actor": ["dog"]}, {"actor": ["man"]}]}


def test_files_frames_and_rows_mix_in_a_list():
    mixed = [saved("tuples.csv", TUPLES_CSV), pd.DataFrame(TUPLES), {"image": Path("a.jpg"), "actor": "yak"}]
    actors = [row["actor"] for row in sources(tuples=mixed).written["photos/a.jpg"]]
    assert actors == [["dog"], ["man"], ["dog"], ["man"], ["yak"]]


def test_named_columns():
    table = {"scan": ["a.jpg"], "legend": ["A dog"]}
    for captions in (table, pd.DataFrame(table), pd.DataFrame(table).set_index("scan")):
        assert sources(captions, image_column="scan", caption_column="legend").captions == {"photos/a.jpg": ["A dog"]}


def test_lists_and_denials_inside_cells():
    """From Parquet, pandas gives arrays inside dicts, and a blank wherever a row has no "not"."""
    rows = [
        {"image": "a.jpg", "actor": ["dog", "man"], "none": ["locative"]},
        {"image": "b.jpg", "not": {"actor": ["cat", "yak"]}},
    ]
    expected = sources(tuples=saved("tuples.jsonl", "\n".join(map(json.dumps, rows))))
    assert expected.denied == {"photos/b.jpg": [{"actor": ["cat", "yak"]}]}
    pd.DataFrame(rows).to_parquet("tuples.parquet")
    for frame in (pd.DataFrame(rows), pd.read_parquet("tuples.parquet")):
        given = sources(tuples=frame)
        assert (given.fields, given.written, given.denied) == (expected.fields, expected.written, expected.denied)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"captions": pd.Series(["A dog"])}, "indexed by photo name"),
        ({"captions": ["A dog"]}, "Give each its photo"),
        ({"captions": 7}, "must be a file, a data frame"),
        ({"captions": {"a.jpg": {"en": "A dog"}}}, "for a.jpg: a caption must be text"),
        ({"captions": pd.DataFrame({"image": ["a.jpg"], "legend": ["A dog"]})}, "no caption column"),
        ({"captions": {"scan": ["a.jpg"], "caption": ["A dog"]}}, "no image column"),
        ({"captions": {"image": ["a.jpg"], "caption": []}}, "differ in length"),
        ({"tuples": pd.DataFrame({"actor": ["dog"]})}, "no image column"),
        ({"tuples": {"image": "a.jpg", "actor": "dog"}}, "single row in a list"),
        ({"tuples": {"a.jpg": "dog"}}, "'dog' for a.jpg"),
        ({"tuples": [("a.jpg", "dog")]}, "A row is a dict"),
        ({"tuples": {"image": ["a.jpg"], "not": ["dog"]}}, 'row 0: "not" must be'),
    ],
)
def test_what_cannot_be_read_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        sources(**arguments)


def test_results_are_read_back_from_their_frame_as_from_their_file(archive, model):
    results = Annotator(model).annotate(archive / "photos/cat0.jpg", k=2, complete=True)
    results.to_pandas().to_csv("results.csv", index=False)
    expected = tuples_from("results.csv", None, "utf-8")
    assert expected[0].labels == {"predicate": ["sleep"], "actor": ["cat"], "locative": ["sofa"]}
    assert tuples_from(results.to_pandas(), None, "utf-8") == expected
    assert tuples_from(results, None, "utf-8") == expected


def test_a_frame_trains_the_same_model_as_its_file(archive, clip, model, tmp_path):
    Annotator().fit(archive / "photos", pd.read_csv(archive / "captions.csv"), encoder=clip).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()
