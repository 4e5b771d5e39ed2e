"""Lines and the pieces of records as sparse matrices of their terms, and terms as a sparse matrix of their grams."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Ints, Mask, spread, starts
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.terms import Term, terms

_DIGITS_OR_LETTERS = re.compile(r"\d+|[^\W\d]+")
_YES, _NO = ("true", "yes"), ("false", "no")


class Channel(IntEnum):
    """What a piece is."""

    VALUE = 0
    TYPE = 1
    NAME = 2  # the name of a numeric field
    ROUNDED = 3  # a number, as a text might round it


def is_content(channels: Ints) -> Mask:
    """Which of these pieces are what a record says, a value or its type, and are not derived from that."""
    return channels <= Channel.TYPE


class Frequencies(NamedTuple):
    """In how many lines each of some words occurs, out of how many lines."""

    words: list[Term]
    counts: Ints
    lines: int


class Grams(NamedTuple):
    weights: sparse.csr_array  # (terms, grams)
    is_number: Mask  # by gram


class Spelling:
    """The terms of some lines and some records, in one vocabulary.

    line_terms: (lines, terms). A row has an entry of 1 for each token, in the order of the text.
    piece_terms: (distinct pieces, terms), likewise.
    piece_starts: record r has the pieces from piece_starts[r] up to piece_starts[r + 1].
    pieces, channels, piece_fields: by piece, its row of `piece_terms`, its `Channel`, and a number for its field.
    """

    def __init__(self, lines: Sequence[str], records: Sequence[Facts]) -> None:
        distinct_pieces, fields = Index(), Index()
        piece_rows, piece_fields = array("i"), array("i")
        sizes = []
        for facts in records:
            before = len(piece_rows)
            for channel, field, piece in _pieces(facts):
                piece_rows.append(distinct_pieces[piece])
                piece_fields.append(fields[channel, field])
            sizes.append(len(piece_rows) - before)
        self.piece_starts = starts(sizes)
        self.pieces = np.array(piece_rows)
        self.piece_fields = np.array(piece_fields)
        field_channels = np.array([channel for channel, _ in fields], dtype=np.int8)
        self.channels = field_channels[self.piece_fields]

        # The matrices are as wide as the vocabulary, so both are numbered before either is built.
        self.vocabulary = Index()
        numbered_lines = self._numbered(map(terms, lines))
        numbered_pieces = self._numbered(map(_piece_terms, distinct_pieces))
        self.line_terms = self._matrix(*numbered_lines)
        self.piece_terms = self._matrix(*numbered_pieces)

    @cached_property
    def grams(self) -> Grams:
        return term_grams(list(self.vocabulary))

    @cached_property
    def record_terms(self) -> sparse.csr_array:
        """(records, terms): how often a record's type and values have each term."""
        weights = is_content(self.channels).astype(np.float32)
        shape = len(self.piece_starts) - 1, self.piece_terms.shape[0]
        record_pieces = sparse.csr_array((weights, self.pieces, self.piece_starts), shape=shape)
        return record_pieces @ self.piece_terms

    def _numbered(self, rows: Iterable[Sequence[Term]]) -> tuple[Ints, Ints]:
        """The numbers of these rows' terms, end to end, and where each row starts. New terms join the vocabulary."""
        tokens = array("i")
        sizes = []
        for row in rows:
            tokens.extend(map(self.vocabulary.__getitem__, row))
            sizes.append(len(row))
        return np.array(tokens), starts(sizes)

    def _matrix(self, tokens: Ints, row_starts: Ints) -> sparse.csr_array:
        shape = len(row_starts) - 1, len(self.vocabulary)
        return sparse.csr_array((np.ones(len(tokens), np.float32), tokens, row_starts), shape=shape)


def line_frequencies(spelling: Spelling) -> Frequencies:
    """How many of the lines have each of their terms."""
    counts = rows_holding(spelling.line_terms)
    words = [word for word, count in zip(spelling.vocabulary, counts, strict=True) if count]
    return Frequencies(words, counts[counts > 0], spelling.line_terms.shape[0])


def rows_holding(matrix: sparse.csr_array) -> Ints:
    """For each column, how many rows have it. The matrix may repeat a column within a row, and is left as it is."""
    merged = matrix.copy()
    merged.sum_duplicates()
    return np.bincount(merged.indices, minlength=matrix.shape[1])


def entry_rows(matrix: sparse.csr_array) -> Ints:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


# From records to pieces

_Piece = str | tuple[float, ...]  # a text, or some numbers


