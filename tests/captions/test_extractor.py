"""TupleExtractor, with the built-in weights."""

import csv
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tuplet
from tuplet import TupleExtractor
from tuplet.captions.decoding import decode
from tuplet.captions.extractor import MAX_CAPTION, caption_sentences
from tuplet.captions.targets import targets
from tuplet.errors import InputError
from tuplet.progress import Progress, ProgressBars

pytestmark = pytest.mark.heavy

# Model-written and model-labelled: the labels that one tuple must have, and words that no tuple may have.
with Path(__file__).with_name("archive_captions.tsv").open(encoding="utf-8", newline="") as file:
    ARCHIVE = list(csv.DictReader(file, delimiter="\t", restval=""))


@pytest.fixture(scope="module")
def extractor():
    return TupleExtractor()


def brief(tuples):
    """Each tuple as "predicate,actors,patients,locatives"."""
    lines = []
    for extracted in tuples:
        roles = [" ".join(extracted[role]) for role in ("actor", "patient", "locative")]
        lines.append(",".join([extracted["predicate"] or "", *roles]))
    return lines


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("A brown dog is playing and holding a ball in a crowded park", ["play,dog,,park", "hold,dog,ball,park"]),
        ("Three children on a grassy hill", [",child,,hill"]),
        ("A man and a woman are dancing.", ["dance,man woman,,"]),
        ("Someone is raking leaves.", ["rake,person,leaves,"]),
        ("A man stands on the street. He holds a camera.", ["stand,man,,street", "hold,man,camera,street"]),
        ("A boy and a girl sit in a boat. She eats an apple.", ["sit,boy girl,,boat", "eat,girl,apple,boat"]),
        ("A girl kicks a ball. It flies over a fence.", ["kick,girl,ball,", "fly,ball,,fence"]),
        ("Dogs run on a beach. A woman is reading a book.", ["run,dog,,beach", "read,woman,book,"]),
        ("Emma stands in a kitchen. She holds a cake.", ["stand,,,kitchen", "hold,,cake,kitchen"]),
        ("", []),
        (" … \x00 🙂 ", []),
    ],
)
def test_tuples(extractor, caption, expected):
    assert brief(extractor.predict([caption])[0]) == expected


# A sentence's first word is capitalised whatever it is. The network takes this Daisy for a noun and this Puffin for a
# name, each with a probability of about 0.98 or more, in bfloat16 and in float32 alike.
MISREAD = {"Daisy jumps into the lake", "Puffin on a rock #iceland #birds www.example.org/puffin"}
MUST_FAIL = pytest.mark.xfail(reason="a first word that could be a name or a noun", raises=AssertionError, strict=True)
CASES = [pytest.param(case, marks=MUST_FAIL if case["caption"] in MISREAD else ()) for case in ARCHIVE]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["caption"][:30])
def test_captions_as_archives_write_them(extractor, case):
    (tuples,) = extractor.predict([case["caption"]])
    words = " ".join(brief(tuples)).replace(",", " ").split()
    assert not set(words) & set(case["never"].split())
    if not (case["predicate"] or case["actor"]):
        assert tuples == []
        return
    assert any(
        (t["predicate"] or "") == case["predicate"]
        and " ".join(t["actor"]) == case["actor"]
        and case["locative"] in [*t["locative"], ""]
        for t in tuples
    ), tuples


def polars_series(values):
    return pytest.importorskip("polars").Series(values)


@pytest.mark.parametrize(
    "column",
    [
        lambda values: pd.Series(values, index=[7, 5, 3]),
        lambda values: pd.Series(values, dtype="string"),
        lambda values: pa.chunked_array([values]),
        polars_series,
        np.array,
    ],
    ids=["pandas", "pandas with NA", "arrow", "polars", "numpy"],
)
def test_a_column_is_read_as_a_list_and_a_blank_gives_no_tuples(extractor, column):
    tuples = extractor.predict(column(["A dog runs.", None, "A cat sleeps."]))
    assert list(map(brief, tuples)) == [["run,dog,,"], [], ["sleep,cat,,"]]


