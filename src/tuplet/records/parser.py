"""From a sentence alone to its most probable records: P(type | words) × P(values | type, words).

Each field's values are scored once for all types, so a name is learnt once. Each type then has a chain over
its own categorical fields, which starts from those scores and learns which values go together.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tuplet.core.arrays import Floats, Matrix
from tuplet.core.potentials import Potentials
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.progress import Progress
from tuplet.records.features import commonest, indicators, ngrams, shared_ngrams
from tuplet.records.schema import Facts
from tuplet.text.terms import terms

_MOST_VALUES = 500  # of one field, and of types
_MOST_BORROWED = 30
_MOST_WEIGHTS = 1_500_000  # n-grams × values
_MOST_EXAMPLES = 30_000
_NEAR = 5  # a number this close to a value may be a mention of it
_ABSENT = ""


@dataclass
class Parser:
    """Potentials are held as plain dicts of arrays, which a model file can take."""

    ngrams: list[str]
    scorers: dict[Any, tuple[list[str], Floats, Floats]]  # by field, None for the type: labels, weights, bias
    chains: dict[str, tuple[list[str], list[Any], dict[str, Any]]]  # by type: fields, their labels' columns, potentials
    copies: dict[tuple[str, Any], str]  # (type, the word before a number): the field that the number fills

    def parse(self, lines: Sequence[str], k: int, type_field: str) -> list[list[dict[str, Any]]]:
        scores = self.scores(indicators(map(ngrams, lines), self.ngrams), self.scorers)
        found: list[list[tuple[float, str, dict[str, str]]]] = [[] for _ in lines]
        spoken = np.array([any(gram != "^" for gram in ngrams(line)) for line in lines])
        # No record is likelier than its type, so a type below the k-th best record so far can be passed over.
        floors = np.where(spoken, -np.inf, np.inf)
        for column in np.argsort(-scores[None].max(axis=0)):
            kind, rows = self.scorers[None][0][column], np.flatnonzero(scores[None][:, column] > floors)
            for row, options in zip(rows, self._values(kind, scores, rows, k), strict=True):
                found[row] += [(scores[None][row, column] + log, kind, values) for log, values in options]
                found[row] = sorted(found[row], key=lambda option: -option[0])[:k]
                floors[row] = found[row][-1][0] if len(found[row]) == k else -np.inf
        return [
            [
                {
                    "probability": float(f"{np.exp(log):.4g}"),
                    "record": ({type_field: kind} if kind else {}) | values | self._numbers(kind, line),
                }
                for log, kind, values in options
            ]
            for line, options in zip(lines, found, strict=True)
        ]

    def scores(self, X: Matrix, fields: Iterable[Any]) -> dict[Any, Floats]:
        """From lines' n-grams, the log-probability of each value of these fields."""
        found = {}
        for field in fields:
            _, weights, bias = self.scorers[field]
            logits = X[:, : len(weights)] @ weights + bias
            found[field] = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return found

    def phrases(self) -> dict[Any, dict[str, list[str]]]:
        """By field and value, its weightiest n-grams, each grown to the longest that keeps half its weight."""
        found: dict[Any, dict[str, list[str]]] = {}
        for field, (labels, weights, _) in self.scorers.items():
            for label, column in zip(labels, weights.T, strict=True):
                rows = [row for row in np.argsort(-column)[:60] if column[row] > 0 and self.ngrams[row][0] != "^"]
                top, kept = {f" {self.ngrams[row]} ": column[row] for row in rows}, list[str]()
                for gram, weight in top.items():
                    phrase = max(
                        (longer for longer in top if gram in longer and top[longer] > weight / 2),
                        key=lambda p: p.count(" "),
                    )
                    if weight > column[rows[0]] / 4 and not any(gram in other or other in phrase for other in kept):
                        kept.append(phrase)
                if label and kept:
                    found.setdefault(field, {})[label] = [phrase.strip() for phrase in kept[:6]]
        return found

    def _values(
        self, kind: str, scores: dict[Any, Floats], rows: Any, k: int
    ) -> list[list[tuple[float, dict[str, str]]]]:
        if kind not in self.chains or not len(rows):
            return [[(0.0, {})] for _ in rows]
        fields, columns, potentials = self.chains[kind]
        chain = Potentials(**potentials).chain(
            [scores[field][rows][:, at] for field, at in zip(fields, columns, strict=True)]
        )
        paths, logs = chain.top_k(k)
        labels = [[self.scorers[field][0][column] for column in at] for field, at in zip(fields, columns, strict=True)]
        return [
            [
                (log, {fields[t]: labels[t][n] for t, n in enumerate(path) if labels[t][n]})
                for path, log in zip(*row, strict=True)
            ]
            for row in zip(paths.tolist(), (logs - chain.log_partition()[:, None]).tolist(), strict=True)
        ]

    def _numbers(self, kind: str, line: str) -> dict[str, float]:
        said = [(self.copies.get((kind, before)), number) for before, number in _numbers_in(line)]
        return {field: int(number) if number.is_integer() else number for field, number in reversed(said) if field}


