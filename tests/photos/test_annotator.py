"""Annotator as a whole: fitting, labelling, saving and showing itself."""

import pickle
import shutil

import pytest

import tuplet
from tuplet import Annotator
from tuplet.io.model_file import BUILT_IN
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.training.caption_files import read_captions

CAT = {"predicate": "sleep", "actor": "cat", "locative": "sofa"}
DOG = {"predicate": "run", "actor": "dog", "locative": "beach"}


def best(annotator, photos, **settings):
    return [result["tuples"][0]["labels"] for result in annotator.annotate(photos, **settings)]


def test_it_labels_photos_that_it_never_saw(model, paint, tmp_path):
    paths = paint(tmp_path, "cat") + paint(tmp_path, "dog")
    annotator = tuplet.load(model)
    assert best(annotator, paths) == best(pickle.loads(pickle.dumps(annotator)), paths) == [CAT, DOG]
    (result,) = annotator.annotate(paths[0], k=1000, complete=True)
    assert len(result["tuples"]) == 27
    assert 0.9 < sum(scored["probability"] for scored in result["tuples"]) <= 1.001
    assert result["fields"]["actor"][0] == {"label": "cat", "probability": pytest.approx(1, abs=0.1)}
    assert not result["uncertain"]


def test_repr_gives_the_labels_and_opens_no_encoder(monkeypatch):
    monkeypatch.setattr(PhotoEncoder, "__init__", lambda *_: pytest.fail("the encoder was opened"))
    annotator = Annotator()
    actors = len(annotator.model.fields["actor"].labels)
    assert repr(annotator).startswith("<Annotator: built-in model, labels (predicate=")
    assert f"actor={actors}," in repr(annotator)
    assert annotator.model.encoder.name in repr(annotator)
    fewer = repr(annotator.drop({"actor": "dog"}))
    assert "custom model" in fewer
    assert f"actor={actors - 1}," in fewer


def test_progress_may_be_true(model, paint, tmp_path, capsys):
    Annotator(model, progress=True).annotate(paint(tmp_path, count=2))
    assert "Encoding photos" in capsys.readouterr().err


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


def test_the_built_in_models_are_small_and_have_cards():
    models = list(BUILT_IN.glob("*.safetensors"))
    assert {"annotator", "extractor"} <= {path.stem for path in models}
    assert all(path.stat().st_size < 20e6 for path in models)
    assert all("**Rebuild.**" in path.with_suffix(".md").read_text(encoding="utf-8") for path in models)
