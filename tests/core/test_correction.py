"""The loss of a correction, and the lifts of a chain, against enumeration and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from tuplet.core.correction import CorrectionLoss, Denials
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.core.potentials import Potentials

SIZES = (3, 4, 5)


def joint(chain):
    (a, b, c), (first, second) = chain.unary, chain.pairwise
    scores = a[:, :, None, None] + b[:, None, :, None] + c[:, None, None] + first[:, :, None] + second
    return softmax(scores, axis=(1, 2, 3))


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    base = Potentials(
        [random.normal(size=(6, size)) for size in SIZES],
        [random.normal(size=size) for size in SIZES],
        [random.normal(size=(3, 4)), random.normal(size=(4, 5))],
    )
    features = random.normal(size=(4, 6))
    labels = np.array([[0, 1, 2], [2, UNKNOWN, 4], [UNKNOWN] * 3, [1, 1, UNKNOWN]])
    allowed = [np.ones((2, size), bool) for size in SIZES]
    allowed[2][0, [1, 3]] = allowed[0][1, 0] = False
    denials = Denials(np.array([2, 3]), allowed, np.array([2.0, 3.0]))
    vectors = [random.normal(size=(size, 7)) for size in SIZES]
    loss = CorrectionLoss(base, features, vectors, Tuples(np.arange(4), labels, np.ones(4)), denials=denials)
    return loss, base, features, [random.normal(0, 0.2, block.shape) for block in loss.start()]


def test_the_loss_is_the_corrected_models(problem):
    loss, base, features, moved = problem
    for blocks, model in [(loss.start(), base), (moved, base + loss.potentials(moved))]:
        p = joint(model.chain([features] * 3))
        stated = np.log([p[0, 0, 1, 2], p[1, 2, :, 4].sum(), p[3, 1, 1].sum()])
        denied = [2 * np.log(1 - p[2, :, :, [1, 3]].sum()), 3 * np.log(1 - p[3, 0].sum())]
        assert loss(blocks)[0] == pytest.approx(-stated.sum() - sum(denied))
        assert loss.of_rows(np.array([0, 3]))(blocks)[0] == pytest.approx(-stated[0] - stated[2] - denied[1])


def test_its_gradient(problem):
    loss, _, _, blocks = problem
    for at, gradient in enumerate(loss(blocks)[1]):
        step = 1e-6 * np.random.default_rng(at).normal(size=gradient.shape)
        up, down = (loss([*blocks[:at], blocks[at] + sign * step, *blocks[at + 1 :]])[0] for sign in (1, -1))
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=1e-4)


def test_lifts(problem):
    _, base, features, _ = problem
    chain = base.chain([features] * 3)
    p, labels = joint(chain), [np.tile([2, 0], (4, 1))] * 3
    for lifts, pairs in zip(chain.lifts(labels, chain.marginals()), [p.sum(axis=3), p.sum(axis=1)], strict=True):
        expected = pairs / pairs.sum(axis=2, keepdims=True) / pairs.sum(axis=1, keepdims=True)
        assert_allclose(lifts, expected[:, [2, 0]][:, :, [2, 0]])
