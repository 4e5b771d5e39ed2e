"""The user's own words: added, dropped, merged, and as fields of their own."""

import json
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logit

from tuplet import Annotator, load
from tuplet.errors import InputError
from tuplet.photos.wording import Wording, dropping, read_vocabulary, reworded, with_labels


def table(model, vectors):
    """P(locative, predicate, actor | photo), by enumeration."""
    chain = model.distributions(vectors)
    (place, action, actor), (first, second) = chain.unary, chain.pairwise
    scores = place[:, :, None, None] + action[:, None, :, None] + actor[:, None, None] + first[:, :, None] + second
    return np.exp(scores) / np.exp(scores).sum(axis=(1, 2, 3), keepdims=True)


def test_merged_labels_add_up_and_a_dropped_one_changes_no_other(random_model):
    model, vectors = random_model
    wishes = {
        "actor": Wording({"kid": "Child", "child": "Child"}, closed=False),
        "predicate": Wording({"jog": "run", "run": "run"}, closed=True),
    }
    edited = dropping(reworded(model, wishes, embed=None), {"locative": ["parks"]})
    for result, chance in zip(edited.label(vectors, k=9, complete=True), table(model, vectors), strict=True):
        run = chance[1, 1:3].sum(axis=0)
        expected = sorted({"dog": run[1], "man": run[2], "Child": run[3] + run[4]}.items(), key=lambda pair: -pair[1])
        assert [(t["labels"]["actor"], t["probability"]) for t in result["tuples"]] == [
            (actor, pytest.approx(share, rel=1e-3)) for actor, share in expected
        ]
        assert {tuple(t["labels"].values())[::2] for t in result["tuples"]} == {("run", "beach")}
        listed = {scored["label"]: scored["probability"] for scored in result["fields"]["actor"]}
        assert listed["Child"] == pytest.approx(expit(logit(chance[:, :, 3:].sum()) + 2), rel=1e-3)