def _numbers_in(line: str) -> list[tuple[Any, float]]:
    return [(a if isinstance(a, str) else 0, b) for a, b in pairwise(["^", *terms(line)]) if isinstance(b, float)]


def _fit(X: Any, y: Any, **settings: Any) -> Potentials:
    with warnings.catch_warnings():  # a rough optimum will do
        warnings.simplefilter("ignore", ConvergenceWarning)
        return ChainCRF(tol=0.01, max_iter=80, **settings).fit(X, y).potentials_


def fit_parser(examples: Sequence[tuple[str, Facts]], texts: Iterable[Sequence[str]], progress: Progress) -> Parser:
    """Learn from lines and the records that they were aligned with. `texts` holds the same lines, by text."""
    examples = examples[:: 1 + len(examples) // _MOST_EXAMPLES]
    lines, values = [line for line, _ in examples], [dict(facts.categories) for _, facts in examples]
    by_type: dict[str, list[int]] = defaultdict(list)
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    for row, (_, facts) in enumerate(examples):
        by_type[facts.type].append(row)
        fields[facts.type] |= values[row]
    grams = shared_ngrams(texts, _MOST_WEIGHTS // 10)
    markers = {0, *grams}
    copies = {key: field for key, field in _copies(examples).items() if key[1] in markers}
    parser = Parser(grams, {}, {}, copies)
    X = indicators(map(ngrams, lines), parser.ngrams)
    targets: dict[Any, dict[int, str]] = {None: {row: facts.type for row, (_, facts) in enumerate(examples)}}
    for kind, rows in by_type.items():
        for field in fields[kind]:
            targets.setdefault(field, {}).update({row: values[row].get(field, _ABSENT) for row in rows})
    for done, (field, labelled) in enumerate(targets.items()):
        progress.update("Learning to parse", done, len(targets))
        labels = commonest([labelled.values()], _MOST_VALUES)
        fitted = _fit(
            X[list(labelled)][:, : _MOST_WEIGHTS // len(labels)], list(labelled.values()), classes=[labels], c1=0.3
        )
        parser.scorers[field] = labels, fitted.weights[0], fitted.biases[0]

    held = {
        kind: {field: {targets[field][row] for row in rows} for field in fields[kind]} for kind, rows in by_type.items()
    }
    for kind, rows in by_type.items():
        columns = {
            field: _columns(parser.scorers[field][0], seen, [other.get(field, set()) for other in held.values()])
            for field, seen in held[kind].items()
        }
        if names := [field for field in columns if len(columns[field])]:
            scores = parser.scores(X[rows], names)
            labels = [[parser.scorers[field][0][column] for column in columns[field]] for field in names]
            tuples = [[targets[field][row] for field in names] for row in rows]
            chain = _fit_chain([scores[field][:, columns[field]] for field in names], tuples, labels)
            parser.chains[kind] = names, [columns[field] for field in names], vars(chain)
    progress.update("Learning to parse", len(targets), len(targets))
    return parser


def _columns(labels: list[str], seen: set[str], of_types: list[set[str]]) -> Any:
    """A type's values in a field: its own, and the commonest of those of types that have most of its own."""
    related = set().union(*(other for other in of_types if 2 * len(other & seen) > len(seen))) - seen - {_ABSENT}
    borrowed = set([label for label in labels if label in related][:_MOST_BORROWED])
    return np.flatnonzero([label in seen or label in borrowed for label in labels])


def _fit_chain(scores: list[Floats], tuples: list[list[str]], labels: list[list[str]]) -> Potentials:
    # One more row, that says nothing and has every label once, keeps a borrowed value within reach.
    blank = {
        tuple(label if t == field else None for t in range(len(labels))): 1.0
        for field, found in enumerate(labels)
        for label in found
    }
    X = [np.vstack([part, np.full_like(part[0], part.mean())]) for part in scores]
    fitted = _fit(X, [*tuples, blank], classes=labels, prior=[np.eye(len(found)) for found in labels], c1=1e4, c2=1.0)
    # Whether neighbours may hold one value, as a player who passes to herself would, is one fact for all values.
    for t, table in enumerate(fitted.pairwise):
        first, second = (Counter(row[at] for row in tuples) for at in (t, t + 1))
        by_chance = sum(count * second[label] for label, count in first.items()) / len(tuples)
        equal = sum(row[t] == row[t + 1] for row in tuples)
        table += np.equal.outer(labels[t], labels[t + 1]) * np.log((equal + 0.01) / (by_chance + 0.01))
    return fitted


def _copies(examples: Sequence[tuple[str, Facts]]) -> dict[tuple[str, Any], str]:
    """Where a number after some word is more often than not the nearest to one field of the type."""
    seen: Counter[tuple[str, Any]] = Counter()
    hits: Counter[tuple[str, Any, str]] = Counter()
    for line, facts in examples:
        for before, said in _numbers_in(line) if facts.numbers else []:
            seen[facts.type, before] += 1
            gap = min(abs(said - value) for _, value in facts.numbers)
            hits.update(
                (facts.type, before, field) for field, value in facts.numbers if abs(said - value) == gap <= _NEAR
            )
    return {key[:2]: key[2] for key, count in reversed(hits.most_common()) if count > seen[key[:2]] / 2}
