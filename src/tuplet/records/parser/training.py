"""Fit the parser to lines and the records that they were aligned with. An example's number is its *row*."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tuplet.core.arrays import Floats, Ints, Matrix
from tuplet.core.potentials import Potentials
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.progress import Progress
from tuplet.records.ngrams import commonest, gram_of, indicators, ngrams, shared_ngrams
from tuplet.records.parser.examples import Examples
from tuplet.records.parser.model import ABSENT, TYPE, Cue, Field, FieldScorer, Parser, TypeChain, cued_numbers
from tuplet.records.parser.phrases import phrases_by_value
from tuplet.records.schema import Facts
from tuplet.text.terms import terms

_STAGE = "Learning to parse"
_MOST_LABELS = 500  # of one field, and of the type
_MOST_BORROWED = 30  # labels that a type may take from other types, in one field
_MOST_WEIGHTS = 1_500_000  # of one field: n-grams × labels
_MOST_NGRAMS = _MOST_WEIGHTS // 10
_NEAR = 5  # a number this close to a value may be a mention of it

Targets = dict[int, str]  # of one field: the label of each row whose type has that field
SeenLabels = dict[str, dict[str, set[str]]]  # by type and field: the labels of its records


def fit_parser(examples: Examples, progress: Progress) -> Parser:
    lines, scenarios, records = examples.lines(), examples.scenarios(), examples.records()
    vocabulary = shared_ngrams(lines, scenarios, _MOST_NGRAMS, public=_words_of_values(records))
    X = indicators((ngrams(terms(line)) for line in lines), vocabulary)
    parser = Parser(
        vocabulary,
        scorers={},
        chains={},
        copies=_copies(lines, records, set(vocabulary)),
        phrases=phrases_by_value(lines, scenarios, records, vocabulary),
    )

    rows_by_type: dict[str, list[int]] = defaultdict(list)
    for row, facts in enumerate(records):
        rows_by_type[facts.type].append(row)
    targets, seen = _targets(records, rows_by_type)

    for done, field in enumerate(targets):
        progress.update(_STAGE, done, len(targets))
        parser.scorers[field] = _fit_scorer(X, targets[field])

    for record_type, rows in rows_by_type.items():
        columns = _allowed_columns(parser, record_type, seen)
        if columns:
            tuples = [[targets[field][row] for field in columns] for row in rows]
            parser.chains[record_type] = _fit_chain(parser, X[rows], columns, tuples)
    progress.update(_STAGE, len(targets), len(targets))
    return parser


def _words_of_values(records: Iterable[Facts]) -> set[str]:
    """The model holds the values anyway, so their words are not private even where only one text has them."""
    values = {value for facts in records for _, value in facts.categories}
    return {gram_of(term) for value in values for term in terms(value)}


def _targets(records: Sequence[Facts], rows_by_type: dict[str, list[int]]) -> tuple[dict[Field, Targets], SeenLabels]:
    """The targets of the type and of each field. A row's label is ABSENT if only other records of its type have one."""
    targets: dict[Field, Targets] = {TYPE: {row: facts.type for row, facts in enumerate(records)}}
    seen: SeenLabels = {}
    for record_type, rows in rows_by_type.items():
        categories = {row: dict(records[row].categories) for row in rows}
        seen[record_type] = {}
        for field in sorted(set().union(*categories.values())):
            labels = {row: categories[row].get(field, ABSENT) for row in rows}
            targets.setdefault(field, {}).update(labels)
            seen[record_type][field] = set(labels.values())
    return targets, seen


