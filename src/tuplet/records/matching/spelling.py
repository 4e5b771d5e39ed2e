"""Lines and records as sparse matrices of what they spell.

A record is taken apart into *pieces*: its type, each value, and a few derived ones. A line or a piece is a bag of
terms, and a term is a bag of *grams*: a word's runs of four characters, a number's magnitude, a code's parts.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, spread, starts
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.terms import Term, terms

_RUNS = re.compile(r"\d+|[^\W\d]+")
_YES, _NO = ("true", "yes"), ("false", "no")


class Channel(IntEnum):
    """What a piece is."""

    VALUE = 0
    TYPE = 1
    NAME = 2  # the name of a field
    ROUNDED = 3  # a number, as a text might round it


class Frequencies(NamedTuple):
    """In how many lines each of some words occurs."""

    words: list[Term]
    counts: Ints
    lines: int


class Spelling:
    """The terms of some lines and some records, in one vocabulary.

    line_terms: (lines, terms) counts, whose rows keep the order of the text. piece_terms: (pieces, terms), the same.
    Record r has the pieces piece_starts[r] to piece_starts[r + 1], each with a channel and a field.
    """

    def __init__(self, lines: Sequence[str], records: Sequence[Facts]) -> None:
        self.vocabulary = Index()
        distinct_pieces, fields = Index(), Index()
        piece_numbers, piece_fields, sizes = array("i"), array("i"), []
        for facts in records:
            before = len(piece_numbers)
            for channel, field, value in _pieces(facts):
                piece_numbers.append(distinct_pieces[value])
                piece_fields.append(fields[channel, field])
            sizes.append(len(piece_numbers) - before)
        self.piece_starts = starts(sizes)
        self.pieces = np.array(piece_numbers)  # each one's row of `piece_terms`
        self.piece_fields = np.array(piece_fields)
        self.channels = np.array([channel for channel, _ in fields], dtype=np.int8)[self.piece_fields]

        spelt_lines = self._numbered(list(map(terms, lines)))
        spelt_pieces = self._numbered([terms(value) if isinstance(value, str) else value for value in distinct_pieces])
        self.line_terms, self.piece_terms = self._matrix(*spelt_lines), self._matrix(*spelt_pieces)

    @cached_property
    def grams(self) -> tuple[sparse.csr_array, Mask]:
        return term_grams(list(self.vocabulary))

    @cached_property
    def record_terms(self) -> sparse.csr_array:
        """(records, terms): how often a record's type and values have each term."""
        spoken = (self.channels <= Channel.TYPE).astype(np.float32)
        shape = len(self.piece_starts) - 1, self.piece_terms.shape[0]
        return sparse.csr_array((spoken, self.pieces, self.piece_starts), shape=shape) @ self.piece_terms

    def _numbered(self, rows: list[tuple[Term, ...]]) -> tuple[Ints, Ints]:
        tokens = array("i")
        for row in rows:
            tokens.extend(map(self.vocabulary.__getitem__, row))
        return np.array(tokens), starts([len(row) for row in rows])

    def _matrix(self, tokens: Ints, row_starts: Ints) -> sparse.csr_array:
        shape = len(row_starts) - 1, len(self.vocabulary)
        return sparse.csr_array((np.ones(len(tokens), np.float32), tokens, row_starts), shape=shape)


def _pieces(facts: Facts) -> Iterator[tuple[Channel, str, str | tuple[float, ...]]]:
    if facts.type:
        yield Channel.TYPE, "", facts.type
    for field, value in (*facts.categories, *facts.texts, *facts.codes):
        flag = value.lower()
        if flag in _YES:  # which a text says by the name of its field, or of its type
            yield Channel.VALUE, field, facts.type if field == "value" else field
        elif flag in _NO:
            yield Channel.VALUE, field, f"not {facts.type if field == 'value' else field}"
        else:
            yield Channel.VALUE, field, value
    for field, number in facts.numbers:
        yield Channel.VALUE, field, (number,)
        yield Channel.NAME, field, field
        if rounded := _roundings(abs(number)):
            yield Channel.ROUNDED, field, rounded


@lru_cache(maxsize=100_000)
def _roundings(number: float) -> tuple[float, ...]:
    """To a whole number, to one decimal, and to two and three significant digits."""
    forms = {float(round(number)), round(number, 1), float(f"{number:.2g}"), float(f"{number:.3g}")}
    return tuple(sorted(forms - {number, 0.0}))


