import numpy as np
import pytest

from tuplet.records.matching import blocks, features
from tuplet.records.matching.features import FEATURES, LinkFeatures
from tuplet.records.matching.spelling import line_frequencies

PAYMENTS = [
    {"payee": "Harbour Books", "amount": 48.5},
    {"payee": "Harbour Cafe", "amount": 112.25},
    {"payee": "Zoo", "amount": 7003},
]


def all_features(batch):
    by_block = list(LinkFeatures(batch, line_frequencies(batch.spelling))())
    return {name: np.concatenate([block[name] for block in by_block]) for name in FEATURES}


@pytest.fixture
def against_payments(batch_of):
    """The features of a line with each payment, in the order of the payments."""

    def compare(line):
        batch = batch_of([{"text": line, "records": PAYMENTS}])
        order = np.argsort(batch.link_rows)
        return {name: values[order] for name, values in all_features(batch).items()}

    return compare


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("numbers", [1, 0, 0]),
        ("numbers_missing", [0, 1, 1]),
        ("whole_values", [2, 0, 0]),
        ("whole_share", [1, 0, 0]),
        ("contradicted", [0, 2, 2]),
        ("owned_share", [1, 0, 0]),  # "Harbour" is explained by the first record
        ("bigrams", [1, 0, 0]),
        ("candidates", [3, 3, 3]),
    ],
)
def test_known_values(against_payments, name, expected):
    np.testing.assert_allclose(against_payments("paid 48.50 at Harbour Books")[name], expected, atol=1e-4)


def test_a_rounded_number_is_evidence_but_no_match(against_payments):
    values = against_payments("about 7000")
    assert (values["rounded"] > 0).tolist() == [False, False, True]
    assert not values["numbers"].any()


@pytest.mark.parametrize("line", ["", "nothing in common", "Harbour Harbour 48.5 Zoo"])
def test_every_feature_has_a_finite_number_for_each_link(against_payments, line):
    for name, values in against_payments(line).items():
        assert values.shape == (len(PAYMENTS),), name
        assert np.isfinite(values).all(), name


def test_the_size_of_a_block_changes_nothing(batch_of, monkeypatch):
    lines = ["Harbour Books", "112 at the cafe", "the zoo, 7003", "nothing"]
    batch = batch_of([{"text": [line, "harbour"], "records": PAYMENTS[n % 2 :]} for n, line in enumerate(lines)])
    in_one_block = all_features(batch)
    monkeypatch.setattr(blocks, "_BLOCK_SIZE", 1)
    assert len(list(blocks.blocks(batch))) == len(lines)
    for name, values in all_features(batch).items():
        np.testing.assert_array_equal(values, in_one_block[name], name)


def test_a_new_feature_takes_one_function(batch_of, monkeypatch):
    monkeypatch.setattr(features, "FEATURES", dict(FEATURES))

    @features.speaks_against
    def record_numbers(pairs):
        records = pairs.block.records[pairs.block.link_candidates]
        return np.array([len(pairs.batch.facts[record].numbers) for record in records])

    batch = batch_of([{"text": "a book", "records": [{"item": "book", "price": 5}, {"item": "pen"}]}])
    (computed,) = LinkFeatures(batch, line_frequencies(batch.spelling))()
    assert computed["record_numbers"][np.argsort(batch.link_rows)].tolist() == [1, 0]
    assert features.FEATURES["record_numbers"].is_against
