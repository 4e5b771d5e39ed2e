from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import tuplet
from tuplet import CandidateRanker
from tuplet.errors import InputError
from tuplet.estimators.risks import ambiguous_risk, full_ranking_risk

LABELS = 8


def data(rows=600, seed=0, offered=1.0, neighbour=0.2):
    """Gold is a candidate with chance `offered`, the label after it with chance `neighbour`, and others with 0.2."""
    random = np.random.default_rng(seed)
    y = random.integers(LABELS, size=rows)
    gold = np.eye(LABELS, dtype=bool)[y]
    chances = np.where(gold, offered, np.where(np.roll(gold, 1, axis=1), neighbour, 0.2))
    return gold + random.normal(0, 0.25, gold.shape), random.random(gold.shape) < chances, gold


def test_with_one_candidate_a_row_it_is_logistic_regression():
    X, _, gold = data()
    ranker = CandidateRanker(c=2.0, tol=1e-7).fit(X, gold)
    expected = LogisticRegression(C=0.5, tol=1e-10).fit(X, gold.argmax(axis=1)).predict_proba(X)
    assert_allclose(softmax(ranker.decision_function(X), axis=1), expected, atol=1e-3)
    assert_allclose(ranker.predict_proba(X), expected, atol=1e-3)


def test_probabilities_are_bayes_posteriors_where_wrong_candidates_come_from_the_background():
    """The right label follows a known softmax, and each other label is a candidate with a known chance."""
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 5))
    logits = 1.5 * X
    right = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    chances = np.array([0.5, 0.5, 0.1, 0.1, 0.1])
    S = np.eye(5, dtype=bool)[right] | (random.random(logits.shape) < chances)
    given_features = softmax(logits, axis=1)
    # P(S | right label) ∝ 1 / its chance, since it alone did not need to be drawn.
    given_candidates = softmax(np.where(S, logits - np.log(chances), -np.inf), axis=1)

    def errors(background):
        ranker = CandidateRanker(c=1.0, background=background, tol=1e-4).fit(X, S)
        of_all = np.abs(ranker.predict_proba(X) - given_features).mean()
        of_candidates = np.abs(ranker.predict_proba(X, S) - given_candidates).mean()
        return of_all, of_candidates

    matching_power, _ = np.polyfit(np.log(S.mean(axis=0)), np.log(chances), 1)
    assert max(errors(matching_power)) < 0.01
    assert min(errors(0)) > 0.04  # the wrong background shows


def test_probabilities_agree_with_the_predictions():
    X, S, _ = data()
    ranker = CandidateRanker(classes=list("hgfedcba")).fit(X, S)
    for features in (X, 1000 * X):  # scores too large for a plain exp
        for candidates in (None, S):
            probabilities = ranker.predict_proba(features, candidates)
            assert_allclose(probabilities.sum(axis=1), 1)
            assert_array_equal(ranker.classes_[probabilities.argmax(axis=1)], ranker.predict(features, candidates))
    assert_array_equal(ranker.predict_proba(X, S) > 0, S)
    assert ranker.predict_proba(X[:2], [set(), {"g", "unseen"}]).tolist() == [[0] * 8, [0, 1, 0, 0, 0, 0, 0, 0]]


def test_the_hinge_has_no_probabilities():
    X, S, _ = data()
    ranker = CandidateRanker("hinge").fit(X, S)
    with pytest.raises(AttributeError) as refusal:
        ranker.predict_proba(X)
    assert "decision_function" in str(refusal.value.__cause__)


def test_arank_reaches_linear_svcs_objective():
    X, S, _ = data(60)
    ranker = CandidateRanker("hinge", c=2.0, negatives=3).fit(X, S)
    pairs = ranker._pairs(sparse.csr_array(S))
    rows, weights = [], []
    for row, x in enumerate(X):
        good = pairs.labels[pairs.starts[row] : pairs.splits[row]]
        bad = pairs.labels[pairs.splits[row] : pairs.starts[row + 1]]
        rows += [np.kron(x, np.eye(LABELS)[i] - np.eye(LABELS)[j]) for i in good for j in bad]
        weights += [1 / (3 * len(good) ** 2)] * (len(good) * len(bad))
    rows, signs = np.array(rows), np.resize([1, -1], len(rows))
    svm = LinearSVC(loss="hinge", C=0.5, fit_intercept=False).fit(rows * signs[:, None], signs, sample_weight=weights)

    def objective(w):
        return w @ w / 2 + 0.5 * np.maximum(0, 1 - rows @ w) @ weights

    assert objective(ranker.coef_.ravel()) == pytest.approx(objective(svm.coef_[0]), rel=0.002)


