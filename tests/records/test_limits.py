"""What the user says about the number of links."""

import json
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tuplet
from benchmarks.common import write_table
from tests.records.invented import aligned
from tuplet.errors import InputError
from tuplet.records.limits import Limits
from tuplet.records.scored import Scored

FRUIT = [{"item": name} for name in ("apples", "pears", "plums", "figs")]
TEXTS = ["apples, pears and plums", "nothing much", "some apples"]


def scored(probabilities):
    lines, rows = (axis.ravel() for axis in np.indices(probabilities.shape))
    flat = probabilities.ravel()
    return Scored(lines, rows, np.ones(len(flat), int), flat, flat > 0.5, flat > 1, {}, {})


@pytest.mark.parametrize(("at_least", "at_most"), [(0, 1), (1, None), (2, 3), (1, 1), (0, 9)])
def test_probabilities_are_conditioned_on_the_limits(at_least, at_most):
    chances = np.random.default_rng(0).random((3, 5))
    sets = np.array([on for on in product([0, 1], repeat=5) if at_least <= sum(on) <= (at_most or 5)])
    weights = np.where(sets[None], chances[:, None], 1 - chances[:, None]).prod(axis=2)
    settled = Limits(at_most, at_least).impose(scored(chances), np.zeros(3, int), 0.5)
    assert_allclose(settled.probabilities.reshape(3, 5), weights @ sets / weights.sum(axis=1, keepdims=True), atol=0.01)
    assert all(at_least <= count <= (at_most or 5) for count in settled.chosen.reshape(3, 5).sum(axis=1))


def test_one_to_one_gives_way_where_that_links_more():
    settled = Limits(one_to_one=True).impose(scored(np.array([[0.9, 0.85], [0.88, 0.01]])), np.zeros(2, int), 0.5)
    assert settled.chosen.tolist() == [False, True, True, False]


def test_each_limit():
    def counts(**limits):
        return [len(ids) for ids in aligned(tuplet.align(TEXTS, FRUIT, **limits))]

    assert counts() == [3, 0, 1]
    assert counts(at_most=2) == [2, 0, 1]
    assert counts(at_least=2) == [3, 2, 2]
    assert counts(at_least=9) == [4, 4, 4]
    assert counts(threshold=0) == [4, 4, 4]
    assert counts(threshold=1) == [0, 0, 0]
    first, _, last = aligned(tuplet.align(TEXTS, FRUIT, one_to_one=True))
    assert (first in ([1], [2]), last) == (True, [0])
    assert counts(one_to_one=True, at_least=1) == [1, 1, 1]


def test_one_to_one_shares_out_identical_rows_across_windows():
    notes = [{"time": time, "text": "paid 12.50"} for time in (3, 4, 5)]
    payments = [{"time": 1, "amount": 12.5}, {"time": 2, "amount": 12.5}, {"time": 2, "amount": 80}]
    assert aligned(tuplet.align(notes, payments, time="time")) == [[1]] * 3
    assert sorted(aligned(tuplet.align(notes, payments, time="time", one_to_one=True))) == [[], [0], [1]]


def test_a_confirmed_link_stands_and_uses_up_the_limit():
    assert aligned(tuplet.align(TEXTS, FRUIT, at_most=1, known=[(0, 0, 3)])) == [[3], [], [0]]
    assert aligned(tuplet.align(TEXTS, FRUIT, one_to_one=True, known=[(1, 0, 0)]))[1:] == [[0], []]


@pytest.mark.parametrize(
    "limits", [{"at_most": 0}, {"at_least": 3, "at_most": 2}, {"at_least": 2, "one_to_one": True}, {"threshold": 2}]
)
def test_impossible_limits_are_refused(limits):
    with pytest.raises(InputError, match="--"):
        tuplet.align(TEXTS, FRUIT, **limits)


def test_limits_in_the_command_and_with_a_saved_model(run, tmp_path):
    write_table(tmp_path / "t.csv", [{"text": text} for text in TEXTS])
    write_table(tmp_path / "r.csv", FRUIT)

    def counts(*options):
        lines = run("align", "t.csv", "--records", "r.csv", *options).stdout.splitlines()
        return [len(json.loads(line)["aligned"]) for line in lines]

    assert counts("--at-most", 2, "--save", "m") == counts("-m", "m") == [2, 0, 1]
    assert counts("-m", "m", "--at-least", 1) == [2, 1, 1]
    assert counts("--one-to-one", "--threshold", 0.2) == [1, 0, 1]
