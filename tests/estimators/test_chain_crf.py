import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tuplet
from tuplet import ChainCRF
from tuplet.errors import InputError

EXACT = {"c1": 1.0, "c2": 1.0, "tol": 1e-7}


def data(rows=200, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    noisy = X + random.normal(0, 0.6, X.shape)
    first, last = noisy[:, :3].argmax(axis=1), (noisy[:, 3] > 0).astype(int)
    middle = np.where(random.random(rows) < 0.8, first, random.integers(4, size=rows))
    return X, np.stack([np.array(list("abc"))[first], np.array(list("wxyz"))[middle], np.array(["no", "yes"])[last]], 1)


def same_model(first, second, X, second_X=None):
    """Assert that both give the same marginals. The second may take the features in another form."""
    if second_X is None:
        second_X = X
    for ours, theirs in zip(first.predict_marginals(X), second.predict_marginals(second_X), strict=True):
        assert_allclose(ours, theirs, atol=2e-5)


def test_one_field_is_logistic_regression():
    X, Y = data()
    crf = ChainCRF(c1=2.0, tol=1e-7).fit(X, Y[:, 0])
    logistic = LogisticRegression(C=0.5, tol=1e-10).fit(X, Y[:, 0])
    assert_allclose(crf.predict_marginals(X)[0], logistic.predict_proba(X), atol=2e-4)
    assert_allclose(crf.coef_[0], logistic.coef_.T, atol=1e-3)
    assert_array_equal(crf.predict(X), logistic.predict(X))


def test_predictions_describe_one_distribution():
    X, Y = data()
    crf = ChainCRF(order=[2, 0, 1]).fit(X, Y)
    labels, probabilities = crf.predict_top_k(X, k=100)
    assert {tuple(t) for t in labels[0]} == set(product("abc", "wxyz", ["no", "yes"]))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (np.diff(probabilities) <= 1e-12).all()
    assert_array_equal(crf.predict(X), labels[:, 0])
    for field, marginals in enumerate(crf.predict_marginals(X)):
        expected = [(probabilities * (labels[:, :, field] == label)).sum(axis=1) for label in crf.classes_[field]]
        assert_allclose(marginals, np.transpose(expected))
    assert crf.score(X, Y) == pytest.approx(np.log(probabilities[(labels == Y[:, None]).all(axis=2)]).mean())

    limited = crf.predict_top_k(X, k=100, given={0: "b"}, allowed={1: ["w", "z"]})
    kept = (labels[:, :, 0] == "b") & np.isin(labels[:, :, 1], ["w", "z"])
    assert_array_equal(limited.labels, labels[kept].reshape(-1, 4, 3))
    expected = probabilities[kept].reshape(-1, 4)
    assert_allclose(limited.probabilities, expected / expected.sum(axis=1, keepdims=True))


def test_the_coefficients_are_equation_twos():
    """Moving x or a pair of labels changes the score by exactly what W, Z and the prior say."""
    X, Y = data()
    random = np.random.default_rng(0)
    vectors, prior = [random.normal(size=(size, 6)) for size in (3, 4)], random.normal(size=(5, 3))
    crf = ChainCRF(label_vectors=vectors, prior={0: prior}, **EXACT).fit(X, Y[:, :2])
    labels, probabilities = crf.predict_top_k(X[:2], k=12)
    log_probabilities = np.empty((2, 3, 4))
    for row in range(2):
        for (a, b), probability in zip(labels[row], probabilities[row], strict=True):
            log_probabilities[row, "abc".index(a), "wxyz".index(b)] = np.log(probability)
    first = X[:2] @ (crf.coef_[0] @ vectors[0].T + crf.prior_strengths_[0] * prior)
    expected = first[:, :, None] + (X[:2] @ crf.coef_[1] @ vectors[1].T)[:, None]
    expected += vectors[0] @ crf.pairwise_coef_[0] @ vectors[1].T
    rest = log_probabilities - expected  # the biases, and each row's log Z
    assert np.ptp(rest[0] - rest[1]) < 1e-9
    assert np.abs(np.diff(np.diff(rest[0], axis=0), axis=1)).max() < 1e-9


def test_dense_sparse_and_per_field_features_agree():
    X, Y = data()
    X[X < 0] = 0
    dense = ChainCRF(**EXACT).fit(X, Y)
    same_model(dense, ChainCRF(**EXACT).fit(sparse.csr_matrix(X), Y), X, sparse.coo_array(X))
    apart = [X, sparse.csr_array(X), np.hstack([X, np.ones((len(X), 1))])]
    same_model(dense, ChainCRF(order=[2, 1, 0], **EXACT).fit(apart, Y), X, apart)
    same_model(dense, ChainCRF(label_vectors=[np.eye(size) for size in (3, 4, 2)], **EXACT).fit(X, Y), X)


def test_weights_are_repetitions():
    X, Y = data(60)
    weights = np.arange(60) % 3
    repeated = ChainCRF(**EXACT).fit(X.repeat(weights, axis=0), Y.repeat(weights, axis=0))
    same_model(repeated, ChainCRF(**EXACT).fit(X, Y, sample_weight=weights), X)
    same_model(repeated, ChainCRF(**EXACT).fit(X, [{tuple(y): w} for y, w in zip(Y, weights, strict=True)]), X)
    same_model(repeated, ChainCRF(**EXACT).fit(X, [[tuple(y)] * w for y, w in zip(Y, weights, strict=True)]), X)


def test_a_field_that_is_mostly_unknown_is_still_learnt():
    X, Y = data(600)
    frame = pd.DataFrame(Y, columns=["kind", "copy", "flag"])
    frame.loc[60:, "copy"] = np.nan
    crf = ChainCRF(order=["flag", "kind", "copy"]).fit(X, frame)
    assert crf.classes_[1].tolist() == list("wxyz")
    assert (crf.predict_top_k(X, k=1, given={"kind": "c"}).labels[:, 0, 1] == "y").mean() > 0.8


def test_label_vectors_and_a_prior_reach_a_label_with_no_example():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(30, 4))
    y = random.integers(29, size=600)
    X = vectors[y] + random.normal(0, 0.3, (600, 4))

    def lift(**settings):
        crf = ChainCRF(classes=[range(30)], c1=1.0, **settings).fit(X, y)
        unseen = np.log(crf.predict_marginals(vectors)[0][:, 29])
        return unseen[29] - np.median(unseen)

    assert lift(label_vectors=[vectors]) > lift() + 3
    assert lift(prior=[vectors.T]) > lift() + 3