def test_a_whole_frame_and_a_foreign_column_are_refused(extractor):
    with pytest.raises(InputError, match="one column"):
        extractor.predict(pd.DataFrame({"caption": ["A dog runs."]}))
    with pytest.raises(InputError, match="not in English"):
        extractor.predict(pd.Series(["Un chien court sur la plage avec une balle rouge dans la bouche"]))


def test_progress_ends_even_if_the_number_of_captions_is_unknown():
    class Recorder(Progress):
        def update(self, stage, done, total=None):
            updates.append((done, total))

    updates = []
    TupleExtractor(progress=Recorder()).predict(iter(["A dog runs.", "A cat sleeps."]))
    assert updates == [(1, None), (2, None), (2, 2)]
    assert isinstance(TupleExtractor(progress=True).progress, ProgressBars)


def test_written_tuples_survive_the_trip_through_targets():
    sentences = caption_sentences("A dog chases a dog on the sand. Two cats on a wall")
    tuples = [
        {"predicate": "is-chasing", "actor": "dog", "patient": ["dog"], "locative": ["wet-sand", "moon"]},
        {"predicate": None, "actor": ["cat"], "locative": ["wall"]},
    ]
    tags = targets(sentences, tuples)
    for tagged in tags:
        tagged.names[:] = 0
    assert brief(decode(sentences, tags)) == ["chase,dog,dog,sand", ",cat,,wall"]


def test_fit_learns_the_callers_own_convention(extractor, tmp_path):
    """Here, what someone rides is where they are."""
    pairs = [(who, what) for who in ("man", "woman", "boy", "girl") for what in ("horse", "bike", "camel", "bus")]
    captions = [f"A {who} rides a {what}." for who, what in pairs]
    tuples = [[{"predicate": "ride", "actor": [who], "locative": [what]}] for who, what in pairs]
    fitted = pickle.loads(pickle.dumps(extractor)).fit(captions, tuples, epochs=30)
    fitted.save(tmp_path / "mine")
    new = ["A child rides a pony."]
    assert brief(tuplet.load(tmp_path / "mine").predict(new)[0]) == ["ride,child,,pony"]
    assert brief(extractor.predict(new)[0]) == ["ride,child,pony,"]
    assert repr(extractor) == "<TupleExtractor: built-in>"
    assert repr(fitted) == "<TupleExtractor: built-in, fitted to 16 captions>"
    assert repr(tuplet.load(tmp_path / "mine")) == f"<TupleExtractor: {str(tmp_path / 'mine')!r}>"


def test_columns_are_fitted_as_lists_are(tmp_path):
    captions, tuples = ["A man rides a horse.", "A sunset."], [{"predicate": "ride", "locative": ["horse"]}]
    TupleExtractor().fit(captions, [tuples, []], epochs=1).save(tmp_path / "lists")
    frame = pa.table({"caption": captions, "tuples": [tuples, None]}).to_pandas()
    TupleExtractor().fit(frame["caption"], frame["tuples"], epochs=1).save(tmp_path / "columns")
    assert (tmp_path / "lists").read_bytes() == (tmp_path / "columns").read_bytes()


def test_the_longest_caption_is_read_and_a_longer_one_refused(extractor):
    endless = "a dog runs on the beach and " * 357
    assert "run,dog,,beach" in brief(extractor.predict([endless])[0])
    assert extractor.predict(["1" * MAX_CAPTION, " " * MAX_CAPTION, ", " * (MAX_CAPTION // 2)]) == [[], [], []]
    with pytest.raises(InputError, match="limit is 10,000"):
        extractor.predict([endless + "a dog runs"])
    with pytest.raises(InputError, match="list of captions"):
        extractor.predict("A dog runs.")