@pytest.mark.parametrize("loss", ["hinge", "likelihood"])
def test_theorem_3(loss):
    """A low ambiguous risk transfers where gold is the commonest candidate, and not where another label is."""

    def risks(**chances):
        X, S, gold = data(2000, **chances)
        scores = CandidateRanker(loss).fit(X[:1500], S[:1500]).decision_function(X[1500:])
        return SimpleNamespace(
            ambiguous=ambiguous_risk(scores, S[1500:]),
            full=full_ranking_risk(scores, gold[1500:]),
            accuracy=np.mean(scores.argmax(axis=1) == gold[1500:].argmax(axis=1)),
        )

    coherent, incoherent = risks(offered=0.9), risks(offered=0.2, neighbour=0.9)
    assert coherent.ambiguous == pytest.approx(incoherent.ambiguous, abs=0.03)
    assert coherent.full < 0.02 and coherent.accuracy > 0.9
    assert incoherent.full > 0.3 and incoherent.accuracy < 0.1


def test_masks_sets_and_sparse_features_agree(tmp_path):
    X, S, _ = data()
    S[0] = False
    names = np.array(list("abcdefgh"))
    dense = CandidateRanker(c=1.0, tol=1e-6).fit(X, S)
    CandidateRanker(c=1.0, tol=1e-6).fit(sparse.csr_matrix(X), [set(names[row]) for row in S]).save(tmp_path / "m")
    named = tuplet.load(tmp_path / "m")
    assert_allclose(dense.decision_function(X), named.decision_function(X), atol=0.02)
    assert_array_equal(names[dense.predict(X)], named.predict(X))
    best = named.predict_top_k(X[:2], 3, [set(), {"a", "b", "unseen"}]).tolist()
    assert best == [[None] * 3, [*(label for label in named.predict_top_k(X[1:2], 8)[0] if label in "ab"), None]]
    with pytest.raises(InputError, match="astype"):
        CandidateRanker().fit(X, S.astype(int))


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
def test_label_vectors_and_pair_features_reach_labels_never_seen(penalty):
    random = np.random.default_rng(0)
    vectors, y = random.normal(size=(400, 12)), random.integers(300, size=500)
    S = [{label, random.integers(300)} for label in y]
    ranker = CandidateRanker(penalty=penalty, classes=range(400), label_vectors=vectors, background=0)
    ranker.fit(vectors[y], S)
    assert (ranker.predict(vectors[300:]) == np.arange(300, 400)).mean() > 0.7

    def matches(wanted):
        return lambda rows, labels: (wanted[rows] == labels)[:, None].astype(float)

    ranker = CandidateRanker(penalty=penalty, classes=range(400), background=0, c=5.0)
    ranker.fit(np.ones((500, 1)), S, pair_features=matches(y))
    X, candidates, pair_features = np.ones((2, 1)), [{398, 399}] * 2, matches(np.array([399, 398]))
    assert ranker.predict(X, candidates, pair_features=pair_features).tolist() == [399, 398]
    assert ranker.predict_proba(X, candidates, pair_features=pair_features).argmax(axis=1).tolist() == [399, 398]


def test_a_grid_search_needs_no_gold():
    X, S, _ = data()
    grid = GridSearchCV(CandidateRanker(penalty="nuclear"), {"c": [1.0, 1e4]}, cv=2).fit(X, S)
    assert grid.best_params_ == {"c": 1.0}


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize("extra", [0, 0.3])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, list, pd.DataFrame, lambda a: pd.Series(a.tolist())])
def test_a_mask_is_read_in_any_form_and_one_of_numbers_is_refused(width, extra, form):
    random = np.random.default_rng(0)
    right = np.eye(width, dtype=bool)[random.integers(width, size=80)]
    X, mask = right + random.normal(0, 0.1, right.shape), right | (random.random(right.shape) < extra)
    ranker = CandidateRanker(c=1).fit(X, form(mask))
    assert (ranker.predict(X) == right.argmax(axis=1)).all()
    for numbers in (mask.astype(int), mask.astype(float)):
        with pytest.raises(InputError, match=r"astype\(bool\)"):
            CandidateRanker().fit(X, form(numbers))
        with pytest.raises(InputError, match=r"astype\(bool\)"):
            ranker.predict(X, form(numbers))
    assert ranker.predict(X[:2], [[0, 1], [0, 1]]).max() <= 1  # these are labels


def test_score_takes_weights_also_through_a_pipeline():
    X, sets = np.eye(3).repeat(4, axis=0), [{label} for label in "abc" for _ in range(4)]
    wrong_first = [{"c"}, *sets[1:-1], set()]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CandidateRanker(c=1).set_score_request(sample_weight=True)).fit(X, sets)
        first, rest = (pipeline.score(X, wrong_first, sample_weight=w) for w in (np.eye(12)[0], 1 - np.eye(12)[0]))
        assert first < 0.6 < rest
        assert pipeline.score(X, wrong_first) == pytest.approx((first + 10 * rest) / 11)
