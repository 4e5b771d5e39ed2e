"""Fit the parser to lines and the records that they were aligned with."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tuplet.core.arrays import Floats, Ints, Matrix
from tuplet.core.potentials import Potentials
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.progress import Progress
from tuplet.records.ngrams import commonest, gram_of, indicators, ngrams, shared_ngrams
from tuplet.records.parser.examples import Examples
from tuplet.records.parser.model import ABSENT, Field, FieldScorer, Parser, TypeChain, numbers_in
from tuplet.records.parser.phrases import telling_phrases
from tuplet.records.schema import Facts
from tuplet.text.terms import terms

_MOST_VALUES = 500  # of one field, and of types
_MOST_BORROWED = 30
_MOST_WEIGHTS = 1_500_000  # n-grams × values
_NEAR = 5  # a number this close to a value may be a mention of it

Targets = dict[Field, dict[int, str]]  # by field, the label of each example that could have it


def fit_parser(examples: Examples, progress: Progress) -> Parser:
    lines, records = examples.lines(), examples.facts()
    value_words = {gram_of(term) for facts in records for _, value in facts.categories for term in terms(value)}
    grams = shared_ngrams(lines, examples.texts(), _MOST_WEIGHTS // 10, public=value_words)
    phrases = telling_phrases(lines, examples.texts(), records, grams)
    parser = Parser(grams, scorers={}, chains={}, copies=_copies(lines, records, set(grams)), phrases=phrases)
    X = indicators((ngrams(terms(line)) for line in lines), grams)

    rows_by_type: dict[str, list[int]] = defaultdict(list)
    for row, facts in enumerate(records):
        rows_by_type[facts.type].append(row)
    targets, held = _targets(records, rows_by_type)
    for done, (field, labelled) in enumerate(targets.items()):
        progress.update("Learning to parse", done, len(targets))
        labels = commonest([labelled.values()], _MOST_VALUES)
        features = X[list(labelled)][:, : _MOST_WEIGHTS // len(labels)]
        fitted = _fit(features, list(labelled.values()), classes=[labels], c1=0.3)
        parser.scorers[field] = FieldScorer(labels, fitted.weights[0], fitted.biases[0])

    for kind, rows in rows_by_type.items():
        columns = {}
        for field, seen in held[kind].items():
            of_types = [other.get(field, set()) for other in held.values()]
            if len(own := _columns(parser.scorers[field].labels, seen, of_types)):
                columns[field] = own
        if columns:
            tuples = [[targets[field][row] for field in columns] for row in rows]
            parser.chains[kind] = _fit_chain(parser, X[rows], columns, tuples)
    progress.update("Learning to parse", len(targets), len(targets))
    return parser


def _targets(
    records: Sequence[Facts], rows_by_type: dict[str, list[int]]
) -> tuple[Targets, dict[str, dict[str, set[str]]]]:
    """The targets, and by type and field the labels that its records hold."""
    targets: Targets = {None: {row: facts.type for row, facts in enumerate(records)}}
    held: dict[str, dict[str, set[str]]] = {}
    for kind, rows in rows_by_type.items():
        values = {row: dict(records[row].categories) for row in rows}
        held[kind] = {}
        for field in sorted({field for categories in values.values() for field in categories}):
            labels = {row: categories.get(field, ABSENT) for row, categories in values.items()}
            targets.setdefault(field, {}).update(labels)
            held[kind][field] = set(labels.values())
    return targets, held


def _fit(X: Any, y: Any, **settings: Any) -> Potentials:
    with warnings.catch_warnings():  # a rough optimum will do
        warnings.simplefilter("ignore", ConvergenceWarning)
        return ChainCRF(tol=0.01, max_iter=80, **settings).fit(X, y).potentials_


def _columns(labels: list[str], seen: set[str], of_types: list[set[str]]) -> Ints:
    """A type's values in a field: its own, and the commonest of those of types that have most of its own."""
    related = set().union(*(other for other in of_types if 2 * len(other & seen) > len(seen))) - seen - {ABSENT}
    borrowed = set([label for label in labels if label in related][:_MOST_BORROWED])
    return np.flatnonzero([label in seen or label in borrowed for label in labels])


def _fit_chain(parser: Parser, X: Matrix, columns: dict[str, Ints], tuples: list[list[str]]) -> TypeChain:
    scores = parser.scores(X, columns)
    labels = [[parser.scorers[field].labels[column] for column in own] for field, own in columns.items()]
    # One more row, that says nothing and has every label once, keeps a borrowed value within reach.
    blank = {}
    for place, field_labels in enumerate(labels):
        for label in field_labels:
            blank[tuple(label if t == place else None for t in range(len(labels)))] = 1.0
    inputs = [_with_a_blank_row(scores[field][:, own]) for field, own in columns.items()]
    priors = [np.eye(len(field_labels)) for field_labels in labels]
    fitted = _fit(inputs, [*tuples, blank], classes=labels, prior=priors, c1=1e4, c2=1.0)

    # Whether neighbours may hold one value, as a player who passes to herself would, is one fact for all values.
    for t, table in enumerate(fitted.pairwise):
        first, second = Counter(row[t] for row in tuples), Counter(row[t + 1] for row in tuples)
        by_chance = sum(count * second[label] for label, count in first.items()) / len(tuples)
        equal = sum(row[t] == row[t + 1] for row in tuples)
        table += np.equal.outer(labels[t], labels[t + 1]) * np.log((equal + 0.01) / (by_chance + 0.01))
    return TypeChain(list(columns), list(columns.values()), fitted)


def _with_a_blank_row(scores: Floats) -> Floats:
    return np.vstack([scores, np.full_like(scores[0], scores.mean())])


def _copies(lines: Sequence[str], records: Sequence[Facts], words: Container[str]) -> dict[tuple[str, str | int], str]:
    """Where a number after one of `words` is more often than not the nearest to one field of the type."""
    seen: Counter[tuple[str, str | int]] = Counter()
    hits: Counter[tuple[str, str | int, str]] = Counter()
    for line, facts in zip(lines, records, strict=True):
        for before, number in numbers_in(terms(line)) if facts.numbers else []:
            if isinstance(before, str) and before not in words:
                continue
            seen[facts.type, before] += 1
            gaps = {field: abs(abs(number) - abs(value)) for field, value in facts.numbers}
            nearest = min(*gaps.values(), _NEAR)
            hits.update((facts.type, before, field) for field, gap in gaps.items() if gap == nearest)
    return {key[:2]: key[2] for key, count in reversed(hits.most_common()) if count > seen[key[:2]] / 2}
