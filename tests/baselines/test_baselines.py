from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import LinearSVC

from tuplet import Annotator
from tuplet.baselines import KCCA, DependencyExtractor, SPred
from tuplet.errors import InputError, MissingExtraError


def test_spred_is_one_svm_a_label_and_sums_their_scores():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 5))
    Y = [
        [(int(row[:3].argmax()), "up" if row[3] > noise else "down"), (int(row[2:].argmax()), None)]
        for row, noise in zip(X, random.normal(size=200), strict=True)
    ]
    model = SPred(0.5, tol=1e-5).fit(X, Y)
    first, second = model.decision_function(X)
    for label in range(3):
        svm = LinearSVC(C=0.5, tol=1e-8, intercept_scaling=1000).fit(X, [label in (a[0], b[0]) for a, b in Y])
        assert_allclose(first[:, label], svm.decision_function(X), atol=2e-3)
    assert repr(model) == "SPred(C=0.5, tol=1e-05)"
    with pytest.raises(InputError, match="C is 0"):
        SPred(0).fit(X, Y)
    order = np.argsort(-(first[0, :, None] + second[0]).ravel())
    assert model.predict_top_k(X, 9).labels[0].tolist() == [[at // 2, ["down", "up"][at % 2]] for at in order]


@pytest.mark.heavy
def test_kcca_finds_the_caption_of_a_like_photo_where_no_line_would():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    kinds = ["near" if np.hypot(*row) < 1.2 else "far" for row in X]
    captions, tuples = [[f"a dog is {kind}", "a dog"] for kind in kinds], [[[("be", kind)], []] for kind in kinds]
    labels, probabilities = KCCA(1, landmarks=100).fit(X[:300], tuples[:300], captions[:300]).predict_top_k(X[300:], 2)
    assert np.mean(labels[:, 0, 1] == kinds[300:]) > 0.9
    assert (labels[0, 1].tolist(), probabilities[0].tolist()) == ([None, None], [1, 0])


class Parser:
    """Stands in for a spaCy model, on sentences like "A dog runs on the beach"."""

    def pipe(self, texts):
        from spacy.tokens import Doc
        from spacy.vocab import Vocab

        for text in texts:
            words = text.replace("is ", "").replace(",", " ").split()[:6]
            tags, relations = "DET NOUN VERB ADP DET NOUN".split(), "det nsubj ROOT prep det pobj".split()
            yield Doc(Vocab(), words, pos=tags, deps=relations, heads=[1, 2, 2, 2, 5, 3])


def test_the_dependency_extractor_can_train_an_annotator(archive, clip, paint, tmp_path):
    extractor = DependencyExtractor(Parser(), C=10)
    with pytest.raises(InputError, match="Fit it"):
        extractor.predict(["A cow stands in a field"])
    extractor.fit(["A cow stands in a field"], [[{"predicate": "stand", "actor": "cow", "locative": "field"}]])
    annotator = Annotator().fit(archive / "photos", archive / "captions.csv", encoder=clip, extractor=extractor)
    (result,) = annotator.annotate(paint(tmp_path, "man"))
    assert result["tuples"][0]["labels"] == {"predicate": "walk", "actor": "man", "locative": "forest"}
    with pytest.raises(MissingExtraError, match="spacy download en_absent"):
        DependencyExtractor("en_absent")


@pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="spaCy's English model is not installed")
@pytest.mark.heavy
def test_with_spacys_own_model():
    written = {"predicate": "hold", "actor": ["girl"], "patient": ["kite"], "locative": ["park"]}
    extractor = DependencyExtractor(C=10).fit(["A girl holds a kite in the park."], [[written]])
    assert repr(extractor) == "DependencyExtractor('en_core_web_sm', C=10)"
    assert extractor.predict(["Two men and a boy carry boxes down the street.", ""]) == [
        [{"predicate": "carry", "actor": ["man", "boy"], "patient": ["box"], "locative": ["street"], "probability": 1}],
        [],
    ]
