"""The losses over candidate sets, against their formulas and finite differences."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from tuplet.core.bilinear import Side
from tuplet.core.ranking import CandidateLikelihood, Hinge, Pairs, RankingLoss

NEGATIVES = 7  # a row


def hinge(pairs):
    return Hinge(pairs, rounding=1e-6)


def hinge_of_row(candidate_scores, negative_scores):
    return np.maximum(0, 1 - candidate_scores[:, None] + negative_scores).mean()


def likelihood(pairs):
    return CandidateLikelihood(pairs, np.where(pairs.is_candidate, 0, -np.log(NEGATIVES)))


def likelihood_of_row(candidate_scores, negative_scores):
    return logsumexp(negative_scores, b=1 / NEGATIVES) - logsumexp(candidate_scores)


@pytest.mark.parametrize(("pair_loss", "formula"), [(hinge, hinge_of_row), (likelihood, likelihood_of_row)])
def test_losses_match_their_formulas_and_finite_differences(pair_loss, formula):
    random = np.random.default_rng(0)
    X = random.normal(size=(5, 3))
    vectors = sparse.csr_array(random.normal(size=(6, 4)))
    candidates = np.eye(5, 6, dtype=bool) | (random.random((5, 6)) < 0.3)
    negatives = random.integers(6, size=(5, NEGATIVES))
    features = random.normal(size=(5, 6, 2))
    pairs = Pairs.of(sparse.csr_array(candidates), NEGATIVES * np.arange(6), negatives.ravel())
    inputs = Side(X, np.ones(5), centred=False)
    loss = RankingLoss(inputs, vectors, features[pairs.rows, pairs.labels], pair_loss(pairs), bias=True)

    blocks = [random.normal(size=block.shape) for block in loss.start()]
    value, gradient = loss(blocks)
    w, u, b = blocks
    scores = (X @ inputs.unrotate(w) + b) @ vectors.T + features @ u[:, 0]
    expected = sum(formula(scores[row, candidates[row]], scores[row, negatives[row]]) for row in range(5))
    assert value == pytest.approx(expected, abs=1e-5)

    direction = [random.normal(size=block.shape) for block in blocks]
    up, _ = loss([block + 1e-7 * d for block, d in zip(blocks, direction, strict=True)])
    down, _ = loss([block - 1e-7 * d for block, d in zip(blocks, direction, strict=True)])
    slope = sum((g * d).sum() for g, d in zip(gradient, direction, strict=True))
    assert (up - down) / 2e-7 == pytest.approx(slope, rel=1e-5)
