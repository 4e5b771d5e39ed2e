"""From a sentence alone to its most probable records: P(type | words) × P(values | type, words).

Each field's values are scored once for all types, so a name is learnt once. Each type then has a chain over
its own categorical fields, which starts from those scores and learns which values go together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, Matrix
from tuplet.core.potentials import Potentials
from tuplet.records.ngrams import LINE_START, gram_of, indicators, ngrams
from tuplet.records.parser.phrases import Phrases
from tuplet.records.schema import Schema
from tuplet.text.terms import Term

ABSENT = ""  # the label of a field that a record lacks

Line = Sequence[Term]
Field = str | None  # None stands for the type


class FieldScorer(NamedTuple):
    labels: list[str]
    weights: Floats  # (the commonest n-grams, labels)
    bias: Floats


class TypeChain(NamedTuple):
    fields: list[str]
    columns: list[Ints]  # by field: which of its labels this type has
    potentials: Potentials


class _Option(NamedTuple):
    log_probability: float
    type: str
    values: dict[str, str]


@dataclass
class Parser:
    ngrams: list[str]
    scorers: dict[Field, FieldScorer]
    chains: dict[str, TypeChain]  # by type
    copies: dict[tuple[str, str | int], str]  # (type, what precedes a number): the field that the number fills
    phrases: Phrases

    def parse(self, texts: Sequence[str], k: int, schema: Schema) -> list[list[dict[str, Any]]]:
        lines = list(map(schema.line_terms, texts))
        scores = self.scores(indicators(map(ngrams, lines), self.ngrams), self.scorers)
        wanted = np.array([bool(line) for line in lines])
        if not schema.first_edition:  # which always gave a record
            wanted &= self._is_about_a_record(lines, scores)
        parsed = []
        for line, options in zip(lines, self._best(scores, wanted, k), strict=True):
            records = []
            for log_probability, kind, values in options:
                record = ({schema.type_field: kind} if kind else {}) | values | self._numbers(kind, line)
                records.append({"probability": float(f"{np.exp(log_probability):.4g}"), "record": record})
            parsed.append(records)
        return parsed

    def scores(self, X: Matrix, fields: Iterable[Field]) -> dict[Field, Floats]:
        """From lines' n-grams, the log-probability of each value of these fields."""
        scores = {}
        for field in fields:
            _, weights, bias = self.scorers[field]
            logits = X[:, : len(weights)] @ weights + bias
            scores[field] = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return scores

    def _is_about_a_record(self, lines: Sequence[Line], scores: dict[Field, Floats]) -> Mask:
        """A line is, if its words go a third of the way to making some value certain, from what a blank line gives.

        Where they name no value, most of its words must be those of lines that had a record.
        """
        blank = self.scores(indicators([[LINE_START]], self.ngrams), self.scorers)
        names_a_value = np.zeros(len(lines), bool)
        for field, scorer in self.scorers.items():
            if field is not None:
                prior = np.exp(blank[field])
                gains = (np.exp(scores[field]) - prior) / (1 - prior + 1e-9)
                names_a_value |= (gains[:, np.array(scorer.labels) != ABSENT] > 1 / 3).any(axis=1)
        vocabulary = set(self.ngrams)
        familiar = np.array([_familiar_share(line, vocabulary) for line in lines])
        return names_a_value | (familiar > 0.75)

    def _best(self, scores: dict[Field, Floats], wanted: Mask, k: int) -> list[list[_Option]]:
        """No record is likelier than its type, so a type below the k-th best record so far can be passed over."""
        best: list[list[_Option]] = [[] for _ in wanted]
        floors = np.where(wanted, -np.inf, np.inf)
        for column in np.argsort(-scores[None].max(axis=0)):
            kind, type_scores = self.scorers[None].labels[column], scores[None][:, column]
            rows = np.flatnonzero(type_scores > floors)
            for row, choices in zip(rows, self._values(kind, scores, rows, k), strict=True):
                options = [_Option(type_scores[row] + log, kind, values) for log, values in choices]
                best[row] = sorted(best[row] + options, key=lambda option: -option.log_probability)[:k]
                if len(best[row]) == k:
                    floors[row] = best[row][-1].log_probability
        return best

    def _values(
        self, kind: str, scores: dict[Field, Floats], rows: Ints, k: int
    ) -> list[list[tuple[float, dict[str, str]]]]:
        """For each of these lines, the k best values of a type's fields, with their log-probabilities."""
        if kind not in self.chains or not len(rows):
            return [[(0.0, {})] for _ in rows]
        fields, columns, potentials = self.chains[kind]
        own_columns = list(zip(fields, columns, strict=True))
        chain = potentials.chain([scores[field][rows][:, own] for field, own in own_columns])
        labels = [[self.scorers[field].labels[column] for column in own] for field, own in own_columns]

        def named(path: list[int]) -> dict[str, str]:
            return {fields[t]: labels[t][n] for t, n in enumerate(path) if labels[t][n] != ABSENT}

        paths, logs = chain.top_k(k)
        logs = logs - chain.log_partition()[:, None]
        return [
            list(zip(line_logs, map(named, line_paths), strict=True))
            for line_paths, line_logs in zip(paths.tolist(), logs.tolist(), strict=True)
        ]

    def _numbers(self, kind: str, line: Line) -> dict[str, float]:
        numbers: dict[str, float] = {}
        for before, number in numbers_in(line):
            if field := self.copies.get((kind, before)):
                numbers.setdefault(field, int(number) if number.is_integer() else number)
        return numbers


def _familiar_share(line: Line, vocabulary: set[str]) -> float:
    words = [term for term in line if isinstance(term, str)]
    return sum(gram_of(word) in vocabulary for word in words) / max(len(words), 1)


def numbers_in(line: Line) -> list[tuple[str | int, float]]:
    """Each number, with the word before it, or 0 after another number."""
    pairs = pairwise([LINE_START, *line])
    return [(before if isinstance(before, str) else 0, term) for before, term in pairs if isinstance(term, float)]
