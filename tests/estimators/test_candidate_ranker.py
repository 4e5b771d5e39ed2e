import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import tuplet
from tuplet import CandidateRanker
from tuplet.core.bilinear import Side
from tuplet.core.ranking import CandidateLikelihood, Hinge, Pairs, RankingLoss
from tuplet.errors import InputError
from tuplet.estimators.risks import ambiguous_risk, candidate_set_risk, full_ranking_risk

LABELS = 8


def data(rows=600, seed=0, offered=1.0, neighbour=0.2):
    """Gold is a candidate with chance `offered`, the label after it with chance `neighbour`, and others with 0.2."""
    random = np.random.default_rng(seed)
    y = random.integers(LABELS, size=rows)
    gold = np.eye(LABELS, dtype=bool)[y]
    chances = np.where(gold, offered, np.where(np.roll(gold, 1, axis=1), neighbour, 0.2))
    return gold + random.normal(0, 0.25, gold.shape), random.random(gold.shape) < chances, gold


@pytest.mark.parametrize("kind", ["hinge", "likelihood"])
def test_losses_match_their_formulas_and_finite_differences(kind):
    random = np.random.default_rng(0)
    X, vectors = random.normal(size=(5, 3)), sparse.csr_array(random.normal(size=(6, 4)))
    S = np.eye(5, 6, dtype=bool) | (random.random((5, 6)) < 0.3)
    negatives = random.integers(6, size=(5, 7))
    pairs = Pairs.of(sparse.csr_array(S), 7 * np.arange(6), negatives.ravel())
    features, ones = random.normal(size=(5, 6, 2)), np.ones(5)
    inner = Hinge(pairs, 1e-6) if kind == "hinge" else CandidateLikelihood(pairs, -np.log(7) * ~pairs.is_candidate)
    side = Side(X, ones, centred=False)
    loss = RankingLoss(side, vectors, pairs, features[pairs.rows, pairs.labels], inner, bias=True)
    blocks = w, u, b = [random.normal(size=block.shape) for block in loss.start()]
    scores = (X @ side.unrotate(w) + b) @ vectors.T + features @ u[:, 0]
    terms = [
        np.maximum(0, 1 - row[mask, None] + row[drawn]).mean()
        if kind == "hinge"
        else logsumexp(row[drawn], b=1 / 7) - logsumexp(row[mask])
        for row, mask, drawn in zip(scores, S, negatives, strict=True)
    ]
    value, gradient = loss(blocks)
    assert value == pytest.approx(sum(terms), abs=1e-5)
    direction = [random.normal(size=block.shape) for block in blocks]
    up, down = (loss([x + step * d for x, d in zip(blocks, direction, strict=True)])[0] for step in (1e-7, -1e-7))
    assert (up - down) / 2e-7 == pytest.approx(
        sum((g * d).sum() for g, d in zip(gradient, direction, strict=True)), rel=1e-5
    )


def test_with_one_candidate_a_row_it_is_logistic_regression():
    X, _, gold = data()
    ranker = CandidateRanker(c=2.0, tol=1e-7).fit(X, gold)
    scores = ranker.decision_function(X)
    expected = LogisticRegression(C=0.5, tol=1e-10).fit(X, gold.argmax(axis=1)).predict_proba(X)
    assert_allclose(np.exp(scores - logsumexp(scores, axis=1, keepdims=True)), expected, atol=1e-3)


def test_arank_reaches_linear_svcs_objective():
    X, S, _ = data(60)
    ranker = CandidateRanker("hinge", c=2.0, negatives=3).fit(X, S)
    pairs, rows, weights = ranker._pairs(sparse.csr_array(S)), [], []
    for row, x in enumerate(X):
        good, bad = (
            pairs.labels[pairs.starts[row] : pairs.splits[row]],
            pairs.labels[pairs.splits[row] : pairs.starts[row + 1]],
        )
        rows += [np.kron(x, np.eye(LABELS)[i] - np.eye(LABELS)[j]) for i in good for j in bad]
        weights += [1 / (3 * len(good) ** 2)] * (len(good) * len(bad))
    rows, signs = np.array(rows), np.resize([1, -1], len(rows))
    svm = LinearSVC(loss="hinge", C=0.5, fit_intercept=False).fit(rows * signs[:, None], signs, sample_weight=weights)
    ours, theirs = (
        w @ w / 2 + 0.5 * np.maximum(0, 1 - rows @ w) @ weights for w in (ranker.coef_.ravel(), svm.coef_[0])
    )
    assert ours == pytest.approx(theirs, rel=0.002)


@pytest.mark.parametrize("loss", ["hinge", "likelihood"])
def test_theorem_3(loss):
    """A low ambiguous risk transfers where gold is the commonest candidate, and not where another label is."""

    def risks(**chances):
        X, S, gold = data(2000, **chances)
        scores = CandidateRanker(loss).fit(X[:1500], S[:1500]).decision_function(X[1500:])
        return (
            ambiguous_risk(scores, S[1500:]),
            full_ranking_risk(scores, gold[1500:]),
            gold[1500:][np.arange(500), scores.argmax(axis=1)].mean(),
        )

    coherent, incoherent = risks(offered=0.9), risks(offered=0.2, neighbour=0.9)
    assert coherent[0] == pytest.approx(incoherent[0], abs=0.03)
    assert coherent[1] < 0.02 and coherent[2] > 0.9
    assert incoherent[1] > 0.3 and incoherent[2] < 0.1


def test_the_risks_are_one_minus_an_area_under_the_curve():
    _, S, gold = data(50, neighbour=1)
    scores = np.random.default_rng(0).integers(4, size=S.shape)
    rows = list(zip(scores, gold, S, strict=True))
    assert full_ranking_risk(scores, gold) == pytest.approx(1 - np.mean([roc_auc_score(g, s) for s, g, _ in rows]))
    within = [roc_auc_score(g[c], s[c]) for s, g, c in rows]
    assert candidate_set_risk(scores, gold, sparse.csr_array(S)) == pytest.approx(1 - np.mean(within))
    against_all = [roc_auc_score([1] * c.sum() + [0] * LABELS, [*s[c], *s]) for s, _, c in rows]
    assert ambiguous_risk(scores, S) == pytest.approx(1 - np.mean(against_all))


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
    ranker = CandidateRanker(penalty=penalty, classes=range(400), label_vectors=vectors, background=0).fit(
        vectors[y], S
    )
    assert (ranker.predict(vectors[300:]) == np.arange(300, 400)).mean() > 0.7

    def matches(wanted):
        return lambda rows, labels: (wanted[rows] == labels)[:, None].astype(float)

    ranker = CandidateRanker(penalty=penalty, classes=range(400), background=0, c=5.0).fit(
        np.ones((500, 1)), S, pair_features=matches(y)
    )
    assert ranker.predict(np.ones((2, 1)), [{398, 399}] * 2, pair_features=matches(np.array([399, 398]))).tolist() == [
        399,
        398,
    ]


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