@pytest.mark.parametrize(("name", "old"), list(product(["locative", "predicate", "actor"], [1, 2])))
def test_a_new_label_behaves_like_the_one_that_it_means(random_model, name, old):
    model, vectors = random_model
    longer = with_labels(model, {name: ["twin"]}, lambda _: {name: model.fields[name].text[[old]]})
    scores = longer.distributions(vectors).unary[model.place(name)]
    spreads = (scores[:, 1:-1] - scores[:, -1:]).std(axis=0)
    assert spreads[old - 1] < np.delete(spreads, old - 1).min() / 3
    assert longer.label(vectors, 1000, complete=True)[0]["tuples"][-1]["probability"] > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("field,word\nplace,beach", "line 2: There is no field 'place'"),
        ("field,word,label\nactor,kid,child\nactor,Kid,goat", "line 3: 'Kid' already counts"),
        ("field,word,label\nactor,tot,kid\nactor,kid,child", "Give both one label"),
        ("dog\ncat", "needs a field and a word"),
    ],
)
def test_a_bad_vocabulary_names_the_cause(tmp_path, text, message):
    (tmp_path / "words.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_vocabulary(tmp_path / "words.csv", ["actor"])


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_search_and_words_through_the_command(run, model, paint, tmp_path):
    for scene in ("dog", "cat", "man"):
        paint(tmp_path / "new", scene, 2)
    found = lines(run("search", "new", "-m", model, "--actor", "Cats", "--where", "predicate=sleeping", "-k", 3))
    assert {match["image"] for match in found[:2]} == {"new/cat0.jpg", "new/cat1.jpg"}
    assert found[1]["probability"] > 0.5 > found[2]["probability"]
    assert "never learnt the actor 'lynx'" in run("search", "new", "-m", model, "--actor", "lynx").stderr
    assert "one field or more" in run("search", "new", "-m", model, status=2).stderr

    (tmp_path / "words.csv").write_text("field,word,label\nactor,cats,Pet\nactor,dog,Pet\n", encoding="utf-8")
    options = "--vocabulary", "words.csv", "--add", "locative=moor", "--drop", "locative=sofa", "--exclude", "MAN*"
    results = lines(run("annotate", "new", "-m", model, *options))
    assert [result["fields"]["actor"][0]["label"] for result in results] == ["Pet"] * 4
    assert {scored["label"] for scored in results[0]["fields"]["locative"]} == {"beach", "forest", "moor"}
    assert "never learnt the actor 'dgo'" in run("annotate", "new", "-m", model, "--given", "actor=dgo").stderr
    assert "include: sofa" in run("annotate", "new", "-m", model, "--drop", "locative=sofs", status=2).stderr


def test_edited_words_are_saved(model, paint, tmp_path):
    edited = Annotator(model).add({"actor": "alpaca"}).drop({"actor": ["man"]})
    edited.save(tmp_path / "edited")
    labels = [scored["label"] for scored in load(tmp_path / "edited").annotate(paint(tmp_path))[0]["fields"]["actor"]]
    assert sorted(labels) == ["alpaca", "cat", "dog"]


def test_any_columns_with_empty_cells(run, archive, clip, paint, tmp_path):
    known = {"dog": ("Red Fox", "hunting"), "cat": ("Löwe", "resting"), "man": ("007", "NA")}
    rows = [
        f"{path.name};{species.lower() if number == 3 else species};{doing * (number % 3 > 0)};{number}"
        for scene, (species, doing) in known.items()
        for number, path in enumerate(sorted((archive / "photos").glob(f"{scene}*")))
    ]
    (tmp_path / "t.csv").write_text("\n".join(["File;Species;Behaviour ;roll", *rows]), encoding="utf-8")
    options = "--tuples", "t.csv", "--fields", "species,behaviour", "--encoder", clip
    assert "species: 3 labels" in run("train", archive / "photos", *options, "-o", "m").stderr
    paths = [paint(tmp_path / "new", scene)[0] for scene in known]
    run("annotate", *paths, "-m", "m", "-o", "out.jsonl")
    assert [tuple(r["tuples"][0]["labels"].values()) for r in load("m").annotate(paths)] == list(known.values())
    assert load("m").search(paths, 1, species="red foxes")[0]["image"].endswith("dog0.jpg")
    gold = {"image": "cat0.jpg", "tuples": [{"species": "Löwe", "behaviour": "resting"}]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold), encoding="utf-8")
    assert lines(run("evaluate", "out.jsonl", "--gold", "gold.jsonl"))[0]["hit@5"] == 100


def test_a_patient_a_vocabulary_and_corrections_in_training(clip, paint, tmp_path):
    said = {"dog": "A kid rides a horse in the field", "cat": "A child rides a bike in the street", "man": "A man sits"}
    captions = {path.name: f"{said[s]}, {1990 + n}." for s in said for n, path in enumerate(paint(tmp_path, s, 9))}
    (tmp_path / "words.csv").write_text("field,word,label\nactor,kids,Child\nlocative,bog,moor", encoding="utf-8")
    corrections = [{"image": f"man{n}.jpg", "actor": "Men", "locative": "Town Hall"} for n in range(9)]
    annotator = Annotator().fit(
        tmp_path,
        captions,
        tuples=corrections,
        fields=["predicate", "actor", "patient", "locative"],
        vocabulary=tmp_path / "words.csv",
        encoder=clip,
    )
    paths = [paint(tmp_path / "new", scene)[0] for scene in said]
    assert [list(result["tuples"][0]["labels"].values()) for result in annotator.annotate(paths)] == [
        ["ride", "Child", "horse", "field"],
        ["ride", "Child", "bike", "street"],
        ["sit", "man", None, "Town Hall"],
    ]
    assert "moor" in annotator.model.fields["locative"].members
    assert annotator.search(paths, 1, predicate="riding", patient="bikes", actor="kid")[0]["image"].endswith("cat0.jpg")


@pytest.mark.heavy
def test_adding_a_rare_label_that_is_there_favours_it_once(samples):
    def actors(annotator):
        return annotator.annotate(samples / "astronaut.png")[0]["fields"]["actor"]

    once = Annotator().add({"actor": "astronauts"})
    assert "astronaut" in [scored["label"] for scored in actors(once)[:2]]
    assert actors(Annotator()) != actors(once) == actors(once.add({"actor": ["astronaut", "woman"]}))
