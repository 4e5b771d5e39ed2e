"""Tuples that say only what is likely, kinds that count as their broader word, and keywords."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tuplet import Annotator, load
from tuplet.core.potentials import Potentials
from tuplet.photos.fields import Field
from tuplet.photos.keywords import keywords
from tuplet.photos.model import Doubt, PhotoModel

CLASSES = {
    "predicate": ["", "throw", "catch"],
    "actor": ["", "man", "dog", "bird", "macaw", "finch"],
    "locative": ["", "park", "beach"],
}


ONE_PHOTO = np.zeros((1, 1))


def blind_model(classes, biases, pairwise, calibration):
    """A model that says the same of every photo. The biases are in the chain's order: locative, predicate, actor."""
    fields = {}
    for name, labels in classes.items():
        fields[name] = Field(name, labels, labels, np.zeros((len(labels), 1)), 0, calibration, {})
    weights = [np.zeros((1, len(bias))) for bias in biases]
    never_uncertain = Doubt(ONE_PHOTO, ONE_PHOTO, limit=1)
    return PhotoModel(None, fields, Potentials(weights, biases, pairwise), np.zeros(1), ONE_PHOTO, never_uncertain, {})


def labels_given_by(model, k=5, **settings):
    (result,) = model.label(ONE_PHOTO, k, **settings)
    return [tuple(scored["labels"].values()) for scored in result["tuples"]]


def tuples(actors, places=(1, 0, 0), does=None):
    """The tuples of a photo with these marginals. `does` is each actor's predicate, if they have one."""
    goes_together = np.zeros((len(CLASSES["predicate"]), len(CLASSES["actor"])))
    for number, actor in enumerate(CLASSES["actor"]):
        predicate = (does or {}).get(actor, "")
        goes_together[CLASSES["predicate"].index(predicate), number] = 1
    shares = [places, [1, 1, 1], [actors.get(actor, 0) for actor in CLASSES["actor"]]]
    biases = [np.log(np.add(field_shares, 1e-6)) for field_shares in shares]
    model = blind_model(CLASSES, biases, [np.zeros((3, 3)), np.log(goes_together + 1e-6)], calibration=(1, 2))
    kinds = {"macaw": "bird", "finch": "bird"}
    return labels_given_by(model.with_field(replace(model.fields["actor"], broader=kinds, specific=list(kinds))))


def test_an_unlikely_field_is_empty_but_the_subject_never_is():
    assert tuples({"dog": 1}, places=(0.9, 0.06, 0.04)) == [(None, "dog", None)]
    assert tuples({"dog": 1}, places=(0.5, 0.46, 0.04)) == [(None, "dog", "park")]
    assert tuples({"": 0.99, "man": 0.01}) == [(None, "man", None)]


def test_each_actor_keeps_its_own_predicate():
    assert tuples({"man": 0.6, "dog": 0.4}, (0, 1, 0), {"man": "throw", "dog": "catch"}) == [
        ("throw", "man", "park"),
        ("catch", "dog", "park"),
    ]


def test_a_kind_is_named_only_if_it_stands_out():
    assert tuples({"bird": 0.2, "macaw": 0.7, "finch": 0.1}) == [(None, "macaw", None)]
    assert tuples({"dog": 0.31, "bird": 0.2, "macaw": 0.25, "finch": 0.24})[0] == (None, "bird", None)


def test_nothing_is_its_own_place():
    """Here the nine likeliest tuples all say that a horse is at a horse."""
    classes = {"predicate": ["", *"abcdefghi"], "actor": ["", "horse"], "locative": ["", "horse", "field"]}
    biases = [np.array([0, 9.0, 0]), -np.arange(10) / 10, np.zeros(2)]
    model = blind_model(classes, biases, [np.zeros((3, 10)), np.zeros((10, 2))], calibration=(1, 0))
    assert labels_given_by(model, 2, complete=True) == [("a", "horse", "field"), ("b", "horse", "field")]
    assert labels_given_by(model, 2) == [(None, "horse", None)]
    assert labels_given_by(model, 2, given={0: np.array([False, True, False])}) == [(None, None, "horse")]


def test_keywords_have_no_filler_and_say_each_thing_once():
    chances = {
        "predicate": {"wear": 0.9, "skate": 0.8},
        "actor": {"person": 0.9, "man": 0.8, "guy": 0.7, "ice rink": 0.6, "dog": 0.4},
        "locative": {"rink": 0.9, "street": 0.8, "road": 0.7},
    }
    fields = {name: [{"label": label, "probability": p} for label, p in some.items()] for name, some in chances.items()}
    assert keywords({"uncertain": False, "fields": fields}, 0.5) == [
        ("predicate", "skate"),
        ("actor", "man"),
        ("actor", "ice rink"),
        ("locative", "street"),
    ]
    assert keywords({"uncertain": True, "fields": fields}, 0.5) == []


@pytest.mark.heavy
def test_the_built_in_model(samples, tmp_path):
    Image.new("RGB", (400, 300)).save(tmp_path / "lens cap.jpg")
    photos = [samples / name for name in ("astronaut.png", "coffee.png", "page.png")]
    astronaut, coffee, page, blank = Annotator().annotate([*photos, tmp_path])
    assert [result["uncertain"] for result in (astronaut, coffee, page, blank)] == [False, False, True, True]
    assert astronaut["tuples"][0]["labels"]["actor"] in ("astronaut", "woman")
    assert {"cup", "coffee", "espresso"} & {label for _, label in keywords(coffee)}
    assert coffee["tuples"][0]["labels"]["predicate"] in (None, "sit")
    (complete,) = Annotator().annotate(photos[1], k=7, complete=True)
    assert [None in scored["labels"].values() for scored in complete["tuples"]] == [False] * 7


@pytest.mark.heavy
def test_a_large_model_is_saved_small_and_the_same(samples, tmp_path):
    Annotator().save(tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_size < 20e6
    copy, original = (
        annotator.annotate(samples / "chelsea.png")[0] for annotator in (load(tmp_path / "copy"), Annotator())
    )
    assert copy["tuples"][0] == {
        **original["tuples"][0],
        "probability": pytest.approx(original["tuples"][0]["probability"]),
    }
