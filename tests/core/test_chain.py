"""Chain inference against enumeration."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from tuplet.core.chain import Chain

ROWS = 4


def random_chain(seed, scale, dtype):
    """One to five fields of one to five labels. Odd seeds rule labels out, and every third has many ties."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 6, random.integers(1, 6))

    def draw(*shape):
        values = random.uniform(-1, 1, shape)
        return (scale * (values.round() if seed % 3 == 0 else values)).astype(dtype)

    chain = Chain([draw(ROWS, size) for size in sizes], [draw(*sizes[t : t + 2]) for t in range(len(sizes) - 1)])
    masks = {}
    for t, size in enumerate(sizes if seed % 2 else []):
        masks[t] = random.random((ROWS, size)) < 0.5
        masks[t][np.arange(ROWS), random.integers(size, size=ROWS)] = True
        masks[t] = masks[t][0] if t % 2 else masks[t]
    tuples = np.array(list(product(*map(range, sizes))))
    scores = sum(unary.astype(float)[:, tuples[:, t]] for t, unary in enumerate(chain.unary))
    scores += sum(table.astype(float)[tuples[:, t], tuples[:, t + 1]] for t, table in enumerate(chain.pairwise))
    for t, mask in masks.items():
        scores = np.where(mask[..., tuples[:, t]], scores, -np.inf)
    return chain.restrict(masks), tuples, scores


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, 30, 1000])
@pytest.mark.filterwarnings("error")
class TestAgainstEnumeration:
    def test_partition_and_marginals(self, scale, dtype):
        tolerance = 50 * scale * np.finfo(dtype).eps
        for seed in range(60):
            chain, tuples, scores = random_chain(seed, scale, dtype)
            weights = np.arange(ROWS, dtype=float)
            log_z = logsumexp(scores, axis=1)
            probabilities = np.exp(scores - log_z[:, None])
            indicators = [np.eye(unary.shape[1])[tuples[:, t]] for t, unary in enumerate(chain.unary)]
            found = chain.expectations(weights)
            assert_allclose(chain.log_partition(), log_z, atol=tolerance)
            assert_allclose(found.log_partition, log_z, atol=tolerance)
            for t, (marginals, indicator) in enumerate(zip(chain.marginals(), indicators, strict=True)):
                assert_allclose(marginals, probabilities @ indicator, atol=tolerance)
                assert_allclose(found.unary[t], weights[:, None] * probabilities @ indicator, atol=tolerance)
                if t:
                    expected = indicators[t - 1].T * (weights @ probabilities) @ indicator
                    assert_allclose(found.pairwise[t - 1], expected, atol=tolerance)

    @pytest.mark.parametrize("k", [1, 3, 7, 10_000])
    def test_top_k(self, scale, dtype, k):
        tolerance = 20 * scale * np.finfo(dtype).eps
        for seed in range(60):
            chain, tuples, scores = random_chain(seed, scale, dtype)
            paths, best = chain.top_k(k)
            assert_allclose(best, -np.sort(-scores, axis=1)[:, :k], atol=tolerance)
            numbers = np.ravel_multi_index(tuple(np.moveaxis(paths, 2, 0)), tuples[-1] + 1)
            assert_allclose(np.take_along_axis(scores, numbers, axis=1), best, atol=tolerance)
            assert all(len(set(row)) == len(row) for row in numbers.tolist())


@pytest.mark.parametrize("spread", [0.01, 1, 5])
def test_top_k_passes_over_no_label_that_matters(spread):
    """With enough labels for most to be skipped, and some ruled out."""
    random = np.random.default_rng(0)
    unary = [random.normal(0, spread, (20, size)) for size in (31, 45, 38)]
    chain = Chain(unary, [random.normal(size=(31, 45)), random.normal(size=(45, 38))])
    chain = chain.restrict({t: random.random(scores.shape) < 0.7 for t, scores in enumerate(unary)})
    (a, b, c), (ab, bc) = chain.unary, chain.pairwise
    scores = (a[:, :, None] + ab + b[:, None])[..., None] + bc + c[:, None, None]
    assert_allclose(chain.top_k(8)[1], -np.sort(-scores.reshape(20, -1), axis=1)[:, :8])


def test_a_long_chain_does_not_overflow():
    chain = Chain([np.zeros((2, 50), np.float32)] * 60, [np.zeros((50, 50), np.float32)] * 59)
    assert_allclose(chain.log_partition(), 60 * np.log(50), rtol=1e-6)


def test_the_callers_arrays_are_left_alone():
    chain, _, _ = random_chain(4, 1, np.float64)
    before = [array.copy() for array in chain.unary + chain.pairwise]
    chain.expectations(np.ones(ROWS))
    chain.top_k(3)
    assert all(np.array_equal(*pair) for pair in zip(before, chain.unary + chain.pairwise, strict=True))


def test_memory_stays_far_below_a_table_per_row():
    random = np.random.default_rng(0)
    rows, labels = 300, 200
    chain = Chain([random.normal(0, 500, (rows, labels)) for _ in range(2)], [random.normal(0, 500, (labels, labels))])
    tracemalloc.start()
    chain.marginals()
    chain.top_k(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * labels**2 / 10


def test_a_field_needs_an_allowed_label():
    with pytest.raises(ValueError, match="no allowed label"):
        Chain([np.zeros((1, 2))], []).restrict({0: np.array([False, False])})


def test_one_large_pairwise_score_does_not_send_every_row_to_log_space(monkeypatch):
    """No row can reach the pair (0, 0), so its score underflows the mass of them all in float32."""
    random = np.random.default_rng(0)
    unary = [random.normal(size=(ROWS, 5)).astype(np.float32) for _ in range(2)]
    unary[0][:, 0] = -np.inf
    table = random.normal(size=(5, 5)).astype(np.float32)
    expected = Chain(unary, [table]).expectations(np.ones(ROWS))

    table[0, 0] = 100
    monkeypatch.delattr(Chain, "_log_alphas")
    found = Chain(unary, [table]).expectations(np.ones(ROWS))
    assert_allclose(found.log_partition, expected.log_partition, atol=1e-5)
    assert_allclose(found.unary[1], expected.unary[1], atol=1e-5)
    assert_allclose(found.pairwise[0], expected.pairwise[0], atol=1e-5)