def test_c1_and_c2_lower_their_own_ranks():
    X, Y = data()

    def ranks(c1, c2):
        crf = ChainCRF("nuclear", c1=c1, c2=c2).fit(X, Y)
        return [np.linalg.matrix_rank(matrix, 1e-8) for matrix in (crf.coef_[0], crf.pairwise_coef_[0])]

    assert (ranks(0.1, 0.1), ranks(1e4, 0.1), ranks(0.1, 1e4)) == ([2, 2], [0, 2], [2, 0])


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_chosen_strength_is_near_the_best_in_any_units(penalty, unit):
    X, Y = data(2400)
    X = unit * np.hstack([X, np.random.default_rng(1).normal(size=(2400, 40))])
    chosen = ChainCRF(penalty).fit(X[:400], Y[:400])
    grid = [ChainCRF(penalty, c1=chosen.c1_ * 4.0**power, c2=chosen.c2_) for power in (-2, -1, 1, 2)]
    best = max(crf.fit(X[:400], Y[:400]).score(X[400:], Y[400:]) for crf in grid)
    assert chosen.score(X[400:], Y[400:]) > best - 0.03


def test_groups_stay_on_one_side():
    X, Y = data()
    groups = np.arange(200) // 4
    held = ChainCRF().fit(X, Y, groups=groups).held_out_.rows
    assert held.sum() == 40
    assert not set(groups[held]) & set(groups[~held])


def test_the_search_and_the_potentials_have_short_reprs():
    crf = ChainCRF().fit(*data())
    assert repr(crf.held_out_).startswith(f"<HeldOut: 40 rows, {len(crf.held_out_.scores)} trials, ")
    assert repr(crf.potentials_) == "<Potentials: 3 × 4 × 2 labels>"


def test_the_seed_fixes_the_model():
    X, Y = data()
    first, again, other = (ChainCRF(random_state=seed).fit(X, Y) for seed in (1, 1, 2))
    assert_array_equal(first.coef_[0], again.coef_[0])
    assert first.c1_ != other.c1_


@pytest.mark.parametrize("solver", ["accelerated", "fobos"])
def test_stopping_short_warns(solver):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ChainCRF(solver=solver, max_iter=2, **EXACT).fit(*data())


