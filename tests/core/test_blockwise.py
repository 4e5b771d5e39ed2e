import numpy as np
import pytest
from scipy import sparse

from tuplet import ChainCRF
from tuplet.core.blockwise import Blockwise
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Tuples
from tuplet.estimators import chain_crf


def test_blocks_sum_to_the_whole():
    random = np.random.default_rng(0)
    tuples = Tuples(np.sort(random.integers(40, size=70)), random.integers(-1, 4, (70, 3)), random.random(70))
    priors = [None, random.normal(size=(5, 4)), None]
    loss = ChainLoss([random.normal(size=(40, 5))] * 3, [sparse.eye_array(4, format="csr")] * 3, tuples, priors)
    point = [random.normal(size=block.shape) for block in loss.start()]
    (value, gradient), (expected, expected_gradient) = Blockwise(loss, loss.curvature, 7)(point), loss(point)
    assert value == pytest.approx(expected)
    for ours, theirs in zip(gradient, expected_gradient, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_a_strength_from_a_sample_predicts_as_well(monkeypatch):
    random = np.random.default_rng(0)
    Y = random.integers(8, size=(3000, 2))
    X = random.normal(0, 0.3, (2, 8, 20))[[0, 1], Y].sum(axis=1) + random.normal(size=(3000, 20))
    whole = ChainCRF().fit(X[:2000], Y[:2000])
    monkeypatch.setattr(chain_crf, "_SAMPLED_ROWS", 400)
    sampled = ChainCRF().fit(X[:2000], Y[:2000])
    assert sampled.c1_ != whole.c1_
    assert sampled.score(X[2000:], Y[2000:]) == pytest.approx(whole.score(X[2000:], Y[2000:]), abs=0.01)