def _fit_scorer(X: Matrix, targets: Targets) -> FieldScorer:
    """A softmax over a field's commonest labels, which is a chain of one field."""
    labels = commonest([targets.values()], _MOST_LABELS)
    features = X[list(targets)][:, : _MOST_WEIGHTS // len(labels)]
    potentials = _fit_roughly(features, list(targets.values()), classes=[labels], c1=0.3)
    return FieldScorer(labels, potentials.weights[0], potentials.biases[0])


def _fit_roughly(X: Matrix | list[Floats], y: Sequence[object], **settings: Any) -> Potentials:
    """The potentials of a `ChainCRF` with these settings. A rough optimum will do."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return ChainCRF(tol=0.01, max_iter=80, **settings).fit(X, y).potentials_


def _allowed_columns(parser: Parser, record_type: str, seen: SeenLabels) -> dict[str, Ints]:
    """For each field of a type, the numbers of the labels that it may have.

    Those are its own, and the commonest of any type that has most of its own: a player who was only seen to pass may
    also kick.
    """
    allowed: dict[str, Ints] = {}
    for field, own in seen[record_type].items():
        related: set[str] = set()
        for by_field in seen.values():
            others = by_field.get(field, set())
            if 2 * len(others & own) > len(own):
                related |= others - own - {ABSENT}
        labels = parser.scorers[field].labels
        borrowed = [label for label in labels if label in related][:_MOST_BORROWED]
        columns = np.flatnonzero([label in own or label in borrowed for label in labels])
        if len(columns):
            allowed[field] = columns
    return allowed


def _fit_chain(parser: Parser, X: Matrix, columns: dict[str, Ints], tuples: list[list[str]]) -> TypeChain:
    """One type's chain. A field's input is its scorer's output, and a strong penalty holds its weights at identity."""
    scores = parser.scores(X, columns)
    labels = [parser.labels(field, own) for field, own in columns.items()]
    identities = [np.eye(len(field_labels)) for field_labels in labels]

    # One more row, which has no words and every label once, keeps a borrowed label within reach.
    inputs = [_with_a_blank_row(scores[field][:, own]) for field, own in columns.items()]
    y = [*tuples, _every_label_once(labels)]
    potentials = _fit_roughly(inputs, y, classes=labels, prior=identities, c1=1e4, c2=1.0)

    # Whether neighbouring fields may be equal, as in a player who passes to herself, is one fact for all labels.
    for t, table in enumerate(potentials.pairwise):
        table += np.equal.outer(labels[t], labels[t + 1]) * _log_lift_of_equality(tuples, t)
    return TypeChain(list(columns), list(columns.values()), potentials)


def _with_a_blank_row(scores: Floats) -> Floats:
    return np.vstack([scores, np.full_like(scores[0], scores.mean())])


def _every_label_once(labels: list[list[str]]) -> dict[tuple[str | None, ...], float]:
    """Weighted tuples for one row: one for each label of each field, with the other fields unknown."""
    weights = {}
    for t, field_labels in enumerate(labels):
        for label in field_labels:
            only_this: list[str | None] = [None] * len(labels)
            only_this[t] = label
            weights[tuple(only_this)] = 1.0
    return weights


def _log_lift_of_equality(tuples: list[list[str]], t: int) -> float:
    """The log of how much more often fields t and t + 1 are equal than they would be by chance."""
    first_counts = Counter(row[t] for row in tuples)
    second_counts = Counter(row[t + 1] for row in tuples)
    by_chance = sum(count * second_counts[label] for label, count in first_counts.items()) / len(tuples)
    observed = sum(row[t] == row[t + 1] for row in tuples)
    return np.log((observed + 0.01) / (by_chance + 0.01))


def _copies(lines: Sequence[str], records: Sequence[Facts], vocabulary: Container[str]) -> dict[tuple[str, Cue], str]:
    """For a type and a cue, the field whose value is nearest to the number, if one is more than half of the time."""
    cue_counts: Counter[tuple[str, Cue]] = Counter()
    hits: Counter[tuple[str, Cue, str]] = Counter()
    for line, facts in zip(lines, records, strict=True):
        if not facts.numbers:
            continue
        for cue, number in cued_numbers(terms(line)):
            if isinstance(cue, str) and cue not in vocabulary:
                continue
            cue_counts[facts.type, cue] += 1
            gaps = {field: abs(abs(number) - abs(value)) for field, value in facts.numbers}
            smallest = min(*gaps.values(), _NEAR)
            hits.update((facts.type, cue, field) for field, gap in gaps.items() if gap == smallest)

    copies = {}
    for (record_type, cue, field), count in reversed(hits.most_common()):  # the field with most hits is written last
        if count > cue_counts[record_type, cue] / 2:
            copies[record_type, cue] = field
    return copies
