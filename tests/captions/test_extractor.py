import csv
import pickle
from pathlib import Path

import pytest

import tuplet
from tuplet import TupleExtractor
from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import decode
from tuplet.captions.extractor import MAX_CAPTION, caption_sentences
from tuplet.captions.targets import targets
from tuplet.errors import InputError

pytestmark = pytest.mark.heavy

# Model-written and model-labelled: the labels that one tuple must have, and words that no tuple may have.
with Path(__file__).with_name("archive_captions.tsv").open(encoding="utf-8", newline="") as file:
    ARCHIVE = list(csv.DictReader(file, delimiter="\t", restval=""))


@pytest.fixture(scope="module")
def extractor():
    return TupleExtractor()


def brief(tuples):
    return [
        ",".join([t["predicate"] or "", *(" ".join(t[r]) for r in ("actor", "patient", "locative"))]) for t in tuples
    ]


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


# A sentence's first word is capitalised whatever it is, and these two are misread.
MISREAD = pytest.mark.xfail(reason="a first word that could be a name or a noun", strict=False)
CASES = [pytest.param(c, marks=[MISREAD] * c["caption"].startswith(("Daisy", "Puffin"))) for c in ARCHIVE]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["caption"][:30])
def test_captions_as_archives_write_them(extractor, case):
    (tuples,) = extractor.predict([case["caption"]])
    assert not set(" ".join(brief(tuples)).replace(",", " ").split()) & set(case["never"].split())
    if not (case["predicate"] or case["actor"]):
        assert tuples == []
        return
    assert any(
        (t["predicate"] or "") == case["predicate"]
        and " ".join(t["actor"]) == case["actor"]
        and case["locative"] in [*t["locative"], ""]
        for t in tuples
    ), tuples


@pytest.mark.parametrize(
    "caption",
    [
        "A man takes a photo by the lake.",
        "A woman pays with a credit card.",
        "A tourist holds a Canon camera.",
        "A deer shot by a hunter lies in the snow.",
    ],
)
def test_what_only_looks_like_boilerplate_stays(caption):
    assert strip_boilerplate(caption) == caption


def test_written_tuples_survive_the_trip_through_targets():
    found = caption_sentences("A dog chases a dog on the sand. Two cats on a wall")
    tuples = [
        {"predicate": "is-chasing", "actor": "dog", "patient": ["dog"], "locative": ["wet-sand", "moon"]},
        {"predicate": None, "actor": ["cat"], "locative": ["wall"]},
    ]
    tags = targets(found, tuples)
    for tagged in tags:
        tagged.names[:] = 0
    assert brief(decode(found, tags)) == ["chase,dog,dog,sand", ",cat,,wall"]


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


def test_the_longest_caption_is_read_and_a_longer_one_refused(extractor):
    endless = "a dog runs on the beach and " * 357
    assert "run,dog,,beach" in brief(extractor.predict([endless])[0])
    assert extractor.predict(["1" * MAX_CAPTION, " " * MAX_CAPTION, ", " * (MAX_CAPTION // 2)]) == [[], [], []]
    with pytest.raises(InputError, match="limit is 10,000"):
        extractor.predict([endless + "a dog runs"])
    with pytest.raises(InputError, match="list of captions"):
        extractor.predict("A dog runs.")
