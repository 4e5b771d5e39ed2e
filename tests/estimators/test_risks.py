"""Each risk is one minus an area under the ROC curve."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from tuplet.estimators.risks import ambiguous_risk, candidate_set_risk, full_ranking_risk

RANDOM = np.random.default_rng(0)
GOLD = np.eye(8, dtype=bool)[RANDOM.integers(8, size=50)]
CANDIDATES = GOLD | np.roll(GOLD, 1, axis=1) | (RANDOM.random(GOLD.shape) < 0.2)
SCORES = RANDOM.integers(4, size=GOLD.shape)  # with many ties
ROWS = list(zip(SCORES, GOLD, CANDIDATES, strict=True))


def test_full_ranking_risk():
    areas = [roc_auc_score(gold, scores) for scores, gold, _ in ROWS]
    assert full_ranking_risk(SCORES, GOLD) == pytest.approx(1 - np.mean(areas))


def test_candidate_set_risk():
    areas = [roc_auc_score(gold[candidates], scores[candidates]) for scores, gold, candidates in ROWS]
    assert candidate_set_risk(SCORES, GOLD, sparse.csr_array(CANDIDATES)) == pytest.approx(1 - np.mean(areas))


def test_ambiguous_risk():
    areas = []
    for scores, _, candidates in ROWS:
        is_candidate = [True] * candidates.sum() + [False] * len(scores)
        areas.append(roc_auc_score(is_candidate, [*scores[candidates], *scores]))
    assert ambiguous_risk(SCORES, CANDIDATES) == pytest.approx(1 - np.mean(areas))
