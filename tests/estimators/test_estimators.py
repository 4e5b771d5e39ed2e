"""What both estimators owe to scikit-learn's users: its checks, odd input, and continuing a fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tuplet import CandidateRanker, ChainCRF
from tuplet.core import arrays
from tuplet.errors import InputError, TupletError
from tuplet.estimators import chain_crf, crf_search
from tuplet.progress import Progress

both = pytest.mark.parametrize("kind", [ChainCRF, CandidateRanker])


def data(rows=300, labels=4, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(labels, size=rows)
    return np.eye(labels, 8)[y] * 2 + random.normal(size=(rows, 8)), y


# With c1="auto", a repeated row may fall on both sides of the held-out split, and a weighted one cannot.
WEIGHTS_ARE_REPEATS = "check_sample_weight_equivalence_on_dense_data"


@parametrize_with_checks([ChainCRF(), ChainCRF(c1=1.0), CandidateRanker()])
def test_scikit_learns_checks(estimator, check):
    if check.func.__name__ == WEIGHTS_ARE_REPEATS and estimator.c1 == "auto":
        with pytest.raises(AssertionError, match="not equivalent"):
            check(estimator)
    else:
        check(estimator)


@both
@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csr_matrix])
def test_a_pipeline_in_a_grid_search_survives_pickling(kind, form):
    X, y = data()
    grid = {f"{kind.__name__.lower()}__penalty": ["ridge", "nuclear"]}
    search = GridSearchCV(make_pipeline(MaxAbsScaler(), kind()), grid, cv=2).fit(form(X), pd.Series(y))
    assert (pickle.loads(pickle.dumps(search)).predict(form(X)) == y).mean() > 0.75


@both
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "Scale")])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_features_that_are_not_finite_are_refused(kind, value, message):
    X, y = data()
    X[0, 0] = value
    with pytest.raises((ValueError, FloatingPointError), match=message):
        kind().fit(X, y)


@both
@pytest.mark.parametrize(("rows", "labels"), [(1, 4), (50, 1)])
def test_one_row_or_one_label(kind, rows, labels):
    X, y = data(rows, labels)
    assert_array_equal(kind().fit(X, y).predict(X), y)


def test_a_label_with_no_example_comes_last_and_k_is_cut():
    X, y = data()
    crf, ranker = ChainCRF(classes=[range(5)]).fit(X, y), CandidateRanker(classes=range(5)).fit(X, y)
    for ranked in (crf.predict_top_k(X, 99).labels[:, :, 0], ranker.predict_top_k(X, 99)):
        assert ranked.shape == (300, 5)
        assert (ranked[:, 0] != 4).all()


def test_an_empty_candidate_set_teaches_nothing_and_gets_no_answer():
    X, y = data()
    sets = [{label} for label in y]
    ranker = CandidateRanker(c=1.0).fit(np.vstack([X, X[:9]]), sets + [set()] * 9)
    assert_allclose(ranker.coef_, CandidateRanker(c=1.0).fit(X, sets).coef_, atol=1e-6)
    assert ranker.predict(X[:2], [set(), {3}]).tolist() == [None, 3]


@both
def test_a_decomposition_that_fails_is_tried_another_way_and_then_reported(kind, monkeypatch, tmp_path):
    def fail(*arguments, **settings):
        raise np.linalg.LinAlgError

    X, y = data()
    expected = kind(penalty="nuclear").fit(X, y).predict(X)
    monkeypatch.setattr(np.linalg, "eigh", fail)
    monkeypatch.setattr(np.linalg, "svd", fail)
    kind(penalty="nuclear").fit(X, y).save(tmp_path / "model")
    assert (kind.load(tmp_path / "model").predict(X) == expected).mean() > 0.99
    monkeypatch.setattr(scipy.linalg, "eigh", fail)
    with pytest.raises(TupletError, match="did not converge"):
        kind().fit(X, y)


def test_too_many_labels_are_refused():
    with pytest.raises(InputError, match="20,000, 20,000 labels"):
        ChainCRF().fit(np.zeros((20_000, 1)), np.arange(40_000).reshape(-1, 2))


@pytest.mark.parametrize(
    "make", [lambda **s: ChainCRF(c1=1.0, c2=1.0, **s), lambda **s: CandidateRanker(c=1.0, **s)], ids=["crf", "ranker"]
)
def test_a_fit_continues_when_rows_and_labels_are_added(make):
    X, y = data(2000, 6)
    Y = np.column_stack([y, y // 2]) if isinstance(make(), ChainCRF) else y
    earlier = (y > 0) | (np.arange(2000) >= 1990)
    few = earlier & (y > 0) & (np.arange(2000) < 1900)  # label 0 is new, so every other one moves along
    warm = make(warm_start=True, tol=1e-4).fit(X[few], Y[few]).fit(X[earlier], Y[earlier])
    cold = make(tol=1e-4).fit(X[earlier], Y[earlier])
    assert warm.history_[-1] == pytest.approx(cold.history_[-1], rel=1e-4)
    assert warm.history_[0] - cold.history_[-1] < 0.5 * (cold.history_[0] - cold.history_[-1])
    reached = warm.history_[-1]
    warm.fit(X[earlier], Y[earlier])
    assert warm.history_[0] == pytest.approx(reached, rel=1e-6)
    assert warm.n_iter_ < cold.n_iter_ / 4  # not always one: a step may lower the objective and raise the optimality
    with pytest.raises(InputError, match="as wide"):
        warm.fit(X[:, :5], Y)


def test_minibatches_from_a_mapped_file_come_near_the_exact_fit(tmp_path, monkeypatch):
    X, y = data(5000)
    Y = np.column_stack([y, (X[:, 5] > 0) + y // 2])
    exact = ChainCRF(c1=5.0, c2=1.0).fit(X, Y)
    expected = exact.predict_top_k(X)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    monkeypatch.setattr(chain_crf, "_MAX_SCORES", 1000)
    monkeypatch.setattr(arrays, "_ENTRIES_AT_ONCE", 3000)
    crf = ChainCRF(c1=5.0, c2=1.0).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), Y)
    assert (exact.solver_, crf.solver_) == ("accelerated", "minibatch")
    assert crf.score(X, Y) == pytest.approx(exact.score(X, Y), abs=0.02)
    assert_array_equal(exact.predict_top_k(X).labels, expected.labels)  # in blocks, as it was at once


def test_with_too_many_labels_to_search_c1_comes_from_a_sample_of_them(monkeypatch):
    random = np.random.default_rng(0)
    Y = random.integers(60, size=(900, 2))
    X = random.normal(size=(2, 60, 40))[[0, 1], Y].sum(axis=1) + random.normal(size=(900, 40))
    searched = ChainCRF(solver="minibatch").fit(X, Y)
    monkeypatch.setattr(chain_crf, "_MAX_SEARCHED", 0)
    monkeypatch.setattr(chain_crf, "_SAMPLED_LABELS", 30)
    sampled = ChainCRF(solver="minibatch").fit(X, Y)
    first_guess, _ = next(iter(searched.held_out_.scores))
    assert len(sampled.held_out_.scores) == 1
    assert max(sampled.c1_, searched.c1_) < first_guess / 10


def test_a_strength_from_a_sample_predicts_as_well(monkeypatch):
    random = np.random.default_rng(0)
    Y = random.integers(8, size=(3000, 2))
    X = random.normal(0, 0.3, (2, 8, 20))[[0, 1], Y].sum(axis=1) + random.normal(size=(3000, 20))
    whole = ChainCRF().fit(X[:2000], Y[:2000])
    monkeypatch.setattr(crf_search, "_SAMPLED_ROWS", 400)
    sampled = ChainCRF().fit(X[:2000], Y[:2000])
    assert sampled.c1_ != whole.c1_
    assert sampled.score(X[2000:], Y[2000:]) == pytest.approx(whole.score(X[2000:], Y[2000:]), abs=0.01)


@both
def test_a_model_file_holds_every_setting_and_fitted_attribute(kind):
    X, y = data()
    estimator = kind().fit(pd.DataFrame(X, columns=list("abcdefgh")), y)
    assert set(estimator.state()) == set(vars(estimator)) == set(kind.SAVED)


@both
def test_an_estimator_that_routes_metadata_can_be_saved(kind, tmp_path):
    X, y = data()
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = kind().set_score_request(sample_weight=True).fit(X, y)
    estimator.save(tmp_path / "model")
    assert_array_equal(kind.load(tmp_path / "model").predict(X), estimator.predict(X))


@both
def test_each_stage_of_a_fit_reports_its_steps_and_its_end(kind):
    last_updates = {}

    class Recorder(Progress):
        def update(self, stage, done, total=None):
            last_updates[stage] = (done, total)

    kind().fit(*data(), progress=Recorder())
    assert list(last_updates) == ["Choosing the penalty", "Fitting"]
    assert all(done == total > 0 for done, total in last_updates.values())


@both
def test_a_fit_is_silent_unless_bars_are_asked_for(kind, capsys):
    kind().fit(*data())
    assert capsys.readouterr().err == ""
    kind().fit(*data(), progress=True)
    assert "Fitting" in capsys.readouterr().err
