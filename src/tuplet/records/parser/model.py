"""The parser, and its search for a line's k most probable records. The package's docstring states the model."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, Matrix
from tuplet.core.potentials import Potentials
from tuplet.records.ngrams import LINE_START, gram_of, indicators, ngrams
from tuplet.records.parser.phrases import Phrases
from tuplet.records.parses import Parse
from tuplet.records.schema import Schema
from tuplet.text.terms import Term

ABSENT = ""  # the label of a field that a record lacks
TYPE = None  # stands for the type, among the names of fields
AFTER_NUMBER = 0  # the cue of a number that follows another

_NAMED = 1 / 3  # a line names a value if it takes that value's probability this much of the way to 1
_FAMILIAR = 0.75  # the share of known words above which a line that names no value still has a record

Line = Sequence[Term]
Field = str | None
Cue = str | int  # the word before a number, or AFTER_NUMBER
FieldScores = dict[Field, Floats]  # (lines, labels): log P(label | line)


class FieldScorer(NamedTuple):
    labels: list[str]
    weights: Floats  # (the commonest n-grams, labels)
    bias: Floats


class TypeChain(NamedTuple):
    fields: list[str]
    columns: list[Ints]  # by field: which of its scorer's labels this type may have
    potentials: Potentials


class _Reading(NamedTuple):
    log_probability: float
    type: str
    values: dict[str, str]


@dataclass(repr=False)
class Parser:
    ngrams: list[str]  # the commonest first
    scorers: dict[Field, FieldScorer]
    chains: dict[str, TypeChain]  # by type, for those with categorical fields
    copies: dict[tuple[str, Cue], str]  # by type and cue: the field that the number fills
    phrases: Phrases

    def __repr__(self) -> str:
        n_types = len(self.scorers[TYPE].labels)
        return f"<Parser of {n_types:,} types and {len(self.scorers) - 1:,} fields>"

    def parse(self, texts: Sequence[str], k: int, schema: Schema) -> list[list[Parse]]:
        """For each text, up to k of {"probability": …, "record": {…}}, best first. One about nothing gets none."""
        lines = [schema.line_terms(text) for text in texts]
        scores = self.scores(indicators(map(ngrams, lines), self.ngrams), self.scorers)
        has_record = np.array([bool(line) for line in lines])
        if not schema.first_edition:  # 0.1.0 gave a record to every line with a word
            has_record &= self._names_a_value(scores) | self._is_familiar(lines)

        results = []
        for line, parses in zip(lines, self._best_parses(scores, has_record, k), strict=True):
            results.append([self._result(parse, line, schema.type_field) for parse in parses])
        return results

    def scores(self, X: Matrix, fields: Iterable[Field]) -> FieldScores:
        """The log-probability of each label of these fields, from `X`, which is (lines, n-grams)."""
        scores = {}
        for field in fields:
            _, weights, bias = self.scorers[field]
            logits = X[:, : len(weights)] @ weights + bias
            scores[field] = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return scores

    def labels(self, field: str, columns: Ints) -> list[str]:
        """Some of a field's labels, by their numbers."""
        return [self.scorers[field].labels[column] for column in columns]

    def _names_a_value(self, scores: FieldScores) -> Mask:
        """By line: whether its words make some value much likelier than a blank line does."""
        fields = [field for field in self.scorers if field is not TYPE]
        blank_scores = self.scores(indicators([[LINE_START]], self.ngrams), fields)
        names_a_value = np.zeros(len(scores[TYPE]), bool)
        for field in fields:
            prior = np.exp(blank_scores[field])
            gains = (np.exp(scores[field]) - prior) / (1 - prior + 1e-9)
            is_value = np.array(self.scorers[field].labels) != ABSENT
            names_a_value |= (gains[:, is_value] > _NAMED).any(axis=1)
        return names_a_value

    def _is_familiar(self, lines: Sequence[Line]) -> Mask:
        """By line: whether most of its words are those of training lines that had a record."""
        vocabulary = set(self.ngrams)
        return np.array([_known_share(line, vocabulary) > _FAMILIAR for line in lines])

    def _best_parses(self, scores: FieldScores, wanted: Mask, k: int) -> list[list[_Reading]]:
        """The k best parses of each wanted line, by branch and bound.

        No record is likelier than its type, so a line skips any type that is below its k-th best parse so far.
        """
        best: list[list[_Reading]] = [[] for _ in wanted]
        bounds = np.where(wanted, -np.inf, np.inf)
        for column in np.argsort(-scores[TYPE].max(axis=0)):
            lines = np.flatnonzero(scores[TYPE][:, column] > bounds)
            if not len(lines):
                continue
            for line, parses in zip(lines, self._parses_of_type(column, scores, lines, k), strict=True):
                best[line] = sorted(best[line] + parses, key=lambda parse: -parse.log_probability)[:k]
                if len(best[line]) == k:
                    bounds[line] = best[line][-1].log_probability
        return best

    def _parses_of_type(self, column: int, scores: FieldScores, lines: Ints, k: int) -> list[list[_Reading]]:
        """For each of these lines, its k best parses with the type of this column."""
        record_type = self.scorers[TYPE].labels[column]
        type_scores = scores[TYPE][lines, column]
        if record_type not in self.chains:
            return [[_Reading(type_score, record_type, {})] for type_score in type_scores]

        fields, columns, potentials = self.chains[record_type]
        inputs, labels = [], []
        for field, own_columns in zip(fields, columns, strict=True):
            inputs.append(scores[field][lines][:, own_columns])
            labels.append(self.labels(field, own_columns))
        chain = potentials.chain(inputs)
        paths, path_scores = chain.top_k(k)
        log_probabilities = path_scores - chain.log_partition()[:, None]

        parses = []
        for type_score, its_paths, its_logs in zip(
            type_scores, paths.tolist(), log_probabilities.tolist(), strict=True
        ):
            its_parses = []
            for path, log_probability in zip(its_paths, its_logs, strict=True):
                its_parses.append(_Reading(type_score + log_probability, record_type, _values(fields, labels, path)))
            parses.append(its_parses)
        return parses

    def _result(self, parse: _Reading, line: Line, type_field: str) -> Parse:
        record: dict[str, str | float] = {}
        if parse.type:
            record[type_field] = parse.type
        record |= parse.values
        record |= self._copied_numbers(parse.type, line)
        return {"probability": float(f"{np.exp(parse.log_probability):.4g}"), "record": record}

    def _copied_numbers(self, record_type: str, line: Line) -> dict[str, float]:
        """The numeric fields that the line fills. Each takes the first number with one of its cues."""
        numbers: dict[str, float] = {}
        for cue, number in cued_numbers(line):
            field = self.copies.get((record_type, cue))
            if field and field not in numbers:
                numbers[field] = int(number) if number.is_integer() else number
        return numbers


def cued_numbers(line: Line) -> list[tuple[Cue, float]]:
    """Each number of a line, after its cue."""
    numbers: list[tuple[Cue, float]] = []
    for previous, term in pairwise([LINE_START, *line]):
        if isinstance(term, float):
            numbers.append((previous if isinstance(previous, str) else AFTER_NUMBER, term))
    return numbers


def _values(fields: list[str], labels: list[list[str]], path: list[int]) -> dict[str, str]:
    """The fields that a path through a chain fills, with their values."""
    values = {}
    for field, its_labels, number in zip(fields, labels, path, strict=True):
        if its_labels[number] != ABSENT:
            values[field] = its_labels[number]
    return values


def _known_share(line: Line, vocabulary: Container[str]) -> float:
    words = [term for term in line if isinstance(term, str)]
    return sum(gram_of(word) in vocabulary for word in words) / max(len(words), 1)
