import numpy as np
import pytest

from tuplet.errors import InputError, TupletError
from tuplet.records.matching.features import FEATURES
from tuplet.records.matching.scorer import BUILT_IN_SCORER, built_in_scorer, read_scorer, write_scorer


def test_a_scorer_is_read_as_it_was_written(tmp_path):
    write_scorer(tmp_path / "scorer", built_in_scorer())
    np.testing.assert_equal(read_scorer(tmp_path / "scorer").arrays(), built_in_scorer().arrays())


def test_a_feature_that_the_built_in_scorer_has_not_seen_is_an_error(monkeypatch):
    monkeypatch.setitem(FEATURES, "initials", FEATURES["cosine"])
    with pytest.raises(TupletError, match=r"(?s)added: initials; removed: none.*python -m recipes\.scorer"):
        read_scorer(BUILT_IN_SCORER)


def test_so_is_a_feature_that_has_gone(monkeypatch):
    monkeypatch.setattr("tuplet.records.matching.scorer.FEATURES", {"cosine": FEATURES["cosine"]})
    with pytest.raises(TupletError, match="added: none; removed: best_value, "):
        read_scorer(BUILT_IN_SCORER)


def test_the_scorer_of_a_saved_model_names_the_features_that_it_lacks():
    features = {name: np.zeros(2) for name in FEATURES if name != "cosine"}
    with pytest.raises(InputError, match=r"does not have: cosine\."):
        built_in_scorer().logits(features)


def test_the_scorer_of_a_saved_model_ignores_a_newer_feature():
    scorer = built_in_scorer()
    features = {name: np.linspace(0, 1, 5) for name in FEATURES}
    np.testing.assert_array_equal(scorer.logits(features | {"initials": np.ones(5)}), scorer.logits(features))
