"""The ranker's features of a record, and of a line and a record together. They suit any schema."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, spread, starts
from tuplet.records.corpus import Corpus
from tuplet.records.ngrams import indicators
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.spelling import row_products, trigrams
from tuplet.text.terms import terms

_RELATIONS = 7  # see `_relations`
_NUMBER_WEIGHT = 100  # a match is one rare feature beside dozens of n-grams, and the penalty would drown it
_SMALLEST_MAJORITY = 5  # in a smaller set, agreeing with the majority only tells candidates from sampled records


def record_keys(facts: Facts) -> Iterator[tuple[str, ...]]:
    """What the n-grams are crossed with: the type, each (field, category), and each (field, word of free text)."""
    yield (facts.type,)
    yield from facts.categories
    for field, text in facts.texts:
        yield from ((field, term) for term in terms(text) if isinstance(term, str))


def text_values(facts: Facts) -> list[str]:
    """The values of a record that are not numbers."""
    return [value for _, value in (*facts.categories, *facts.texts, *facts.codes)]


class PairFeatures:
    """The features of (line, record) pairs of a corpus. The columns are, in order:

    - for each (type, field) of `numeric`, seven for how a number of the line relates to the record's;
    - for each field of `categorical`, whether the record has the value of the majority of the line's candidates. That
      holds for a sampled record too, or else the feature could not be learnt;
    - the share of the trigrams of the record's type that the line has, and the same for its values.
    """

    def __init__(self, corpus: Corpus, numeric: Sequence[tuple[str, str]], categorical: Sequence[str]) -> None:
        self._numbers = _NumberRelations(corpus, numeric)
        self._majority = _MajorityAgreement(corpus, categorical)
        self._spelling = _SharedTrigrams(corpus)

    def __call__(self, lines: Ints, records: Ints) -> sparse.csr_array:
        """A row for each pair (lines[i], records[i])."""
        families = self._numbers, self._majority, self._spelling
        return sparse.hstack([family(lines, records) for family in families], format="csr")


class _NumberRelations:
    def __init__(self, corpus: Corpus, numeric: Sequence[tuple[str, str]]) -> None:
        self._width = len(numeric) * _RELATIONS
        is_number = ~np.isnan(corpus.layout.numbers)
        self._line_numbers = corpus.layout.numbers[is_number]
        self._line_starts = starts(is_number)[corpus.layout.token_starts]

        fields = Index(numeric)
        rows = []
        for facts in corpus.facts:
            keyed = [((facts.type, field), number) for field, number in facts.numbers]
            rows.append([(fields[key], number) for key, number in keyed if key in fields])
        self._values = _FieldValues.of(rows)

    def __call__(self, lines: Ints, records: Ints) -> sparse.csr_array:
        pairs, fields, values = self._values.take(records)

        # Each value of the record meets each number of the line.
        n_numbers = np.diff(self._line_starts)[lines[pairs]]
        numbers = self._line_numbers[spread(self._line_starts[lines[pairs]], n_numbers)]
        pairs, fields, values = (np.repeat(column, n_numbers) for column in (pairs, fields, values))

        rows, columns = [], []
        for relation, holds in enumerate(_relations(numbers, values)):
            rows.append(pairs[holds])
            columns.append(fields[holds] * _RELATIONS + relation)
        return _NUMBER_WEIGHT * _flags(np.concatenate(rows), np.concatenate(columns), (len(lines), self._width))


def _relations(numbers: Floats, values: Floats) -> list[Mask]:
    """Whether each number is its value exactly, rounded up or down to a five, or off by +1, −1, +2 or −2."""
    differences = np.rint(numbers - values)
    return [
        numbers == values,
        numbers == np.ceil(values / 5) * 5,
        numbers == np.floor(values / 5) * 5,
        *(differences == step for step in (1, -1, 2, -2)),
    ]


class _MajorityAgreement:
    def __init__(self, corpus: Corpus, categorical: Sequence[str]) -> None:
        self._width = len(categorical)
        self._line_groups = corpus.line_groups
        fields, categories = Index(categorical), Index()
        rows = []
        for facts in corpus.facts:
            known = [(field, value) for field, value in facts.categories if field in fields]
            rows.append([(fields[field], categories[field, value]) for field, value in known])
        self._values = _FieldValues.of(rows)

        self._majorities = []  # group << 32 | category
        for group, majority in enumerate(corpus.majorities):
            for category, n_holders in majority.items():
                if n_holders >= _SMALLEST_MAJORITY:
                    self._majorities.append(group << 32 | categories[category])

    def __call__(self, lines: Ints, records: Ints) -> sparse.csr_array:
        pairs, fields, categories = self._values.take(records)
        agrees = np.isin(self._line_groups[lines[pairs]] << 32 | categories.astype(np.int64), self._majorities)
        return _flags(pairs[agrees], fields[agrees], (len(lines), self._width))


class _SharedTrigrams:
    def __init__(self, corpus: Corpus) -> None:
        words = Index(corpus.words)
        type_words, value_words = [], []
        for facts in corpus.facts:
            type_words.append([words[term] for term in corpus.value_terms(facts.type)])
        for facts in corpus.facts:
            value_words.append([words[term] for value in text_values(facts) for term in corpus.value_terms(value)])

        word_grams = trigrams(list(words))
        layout = corpus.layout
        tokens = np.ones(len(layout.words)), layout.words, layout.token_starts
        line_words = sparse.csr_array(tokens, shape=(corpus.n_lines, len(words)))
        self._line_grams = (line_words @ word_grams).sign()
        self._type_grams = _gram_shares(type_words, word_grams)
        self._value_grams = _gram_shares(value_words, word_grams)

    def __call__(self, lines: Ints, records: Ints) -> sparse.csr_array:
        of_type = row_products(self._line_grams, lines, self._type_grams, records)
        of_values = row_products(self._line_grams, lines, self._value_grams, records)
        return sparse.csr_array(np.column_stack([of_type, of_values]))


def _gram_shares(record_words: list[list[int]], word_grams: sparse.csr_array) -> sparse.csr_array:
    """(records, trigrams): 1/n for each of the n distinct trigrams of a record's words."""
    has_gram = (indicators(record_words, range(word_grams.shape[0])) @ word_grams).sign()
    return has_gram.multiply(1 / np.maximum(has_gram.sum(axis=1), 1)[:, None]).tocsr()


class _FieldValues(NamedTuple):
    """Some (field, value) of each record, both as numbers."""

    record_starts: Ints
    fields: Ints
    values: Floats

    @classmethod
    def of(cls, rows: Sequence[Sequence[tuple[int, float]]]) -> "_FieldValues":
        flat = [entry for row in rows for entry in row]
        fields, values = np.array(flat, dtype=float).reshape(-1, 2).T
        return cls(starts([len(row) for row in rows]), fields.astype(np.int32), values)

    def take(self, records: Ints) -> tuple[Ints, Ints, Floats]:
        """For every entry of these records: its record's place in `records`, its field, and its value."""
        sizes = np.diff(self.record_starts)[records]
        entries = spread(self.record_starts[records], sizes)
        return np.repeat(np.arange(len(records), dtype=np.int32), sizes), self.fields[entries], self.values[entries]


def _flags(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with a 1 at each of these places, which may repeat."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape).sign()
