"""Answers are obeyed by annotate, sidecars and search, and a deleted keyword teaches train."""

import json
from pathlib import Path

import pytest

from tuplet import Annotator
from tuplet.errors import InputError
from tuplet.photos.answers import Answer
from tuplet.photos.files.xmp import Packet


@pytest.fixture
def photos(paint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint(Path("photos"), "cat", 3)
    paint(Path("photos"), "dog", 4)


def write(*rows):
    Path("answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def words(photo):
    return sorted(Packet(Path(f"photos/{photo}.jpg.xmp").read_bytes()).values("dc:subject"))


def delete(photo, word):
    """As a program that knows only the plain list would."""
    path = Path(f"photos/{photo}.jpg.xmp")
    packet = Packet(path.read_bytes())
    packet.discard("dc:subject", [word])
    path.write_bytes(bytes(packet))


def test_annotate_gives_what_was_said_and_leaves_the_rest_to_the_model(model, photos):
    answers = [
        {"image": "dog0.jpg", "predicate": "wear", "actor": ["Rex", "cat"], "none": ["locative"]},
        {"image": Path("photos/dog1.jpg").absolute(), "actor": "wolf"},
        {"image": "dog2.jpg", "not": {"locative": "Beach"}},
        {"image": "elsewhere.jpg", "actor": "ghost"},
    ]
    plain, obeyed = (Annotator(model).annotate("photos", answers=rows) for rows in (None, answers))
    assert obeyed[:3] + obeyed[6:] == plain[:3] + plain[6:]
    assert [(*scored["labels"].values(), scored["probability"]) for scored in obeyed[3]["tuples"]] == [
        ("wear", "Rex", None, 1),
        ("wear", "cat", None, 1),
    ]
    assert obeyed[4]["tuples"][0]["labels"] == {"predicate": "run", "actor": "wolf", "locative": "beach"}
    assert obeyed[4]["fields"] == plain[4]["fields"] | {"actor": [{"label": "wolf", "probability": 1}]}
    assert obeyed[5]["tuples"][0]["labels"] == {"predicate": "run", "actor": "dog", "locative": None}
    assert "beach" not in json.dumps(obeyed[5])
    with pytest.raises(InputError, match="species"):
        Annotator(model).annotate("photos", answers=[{"image": "dog0.jpg", "species": "wolf"}])


def test_an_answer_is_not_taken_for_a_namesake_in_another_folder(model, photos, paint):
    paint(Path(), "dog")
    results = Annotator(model).annotate("photos/dog0.jpg", answers=[{"image": "dog0.jpg", "actor": "wolf"}])
    assert "wolf" not in json.dumps(results)


def test_labelling_an_uncertain_photo_does_not_let_the_guesses_through():
    guess = {"labels": {"actor": "dog", "locative": "beach"}, "probability": 0.9}
    fields = {name: [{"label": label, "probability": 0.9}] for name, label in guess["labels"].items()}
    obeyed = Answer({"actor": ["map"]}).applied_to({"uncertain": True, "tuples": [guess], "fields": fields})
    assert not obeyed["uncertain"] and obeyed["fields"]["locative"] == []
    assert obeyed["tuples"] == [{"labels": {"actor": "map", "locative": None}, "probability": 1}]


def test_sidecars_get_the_answers_even_if_filler_or_deleted_before(run, model, photos):
    run("annotate", "photos", "-m", model, "--xmp")
    delete("dog0", "dog")
    write(
        {"image": "dog0.jpg", "predicate": "wear", "actor": ["dog", "puppy"], "none": ["locative"]},
        {"image": "dog1.jpg", "not": {"actor": "dog"}},
    )
    run("annotate", "photos", "-m", model, "--xmp", "--answers", "answers.jsonl")
    assert (words("dog0"), words("dog1")) == (["dog", "puppy", "wear"], ["beach", "run"])
    write()
    run("annotate", "photos", "-m", model, "--xmp", "--answers", "answers.jsonl")
    assert words("dog0") == words("dog1") == ["beach", "dog", "run"]


def test_search_takes_an_answer_as_certain(run, model, photos):
    write(
        {"image": "cat0.jpg", "actor": "dog"},
        {"image": "dog0.jpg", "actor": "Rex"},
        {"image": "dog1.jpg", "not": {"actor": "dog"}},
    )

    def found(*query):
        lines = run("search", "photos", "-m", model, "--answers", "answers.jsonl", *query).stdout.splitlines()
        return {Path(match["image"]).stem: match["probability"] for match in map(json.loads, lines)}

    dogs = found("--actor", "dogs")
    assert next(iter(dogs.items())) == ("cat0", 1) and not dogs.keys() & {"dog0", "dog1"}
    assert found("--text", "dog")["cat0"] == 1 and "dog1" not in found("--text", "a dog on the beach")
    assert found("--text", "rex")["dog0"] == found("--actor", "Rex")["dog0"] == 1
    assert found("--not", "dog").keys() == {"cat1", "cat2", "dog0", "dog1"}
    on_the_beach = found("--actor", "dog", "--locative", "beach")
    assert on_the_beach["cat0"] < 0.5 < on_the_beach["dog2"]


@pytest.mark.heavy
def test_a_keyword_deleted_while_others_stay_is_a_not(run, crop):
    crop(Path("photos"), "coffee", 4)
    crop(Path("photos"), "chelsea", 2)
    run("annotate", "photos", "--xmp")
    assert "coffee" in words("coffee3") and "cat" in words("chelsea1")
    for number in range(3):
        delete(f"coffee{number}", "coffee")
    for word in words("chelsea0"):
        delete("chelsea0", word)
    report = run("train", "photos", "-o", "trained").stderr
    assert "Found 3 keywords that you deleted, in the sidecars of 3 photos" in report
    run("annotate", "photos", "-m", "trained", "--xmp")
    assert "coffee" not in words("coffee3") and "cat" in words("chelsea1")
