"""The steps of `Annotator.fit`, one at a time: captions to groups, to a vocabulary, and to label vectors."""

import pytest
from numpy.testing import assert_allclose

import tuplet
from tuplet import Annotator
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.prompts import prompts, text_vectors
from tuplet.photos.training.examples import read_archive
from tuplet.photos.training.label_vectors import LabelVectors, semantic_equivalence
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, Vocabulary, build_vocabulary


def written(predicate, actor, locative):
    return {"predicate": predicate, "actor": actor.split(), "locative": locative.split(), "probability": 1.0}


@pytest.mark.heavy
def test_only_labels_that_the_built_in_model_lacks_are_encoded(monkeypatch):
    encoder, asked = PhotoEncoder(Annotator().model.encoder), []
    labels = {"predicate": ["run"], "actor": ["quokka", "dog"], "species": ["dog"]}
    expected, encode = text_vectors(encoder, labels), encoder.encode_text
    monkeypatch.setattr(encoder, "encode_text", lambda texts: asked.extend(texts) or encode(texts))
    found = LabelVectors(Vocabulary(labels, []), encoder, None).text
    for name in labels:
        assert_allclose((found[name][1:] * expected[name]).sum(axis=1), 1, atol=2e-3)
    assert asked == [p.format(word) for name, word in [("actor", "quokka"), ("species", "dog")] for p in prompts(name)]


@pytest.mark.heavy
def test_photos_that_share_a_caption_share_a_group():
    captions = {"a": ["A dog runs.", "A cat sits."], "b": ["a cat  sits."], "c": ["A dog runs."], "d": ["A man walks."]}
    archive = read_archive(list("abcd"), Sources([], captions), tuplet.TupleExtractor(), Choices())
    assert archive.groups == [0, 0, 0, 1]


def test_the_vocabulary_tells_empty_from_unknown():
    photos = [
        [written("run", "dog man", "beach shirt")],
        [written("be", "dog", "beach"), written("run", "", "")],
        [written("run", "group", "volcano"), written("kill", "dog", "beach")],
    ]
    vocabulary = build_vocabulary(photos, Choices(max_labels=1))
    assert vocabulary.labels == {"predicate": {"run": 3}, "actor": {"dog": 3}, "locative": {"beach": 3}}
    assert vocabulary.examples == [
        {("run", "dog", "beach"): 0.5, ("run", None, "beach"): 0.5},
        {("", "dog", "beach"): 1, ("run", None, ""): 1},
        {("run", None, None): 1, (None, "dog", "beach"): 1},
    ]
    assert vocabulary.dropped["locative", "are not places"] == {"shirt": 1}
    assert list(build_vocabulary(photos, Choices(drop={"predicate": ["killing"]})).labels["predicate"]) == ["run"]


def test_semantic_equivalence_needs_the_same_photo_and_the_same_other_fields():
    examples = [
        dict.fromkeys([("play", "dog", "water"), ("play", "dog", "river"), ("run", "dog", "sea")], 1),
        dict.fromkeys([("swim", "boy", "water"), ("swim", "boy", "river"), ("swim", "boy", "sea")], 1),
        dict.fromkeys([("play", "dog", "grass")], 1),
    ]
    found = semantic_equivalence(examples, 2, ["water", "river", "sea", "grass"])
    assert_allclose(found, [[0, 2 / 3, 1 / 3, 0], [2 / 3, 0, 1 / 3, 0], [1 / 2, 1 / 2, 0, 0], [0, 0, 0, 0]])
