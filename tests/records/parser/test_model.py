"""The parser's branch and bound against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from tuplet.core.potentials import Potentials
from tuplet.records.parser.model import TYPE, FieldScorer, Parser, TypeChain
from tuplet.records.schema import Schema

WORDS = ["ann", "bo", "passes", "kicks"]
TYPES = ["pass", "shot", "whistle"]
PLAYERS = ["Ann", "Bo", "Cy"]
FIELDS = {"pass": ["from", "to"], "shot": ["from"], "whistle": []}


@pytest.fixture
def parser():
    random = np.random.default_rng(0)
    scorers = {}
    for field, labels in [(TYPE, TYPES), ("from", PLAYERS), ("to", PLAYERS)]:
        scorers[field] = FieldScorer(labels, random.normal(size=(len(WORDS), 3)), random.normal(size=3))
    chains = {}
    for record_type in ("pass", "shot"):
        n = len(FIELDS[record_type])
        potentials = Potentials([np.eye(3)] * n, [np.zeros(3)] * n, list(random.normal(size=(n - 1, 3, 3))))
        chains[record_type] = TypeChain(FIELDS[record_type], [np.arange(3)] * n, potentials)
    return Parser(WORDS, scorers, chains, copies={("shot", "kicks"): "metres"}, phrases={})


def every_record(parser, line):
    """Each (probability, record), likeliest first."""
    x = np.array([word in line.split() for word in WORDS])
    scores = {field: log_softmax(x @ scorer.weights + scorer.bias) for field, scorer in parser.scorers.items()}
    records = []
    for record_type, type_score in zip(TYPES, scores[TYPE], strict=True):
        fields = FIELDS[record_type]
        paths = list(product(range(3), repeat=len(fields)))
        path_scores = [sum(scores[field][n] for field, n in zip(fields, path, strict=True)) for path in paths]
        if len(fields) == 2:
            path_scores += parser.chains[record_type].potentials.pairwise[0].ravel()
        for path, probability in zip(paths, softmax(path_scores), strict=True):
            values = {field: PLAYERS[n] for field, n in zip(fields, path, strict=True)}
            records.append((np.exp(type_score) * probability, {"type": record_type} | values))
    return sorted(records, key=lambda pair: -pair[0])


@pytest.mark.parametrize("k", [1, 3, 20])
def test_the_k_best_records(parser, k):
    lines = ["ann passes bo", "bo kicks", "passes"]
    for line, parses in zip(lines, parser.parse(lines, k, Schema({})), strict=True):
        probabilities, records = zip(*every_record(parser, line)[:k], strict=True)
        assert [parse["record"] for parse in parses] == list(records)
        assert [parse["probability"] for parse in parses] == pytest.approx(probabilities, rel=1e-3)


def test_a_number_is_copied_by_its_cue_into_its_own_type(parser):
    (parses,) = parser.parse(["ann 7 kicks 30"], 20, Schema({}))
    copied = {(parse["record"]["type"], parse["record"].get("metres")) for parse in parses}
    assert copied == {("pass", None), ("shot", 30), ("whistle", None)}