def term_grams(vocabulary: Sequence[Term]) -> tuple[sparse.csr_array, Mask]:
    """(terms, grams), and which grams are numbers. A term's grams weigh the root of its length in all.

    The columns are in an order that does not depend on the vocabulary's.
    """
    word_rows, words, whole_rows, wholes, whole_weights = [], [], [], [], []
    for row, term in enumerate(vocabulary):
        if isinstance(term, str) and term.isalpha():
            word_rows.append(row)
            words.append(term)
            continue
        exact, spelt = _exact_parts(term)
        for part, weight in exact:
            whole_rows.append(row)
            wholes.append(part)
            whole_weights.append(weight)
        word_rows += [row] * len(spelt)
        words += spelt

    distinct = set(wholes)
    numbers = sorted(part for part in distinct if isinstance(part, float))
    names: list[Term] = [*numbers, *sorted(part for part in distinct if isinstance(part, str))]
    whole_columns = np.array(list(map(Index(names).__getitem__, wholes)), dtype=np.int64)
    owners, run_columns, n_runs = _runs_of_four(words)
    run_rows = np.array(word_rows, dtype=np.int64)[owners]
    run_weights = np.bincount(run_rows, minlength=len(vocabulary))[run_rows] ** -0.5
    rows = np.concatenate([np.array(whole_rows, dtype=np.int64), run_rows])
    columns = np.concatenate([whole_columns, len(names) + run_columns])
    weights = np.concatenate([whole_weights, run_weights]).astype(np.float32)
    is_number = np.zeros(len(names) + n_runs, bool)
    is_number[: len(names)] = [isinstance(name, float) or name[0].isdigit() for name in names]
    return sparse.csr_array((weights, (rows, columns)), shape=(len(vocabulary), len(is_number))), is_number


def _exact_parts(term: Term) -> tuple[list[tuple[Term, float]], list[str]]:
    """For a term that is no plain word: what must match as a whole, with weights, and what may match in part.

    A number matches by its magnitude, so that "48.50" finds −48.5, and better with its sign too.
    """
    if isinstance(term, float):
        weight = len(f"{abs(term):.15g}") ** 0.5
        sign = [(term, 0.2 * weight)] if term < 0 else []
        return [(abs(term), weight), *sign], []
    runs = _RUNS.findall(term)
    whole: list[tuple[Term, float]] = [(term, len(term) ** 0.5)]
    if ":" in term:  # "6:40" may be in the evening
        hour, rest = term.split(":", 1)
        return [*whole, (f"{int(hour) % 12}h{rest}", 2.0)], []
    if len(runs) < 2:
        return whole, []
    numbers: list[tuple[Term, float]] = [(float(run[:15]), 0.5) for run in runs if run.isdecimal()]
    return whole + numbers, [term]


def _runs_of_four(words: Sequence[str]) -> tuple[Ints, Ints, int]:
    """For each run of four characters in " word ": its word, and its number. Also how many runs differ."""
    padded = [f" {word} ".ljust(4) for word in words]
    lengths = np.array([len(word) for word in padded], dtype=np.int64)
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32) & 0xFFFF
    firsts = spread(starts(lengths)[:-1], lengths - 3)
    packed = np.zeros(len(firsts), np.uint64)
    for offset in range(4):
        packed |= characters[firsts + offset].astype(np.uint64) << np.uint64(16 * offset)
    distinct, numbers = np.unique(packed, return_inverse=True)
    return np.repeat(np.arange(len(words)), lengths - 3), numbers, len(distinct)


def line_frequencies(spelling: Spelling) -> Frequencies:
    counts = holders(spelling.line_terms)
    words = [word for word, count in zip(spelling.vocabulary, counts, strict=True) if count]
    return Frequencies(words, counts[counts > 0], spelling.line_terms.shape[0])


def holders(matrix: sparse.csr_array) -> Ints:
    """By column, how many rows have it. The matrix may repeat a column within a row, and is left as it is."""
    merged = matrix.copy()
    merged.sum_duplicates()
    return np.bincount(merged.indices, minlength=matrix.shape[1])


def entry_rows(matrix: sparse.csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def unit_rows(matrix: sparse.csr_array, power: float = 1.0) -> sparse.csr_array:
    """Each row over its length, raised to `power`."""
    lengths: Floats = np.sqrt((matrix * matrix).sum(axis=1)).clip(1e-9)
    return sparse.diags_array(lengths**-power, dtype=np.float32).tocsr() @ matrix
