"""The word mixture's compiled inference against enumeration, and the ranker's features against known values."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tuplet.records.batch import make_batch
from tuplet.records.corpus import Corpus
from tuplet.records.mixture import inference
from tuplet.records.profiling import infer_schema
from tuplet.records.ranker.features import PairFeatures
from tuplet.records.scenario import read_scenarios


def test_pair_features():
    records = [
        {"type": "t", "n": 38, "when": "day", "who": "Zurich"},
        {"type": "t", "n": 1, "when": "day"},
        {"type": "t", "when": "night"},
    ]
    scenarios = list(
        read_scenarios(
            [{"text": ["forty in Zürich", "37"], "records": records + [{"n": n, "when": "day"} for n in range(3)]}]
        )
    )
    batch = make_batch(scenarios, schema := infer_schema(scenarios), {})
    features = PairFeatures(Corpus(batch, batch.facts), [("t", "n")], ["when"])
    lines = [batch.lines.index(line) for line in ("forty in Zürich", "37", "forty in Zürich")]
    found = features(
        np.array(lines), np.array([batch.facts.index(schema.facts(records[n])) for n in (0, 0, 2)])
    ).toarray()
    # exact, up to 5, down to 5, +1, −1, +2, −2; the majority; spelling of the type, and of the values
    assert_allclose(
        found, [[0, 100, 0, 0, 0, 100, 0, 1, 0, 6 / 9], [0, 0, 0, 0, 100, 0, 0, 1, 0, 0], [0] * 10], atol=1e-6
    )


def test_subset_likelihoods():
    gain, cost = np.random.default_rng(0).exponential(50, (2, 30, 3))
    members = np.array([[subset >> j & 1 for j in range(3)] for subset in range(8)])
    expected = ((1 + gain @ members.T) / (1 + cost @ members.T)).prod(axis=0)
    assert_allclose(inference._likelihoods(gain, cost), expected / expected.max())


@pytest.mark.parametrize(("lines", "records", "tolerance"), [(1, 3, 1e-9), (4, 1, 1e-9), (3, 2, 0.05)])
def test_competition_between_lines(lines, records, tolerance):
    """Belief propagation is exact where lines and records form a tree, and close where they do not."""
    random = np.random.default_rng(0)
    own, mentions, free = random.uniform(0.2, 2, (lines, 1 << records)), random.dirichlet([2, 2, 2], records), 0.3
    expected = np.zeros_like(own)
    for subsets in product(range(1 << records), repeat=lines):
        weight = own[range(lines), subsets].prod()
        for j, (silent, once, freely) in enumerate(mentions):
            uses = sum(subset >> j & 1 for subset in subsets)
            weight *= (
                silent * (uses == 0) + once / lines * (uses == 1) + freely * free**uses * (1 - free) ** (lines - uses)
            )
        expected[range(lines), subsets] += weight
    inference._compete(own, np.tile(np.arange(records), (lines, 1)), mentions, free)
    assert_allclose(own, expected / expected.sum(axis=1, keepdims=True), atol=tolerance)


def test_the_prior_of_a_lines_subsets():
    held = [{0}, {0, 1}, {2}]  # the first is nested in the second
    candidates = inference.Candidates(np.zeros(3, np.int32), np.array([0, 1, 3, 4]), np.array([0, 0, 1, 2], np.int32))
    odds, sizes = np.array([0.5, 2.0, 3.0]), np.array([0.3, 1.0, 0.7, 0.2])
    expected = []
    for subset in range(8):
        members = [j for j in range(3) if subset >> j & 1]
        nested = any(held[i] < held[j] for i in members for j in members)
        expected.append(odds[members].prod() * sizes[len(members)] * (0.01 if nested else 1))
    assert_allclose(inference._line_prior(odds, np.arange(3, dtype=np.int32), candidates, sizes, 0.01), expected)