def _pieces(facts: Facts) -> Iterator[tuple[Channel, str, _Piece]]:
    """Each piece of a record, after its channel and its field."""
    if facts.type:
        yield Channel.TYPE, "", facts.type
    for field, value in (*facts.categories, *facts.texts, *facts.codes):
        # A text says yes or no by naming the field, or the type if the field is just called "value".
        subject = facts.type if field == "value" else field
        lowered = value.lower()
        if lowered in _YES:
            yield Channel.VALUE, field, subject
        elif lowered in _NO:
            yield Channel.VALUE, field, f"not {subject}"
        else:
            yield Channel.VALUE, field, value
    for field, number in facts.numbers:
        yield Channel.VALUE, field, (number,)
        yield Channel.NAME, field, field
        roundings = _roundings(abs(number))
        if roundings:
            yield Channel.ROUNDED, field, roundings


def _piece_terms(piece: _Piece) -> Sequence[Term]:
    return terms(piece) if isinstance(piece, str) else piece


@lru_cache(maxsize=100_000)
def _roundings(number: float) -> tuple[float, ...]:
    """The other numbers that this one rounds to: a whole number, one decimal, and two and three significant digits."""
    forms = {float(round(number)), round(number, 1), float(f"{number:.2g}"), float(f"{number:.3g}")}
    return tuple(sorted(forms - {number, 0.0}))


# From terms to grams


def term_grams(vocabulary: Sequence[Term]) -> Grams:
    """The grams of each term. A term's weights add up to about the root of its length.

    The *exact* grams of numbers and codes take the first columns, and runs of four characters take the rest. Both are
    sorted, so that their order does not depend on the vocabulary's.
    """
    word_rows, words = [], []
    exact_rows, exact_grams, exact_weights = [], [], []
    for row, term in enumerate(vocabulary):
        if isinstance(term, str) and _matches_in_part(term):
            word_rows.append(row)
            words.append(term)
        for gram, weight in _exact_grams(term):
            exact_rows.append(row)
            exact_grams.append(gram)
            exact_weights.append(weight)

    numbers = sorted({gram for gram in exact_grams if isinstance(gram, float)})
    codes = sorted({gram for gram in exact_grams if isinstance(gram, str)})
    exact_index = Index([*numbers, *codes])
    exact_columns = np.array([exact_index[gram] for gram in exact_grams], dtype=np.int64)

    run_words, run_numbers, n_runs = _runs_of_four(words)
    run_rows = np.array(word_rows, dtype=np.int64)[run_words]
    run_weights = np.bincount(run_rows, minlength=len(vocabulary))[run_rows] ** -0.5

    rows = np.concatenate([np.array(exact_rows, dtype=np.int64), run_rows])
    columns = np.concatenate([exact_columns, len(exact_index) + run_numbers])
    weights = np.concatenate([exact_weights, run_weights]).astype(np.float32)
    is_number = np.zeros(len(exact_index) + n_runs, bool)
    is_number[: len(exact_index)] = [True] * len(numbers) + [code[0].isdigit() for code in codes]
    return Grams(sparse.csr_array((weights, (rows, columns)), shape=(len(vocabulary), len(is_number))), is_number)


def _matches_in_part(term: str) -> bool:
    """Whether a term has runs of four characters among its grams. A word does, and so does a code like "tga670b"."""
    return term.isalpha() or (":" not in term and len(_DIGITS_OR_LETTERS.findall(term)) > 1)


def _exact_grams(term: Term) -> list[tuple[Term, float]]:
    """The grams of a term that match only as a whole, with their weights. A plain word has none."""
    if isinstance(term, float):  # matches by its magnitude, so that "48.50" finds −48.5, and better with its sign too
        weight = len(f"{abs(term):.15g}") ** 0.5
        if term < 0:
            return [(abs(term), weight), (term, 0.2 * weight)]
        return [(abs(term), weight)]
    if term.isalpha():
        return []

    grams: list[tuple[Term, float]] = [(term, len(term) ** 0.5)]
    if ":" in term:  # "6:40" may be in the evening
        hour, rest = term.split(":", 1)
        grams.append((f"{int(hour) % 12}h{rest}", 2.0))
    elif _matches_in_part(term):  # and a code is also found by the numbers in it
        grams += [(float(run[:15]), 0.5) for run in _DIGITS_OR_LETTERS.findall(term) if run.isdecimal()]
    return grams


def _runs_of_four(words: Sequence[str]) -> tuple[Ints, Ints, int]:
    """For each run of four characters in " word ": which word it is in, and its number. Then how many runs differ."""
    padded = [f" {word} ".ljust(4) for word in words]
    lengths = np.array([len(word) for word in padded], dtype=np.int64)
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32) & 0xFFFF
    firsts = spread(starts(lengths)[:-1], lengths - 3)
    packed = np.zeros(len(firsts), np.uint64)  # 16 bits for each character
    for offset in range(4):
        packed |= characters[firsts + offset].astype(np.uint64) << np.uint64(16 * offset)
    distinct, numbers = np.unique(packed, return_inverse=True)
    return np.repeat(np.arange(len(words)), lengths - 3), numbers, len(distinct)
