"""Training that starts from a model."""

import json

import pytest

from tuplet import Annotator, load
from tuplet.errors import InputError
from tuplet.progress import Progress


def actors(annotator, photos):
    return [result["tuples"][0]["labels"]["actor"] for result in annotator.annotate(photos)]


def chances(annotator, photo):
    return {scored["label"]: scored["probability"] for scored in annotator.annotate(photo)[0]["fields"]["actor"]}


@pytest.mark.heavy
def test_one_correction_is_learnt_and_the_rest_is_kept(run, samples, tmp_path):
    (tmp_path / "answers.jsonl").write_text(
        json.dumps({"image": "chelsea.png", "actor": "Whiskers II"}), encoding="utf-8"
    )
    report = run("train", samples / "chelsea.png", "--tuples", "answers.jsonl", "-o", "mine").stderr
    assert "correction to the built-in model" in report
    others = [samples / name for name in ("astronaut.png", "camera.png", "coffee.png")]
    assert actors(load("mine"), [samples / "chelsea.png", *others]) == ["Whiskers II", *actors(Annotator(), others)]
    assert load("mine").model.training["data"] == ["the built-in model", "one of your own photos"]
    run("inspect", "mine")


@pytest.mark.heavy
def test_a_common_word_and_an_empty_field_are_learnt_too(samples):
    man = samples / "camera.png"
    trained = Annotator().fit(man, tuples=[{"image": man.name, "actor": "tourist", "none": ["predicate", "locative"]}])
    assert Annotator().annotate(man)[0]["tuples"][0]["labels"]["predicate"]
    assert trained.annotate(man)[0]["tuples"][0]["labels"] == {"predicate": None, "actor": "tourist", "locative": None}


@pytest.mark.heavy
def test_a_photo_can_be_told_what_it_is_not(samples):
    cat, man = samples / "chelsea.png", samples / "camera.png"
    rows = [{"image": cat.name, "not": {"actor": "Cats"}}, {"image": man.name, "not": {"actor": ["person"]}}]
    trained = Annotator().fit([cat, man], {cat.name: "A cat rests on a carpet."}, tuples=rows)
    assert chances(trained, cat).get("cat", 0) < 0.5 < chances(Annotator(), cat)["cat"]
    assert chances(trained, man).get("man", 0) < 0.5 < chances(Annotator(), man)["man"]


def test_a_new_model_also_learns_what_a_photo_is_not(archive, clip):
    cats = sorted((archive / "photos").glob("cat*"))
    rows = [{"image": path.name, "not": {"locative": "sofa"}} for path in cats[:5]]
    trained = Annotator().fit(archive / "photos", archive / "captions.csv", tuples=rows, encoder=clip)
    assert trained.annotate(cats[0])[0]["tuples"][0]["labels"] == {
        "predicate": "sleep",
        "actor": "cat",
        "locative": None,
    }


def test_an_archives_word_replaces_the_synonyms_that_it_never_uses(model, paint, tmp_path):
    rows = [{"image": path.name, "locative": "settee"} for path in paint(tmp_path, "dog", 3)]
    trained = Annotator().fit(tmp_path, tuples=rows, start=model)
    assert trained.annotate(paint(tmp_path / "new", "cat"))[0]["tuples"][0]["labels"]["locative"] == "settee"
    assert "sofa" not in trained.model.fields["locative"].labels


def test_every_stage_of_a_correction_ends(model, archive):
    class Recorder(Progress):
        def update(self, stage, done, total=None):
            has_ended[stage] = done == total

    has_ended = {}
    rows = [{"image": f"dog{number}.jpg", "actor": "fox"} for number in range(10)]
    Annotator(progress=Recorder()).fit(archive / "photos", tuples=rows, start=model)
    assert {"Fitting a trial model", "Fitting"} <= has_ended.keys()
    assert all(has_ended.values()), has_ended


def test_max_labels_counts_the_words_added(model, paint, tmp_path):
    texts = ["A dog runs", "A dog runs", "A dog runs", "A fox runs", "A fox runs", "A wolf runs"]
    captions = {path.name: text for path, text in zip(paint(tmp_path, "dog", 6), texts, strict=True)}
    trained = Annotator().fit(tmp_path, captions, start=Annotator(model), max_labels=1, drop={"actor": ["man", "yak"]})
    assert sorted(trained.model.fields["actor"].labels) == ["cat", "dog", "fox"]


@pytest.mark.parametrize(
    "settings",
    [{"start": "none"}, {"start": None}, {"fields": ["actor"]}, {"penalty": "ridge"}, {"label_vectors": "ind"}],
    ids=str,
)
@pytest.mark.heavy
def test_what_starts_afresh(samples, settings):
    trained = Annotator().fit(samples / "chelsea.png", {"chelsea.png": "A cat rests on a carpet."}, **settings)
    assert trained.model.fields["actor"].labels == ["cat"]


def test_what_cannot_be_continued_or_read_is_refused(model, archive, tmp_path):
    photos = archive / "photos"
    with pytest.raises(InputError, match=r"(?s)a choice of penalty needs a new model.*--from none"):
        Annotator().fit(photos, archive / "captions.csv", start=model, penalty="nuclear")
    with pytest.raises(InputError, match="only say"):
        Annotator().fit(photos, tuples=[{"image": "cat0.jpg", "not": {"actor": "dog"}}], start="none")
    with pytest.raises(InputError, match="no field 'acter'"):
        Annotator().fit(photos, tuples=[{"image": "cat0.jpg", "actor": "cat", "not": {"acter": "dog"}}])
    (tmp_path / "bad.csv").write_text("image,not\ncat0.jpg,dog\n", encoding="utf-8")
    with pytest.raises(InputError, match='line 2: "not" must be'):
        Annotator().fit(photos, tuples=tmp_path / "bad.csv")
