"""The word mixture's compiled inference against enumeration, and its terms and features against known values."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tuplet.records import inference
from tuplet.records.corpus import Corpus
from tuplet.records.features import PairFeatures
from tuplet.records.scenario import read_scenarios
from tuplet.records.schema import Schema
from tuplet.text.terms import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200 at 3.5, or 20%.", (1200, "at", 3.5, "or", 20, "%")),
        ("-4 to minus two, 5-10", (-4, "to", "minus", -2, 5, 10)),
        ("Twenty-one, two thousand five hundred and six", (21, 2506)),
        ("a hundred and then two three", ("a", 100, "and", "then", 2, 3)),
        ("Pink10's CAFÉ 12kg", ("pink10", "s", "cafe", 12, "kg")),
        ("東京は25度", ("東", "京", "は", 25, "度")),
        ("बारिश होगी", ("बारिश", "होगी")),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_kinds_of_field_are_inferred():
    records = [
        {
            "id": n,
            "eventId": f"e{n}",
            "user_id": n % 2,
            "zip": "007",
            "kg": "1,200",
            "log": f"disk {n} on host is full",
            "at": {"x": 1},
        }
        for n in range(6)
    ]
    schema = Schema.infer(records)
    assert schema.facts(records[3]) == (
        "",
        (("user_id", "1"), ("zip", "007")),
        (("at.x", 1), ("kg", 1200)),
        (("log", "disk 3 on host is full"),),
    )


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
    features = PairFeatures(Corpus(scenarios, Schema.infer(records)), [("t", "n")], ["when"])
    found = features(np.array([0, 1, 0]), np.array([0, 0, 2])).toarray()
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