def test_it_works_in_scikit_learns_tools():
    X, Y = data()
    grid = GridSearchCV(make_pipeline(StandardScaler(), ChainCRF(c2=1.0)), {"chaincrf__c1": [1.0, 1e5]}, cv=2).fit(X, Y)
    assert grid.best_params_ == {"chaincrf__c1": 1.0}
    assert_array_equal(pickle.loads(pickle.dumps(grid)).predict(X), grid.predict(X))
    with pytest.raises(NotFittedError):
        ChainCRF().predict(X)


def test_a_saved_model_opens_whole(tmp_path):
    X, Y = data()
    X = pd.DataFrame(X, columns=list("pqrst"))
    Y = pd.DataFrame({"letter": Y[:, 0], "number": (Y[:, 2] == "yes") * 7})
    crf = ChainCRF(label_vectors={"letter": sparse.eye_array(3), "number": np.eye(2)}, order=("number", "letter"))
    crf.fit(X, Y).save(tmp_path / "crf")
    loaded = tuplet.load(tmp_path / "crf")
    assert loaded.predict(X).tolist() == crf.predict(X).tolist()
    assert set(loaded.predict(X)[:, 1]) == {0, 7}
    assert_allclose(loaded.coef_[0], crf.coef_[0], atol=1e-12)
    same_model(crf, loaded, X)
    same_model(crf, clone(loaded).fit(X, Y), X)


def test_a_low_rank_model_makes_a_smaller_file(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 100))
    y = (15 * (np.tanh(X[:, 0]) + 1)).astype(int)
    for penalty in ("ridge", "nuclear"):
        crf = ChainCRF(penalty, c1=45.0).fit(X, y)
        crf.save(tmp_path / penalty)
        same_model(crf, tuplet.load(tmp_path / penalty), X)
    assert (tmp_path / "nuclear").stat().st_size < (tmp_path / "ridge").stat().st_size / 3


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
@pytest.mark.filterwarnings("error")
def test_the_smallest_problems(penalty):
    assert ChainCRF(penalty).fit([[1.0, 2.0]], [["a", 1]]).predict([[0.0, 5.0]]).tolist() == [["a", 1]]
    for form, value, rows in product((np.array, sparse.csr_array), (0.1, np.float32(0.7), 1e6 / 3), (30, 300)):
        constant = ChainCRF(penalty).fit(form(np.full((rows, 2), value)), ["a", "a", "b"] * (rows // 3))
        assert_allclose(constant.predict_marginals([[9.0, -9.0]])[0], [[2 / 3, 1 / 3]], atol=0.01)


def test_a_large_constant_column_hides_no_other():
    y = np.arange(100) % 2
    X = np.column_stack([y, np.full(100, 1e9)]).astype(np.float32)
    assert ChainCRF().fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": "lasso"}, "Choose from"),
        ({"c1": -1}, "positive number"),
        ({"order": [0, 0, 1]}, "each of"),
        ({"label_vectors": {0: np.eye(2)}}, "3 classes and 2 label vectors"),
        ({"prior": {1: np.eye(2)}}, r"needs \(5, 4\)"),
        ({"classes": {"colour": ["red"]}}, "no field 'colour'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        ChainCRF(**settings).fit(*data())


def test_bad_data_is_named():
    X, Y = data()
    with pytest.raises(ValueError, match="NaN"):
        ChainCRF().fit(np.where(X > 2, np.nan, X), Y)
    with pytest.raises(ValueError, match="inconsistent"):
        ChainCRF().fit(X[1:], Y)
    with pytest.raises(InputError, match="same number of fields"):
        ChainCRF().fit(X[:2], [("a", "b"), ("a",)])
    with pytest.raises(InputError, match="negative"):
        ChainCRF().fit(X, Y, sample_weight=-np.ones(200))
    with pytest.raises(InputError, match="no label 'q'"):
        ChainCRF().fit(X, Y).predict_top_k(X, given={0: "q"})


def test_a_model_that_has_predicted_can_be_saved(tmp_path):
    crf = ChainCRF(c1=1, c2=1).fit(np.eye(3), [["a", "x"], ["b", "y"], ["c", "x"]])
    expected = crf.predict(np.eye(3))
    crf.save(tmp_path / "model")
    assert (ChainCRF.load(tmp_path / "model").predict(np.eye(3)) == expected).all()
