import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import tuplet
from tuplet import Annotator
from tuplet.core.potentials import Potentials
from tuplet.io.model_file import BUILT_IN
from tuplet.photos.calibration import fit_calibration
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.fields import Field
from tuplet.photos.model import Doubt, PhotoModel
from tuplet.photos.prompts import prompts, text_vectors
from tuplet.photos.training.archive import read_archive
from tuplet.photos.training.captions import read_captions
from tuplet.photos.training.label_vectors import LabelVectors, semantic_equivalence
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, Vocabulary, build_vocabulary

CAT = {"predicate": "sleep", "actor": "cat", "locative": "sofa"}
DOG = {"predicate": "run", "actor": "dog", "locative": "beach"}


def best(annotator, photos, **settings):
    return [result["tuples"][0]["labels"] for result in annotator.annotate(photos, **settings)]


def written(predicate, actor, locative):
    return {"predicate": predicate, "actor": actor.split(), "locative": locative.split(), "probability": 1.0}


def test_it_labels_photos_that_it_never_saw(model, paint, tmp_path):
    paths = paint(tmp_path, "cat") + paint(tmp_path, "dog")
    annotator = tuplet.load(model)
    assert best(annotator, paths) == best(pickle.loads(pickle.dumps(annotator)), paths) == [CAT, DOG]
    (result,) = annotator.annotate(paths[0], k=1000, complete=True)
    assert len(result["tuples"]) == 27
    assert 0.9 < sum(scored["probability"] for scored in result["tuples"]) <= 1.001
    assert result["fields"]["actor"][0] == {"label": "cat", "probability": pytest.approx(1, abs=0.1)}
    assert not result["uncertain"]


@pytest.mark.heavy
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


def test_a_given_label_may_be_inflected(model, paint, tmp_path):
    paths = paint(tmp_path, "cat")
    (labels,) = best(Annotator(model), paths, given={"actor": "Dogs", "predicate": "walking"})
    assert (labels["actor"], labels["predicate"]) == ("dog", "walk")
    assert best(Annotator(model), paths, given={"locative": "stadium"}) == [CAT | {"locative": "stadium"}]


def test_the_same_seed_gives_the_same_file(model, archive, clip, tmp_path):
    Annotator().fit(archive / "photos", read_captions(archive / "captions.csv"), encoder=clip).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    "kind",
    ["ind", "ser", "scwr", "text", "ser+scwr+text", "combo", {"actor": ["ser", {"dog": [1, 0], "cat": [0, 1]}]}],
)
def test_each_kind_of_label_vectors(archive, clip, paint, tmp_path, kind):
    (tmp_path / "words.txt").write_text("3 2\ndog 1 0\ncat 0 1\nbeach 1 1\n", encoding="utf-8")
    annotator = Annotator().fit(
        archive / "photos",
        archive / "captions.csv",
        encoder=clip,
        label_vectors=kind,
        word_vectors=tmp_path / "words.txt",
        prior=False,
    )
    assert best(annotator, paint(tmp_path, "cat") + paint(tmp_path, "dog")) == [CAT, DOG]
    used = annotator.model.training["label_vectors"]["actor"]
    assert used in {"combo": ["ind+text", "ind", "ser", "text", "scwr"]}.get(str(kind), [kind, "ser+own"])


def test_an_archive_that_names_everyone_and_has_a_bad_photo(clip, paint, tmp_path):
    captions = {
        path.name: f"Maria swims in the lake in {1990 + n}." for n, path in enumerate(paint(tmp_path, "cat", 6))
    }
    (tmp_path / "cat0.jpg").write_bytes(b"")
    with pytest.warns(UserWarning, match=r"Skipped .*cat0\.jpg: the file is empty"):
        annotator = Annotator().fit(tmp_path, captions, encoder=clip)
    assert best(annotator, tmp_path / "cat1.jpg") == [{"predicate": "swim", "actor": None, "locative": "lake"}]


def test_a_model_outlives_its_encoders_folder_name(archive, clip, tmp_path, paint):
    """Vectors and converted networks are filed by the encoder's content."""
    folder = shutil.copytree(clip, tmp_path / "encoder")
    annotator = Annotator().fit(archive / "photos", archive / "captions.csv", encoder=folder)
    shutil.rmtree(folder)
    assert best(annotator, paint(tmp_path, "cat")) == [CAT]


@pytest.mark.heavy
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


def test_nothing_is_its_own_place():
    """Here the nine likeliest tuples all say that a horse is at a horse."""
    classes = {"predicate": ["", *"abcdefghi"], "actor": ["", "horse"], "locative": ["", "horse", "field"]}
    fields = {name: Field(name, some, some, np.zeros((len(some), 1)), 0, (1, 0), {}) for name, some in classes.items()}
    biases = [np.array([0, 9.0, 0]), -np.arange(10) / 10, np.zeros(2)]
    potentials = Potentials([np.zeros((1, len(b))) for b in biases], biases, [np.zeros((3, 10)), np.zeros((10, 2))])
    nothing = np.zeros((1, 1))
    model = PhotoModel(None, fields, potentials, np.zeros(1), nothing, Doubt(nothing, nothing, 0), {})
    (result,) = model.label(nothing, k=2, complete=True)
    assert [list(t["labels"].values()) for t in result["tuples"]] == [["a", "horse", "field"], ["b", "horse", "field"]]
    (result,) = model.label(nothing, k=2)
    assert [list(t["labels"].values()) for t in result["tuples"]] == [[None, "horse", None]]
    (result,) = model.label(nothing, k=2, given={0: np.array([False, True, False])})
    assert [list(t["labels"].values()) for t in result["tuples"]] == [[None, None, "horse"]]


def test_semantic_equivalence_needs_the_same_photo_and_the_same_other_fields():
    examples = [
        dict.fromkeys([("play", "dog", "water"), ("play", "dog", "river"), ("run", "dog", "sea")], 1),
        dict.fromkeys([("swim", "boy", "water"), ("swim", "boy", "river"), ("swim", "boy", "sea")], 1),
        dict.fromkeys([("play", "dog", "grass")], 1),
    ]
    found = semantic_equivalence(examples, 2, ["water", "river", "sea", "grass"])
    assert_allclose(found, [[0, 2 / 3, 1 / 3, 0], [2 / 3, 0, 1 / 3, 0], [1 / 2, 1 / 2, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("coverage", [1, 0.2])
def test_calibration_recovers_the_true_curve_from_five_captions_or_one(coverage):
    random = np.random.default_rng(0)
    marginals = random.random((6000, 10)) ** 3
    named = random.random(marginals.shape) < 1 - (1 - expit(1.5 * logit(marginals) + 2)) ** coverage
    assert fit_calibration(marginals, named, np.full(6000, coverage)) == pytest.approx((1.5, 2), abs=0.1)


def test_the_built_in_models_are_small_and_have_cards():
    models = list(BUILT_IN.glob("*.safetensors"))
    assert {"annotator", "extractor"} <= {path.stem for path in models}
    assert all(path.stat().st_size < 20e6 for path in models)
    assert all("**Rebuild.**" in path.with_suffix(".md").read_text(encoding="utf-8") for path in models)
