"""Features of lines, of records, and of the two together, for any schema."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Ints, spread, starts
from tuplet.records.corpus import Corpus
from tuplet.records.ngrams import indicators
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.spelling import row_products, trigrams
from tuplet.text.terms import terms

_RELATIONS = 7
_MAJORITY = 5  # holders. In a smaller set, agreeing with the majority only tells candidates from sampled records.
_NUMBER_WEIGHT = 100  # a match is one rare feature beside dozens of n-grams, and the penalty would drown it


def record_keys(facts: Facts) -> Iterator[tuple[str, ...]]:
    """What the n-grams are crossed with: the type, each category, and the words of free text."""
    yield (facts.type,)
    yield from facts.categories
    yield from ((field, word) for field, text in facts.texts for word in terms(text) if isinstance(word, str))


class PairFeatures:
    """For (line, record) pairs of a corpus: how numbers match, agreement with the majority, and spelling.

    The majority is that of the line's own scenario, for a sampled record too. Otherwise it could not be learnt.
    """

    def __init__(self, corpus: Corpus, numeric: Sequence[tuple[str, str]], categorical: Sequence[str]) -> None:
        self._corpus, self._n_numeric, self._n_categorical = corpus, len(numeric), len(categorical)
        layout, roles, fields, pairs = corpus.layout, Index(numeric), Index(categorical), Index()
        said = ~np.isnan(layout.numbers)
        self._said, self._said_starts = layout.numbers[said], np.append(0, said.cumsum())[layout.token_starts]
        self._numbers = _ragged(
            [(roles[f.type, k], v) for k, v in f.numbers if (f.type, k) in roles] for f in corpus.facts
        )
        self._categories = _ragged(
            [(fields[c[0]], pairs[c]) for c in f.categories if c[0] in fields] for f in corpus.facts
        )
        self._majorities = [
            n << 32 | pairs[pair]
            for n, most in enumerate(corpus.majorities)
            for pair in most
            if most[pair] >= _MAJORITY
        ]

        words = Index(corpus.words)
        spelt = [
            [[words[term] for value in values(facts) for term in corpus.value_terms(value)] for facts in corpus.facts]
            for values in (
                lambda facts: [facts.type],
                lambda facts: [v for _, v in facts.categories + facts.texts + facts.codes],
            )
        ]
        grams = trigrams(list(words))
        tokens = np.ones(len(layout.words)), layout.words, layout.token_starts
        self._line_grams = (sparse.csr_array(tokens, shape=(corpus.n_lines, len(words))) @ grams).sign()
        found = [(indicators(rows, range(len(words))) @ grams).sign() for rows in spelt]
        self._value_grams = [m.multiply(1 / np.maximum(m.sum(axis=1), 1)[:, None]).tocsr() for m in found]

    def __call__(self, lines: Ints, records: Ints) -> sparse.csr_array:
        pair, role, value = _entries(self._numbers, records)
        sizes = np.diff(self._said_starts)[lines[pair]]
        said = self._said[spread(self._said_starts[lines[pair]], sizes)]
        pair, role, value = (np.repeat(column, sizes) for column in (pair, role, value))
        near = (said == form for form in (value, np.ceil(value / 5) * 5, np.floor(value / 5) * 5))
        hits = [*near, *(np.rint(said - value) == step for step in (1, -1, 2, -2))]
        rows = [pair[hit] for hit in hits]
        columns = [role[hit] * _RELATIONS + relation for relation, hit in enumerate(hits)]

        pair, field, held = _entries(self._categories, records)
        agrees = np.isin(self._corpus.line_groups[lines[pair]] << 32 | held.astype(np.int64), self._majorities)
        where = (
            np.concatenate([*rows, pair[agrees]]),
            np.concatenate([*columns, self._n_numeric * _RELATIONS + field[agrees]]),
        )
        shape = len(lines), self._n_numeric * _RELATIONS + self._n_categorical
        flags = sparse.csr_array((np.ones(len(where[0]), np.float32), where), shape=shape).sign()
        flags.data[flags.indices < self._n_numeric * _RELATIONS] = _NUMBER_WEIGHT
        spelling = np.column_stack(
            [row_products(self._line_grams, lines, grams, records) for grams in self._value_grams]
        )
        return sparse.hstack([flags, sparse.csr_array(spelling)], format="csr")


def _ragged(rows: Iterable[list[tuple[int, float]]]) -> tuple[Any, Any, Any]:
    found = list(rows)
    kinds, values = np.array([entry for row in found for entry in row], dtype=float).reshape(-1, 2).T
    return starts([len(row) for row in found]), kinds.astype(np.int32), values


def _entries(ragged: tuple[Any, Any, Any], rows: Ints) -> tuple[Any, Any, Any]:
    """For every entry of these rows: which of `rows` it is in, its kind, and its value."""
    firsts, kinds, values = ragged
    sizes = np.diff(firsts)[rows]
    at = spread(firsts[rows], sizes)
    return np.repeat(np.arange(len(rows), dtype=np.int32), sizes), kinds[at], values[at]
