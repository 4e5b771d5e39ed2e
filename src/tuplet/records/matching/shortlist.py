"""An inverted index, which finds the few records of a long list that are spelt most like a line.

A search has three steps: `matches` reads the postings of a line's rarest terms, `promising` keeps the records that
those terms score highest, and `best` ranks those by all of the line's terms.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.records.matching.spelling import Spelling, entry_rows, rows_holding

_POSTINGS = 20_000  # that one line may read
_PROMISING = 8  # records are ranked for each place in a shortlist
_SIMILAR = 0.45  # the cosine of two terms' grams, from which one finds the other
_COMMON_GRAM = 300  # a gram of more terms than this finds none
_LINES_AT_ONCE = 200
_TERMS_AT_ONCE = 5000


class RecordIndex:
    """A line scores a record by their terms' TF-IDF, where each term of the line also stands for those like it."""

    def __init__(self, spelling: Spelling) -> None:
        has_term = spelling.record_terms.sign()
        has_term.eliminate_zeros()
        self.n_records = has_term.shape[0]
        document_frequencies = rows_holding(has_term)
        idf = np.log((self.n_records + 1) / (document_frequencies + 0.5)).astype(np.float32)

        # The power is between the cosine's 1, which favours short records, and the sum's 0, which favours long ones.
        self._records = _normalised(has_term @ _diagonal(idf), power=0.7)  # (records, terms)
        self._queries = spelling.line_terms @ _similar_terms(spelling, document_frequencies > 0)  # (lines, terms)
        self._queries.data = self._queries.data.clip(max=1) * idf[self._queries.indices]

    def matches(self, lines: Ints, records: Ints) -> Iterator[tuple[int, Ints, Floats]]:
        """Each line, those of `records` that share one of its rarer terms, and their scores by those terms."""
        postings = self._records[records].T.tocsr()
        posting_lengths = np.diff(postings.indptr)
        for first in range(0, len(lines), _LINES_AT_ONCE):
            chunk = lines[first : first + _LINES_AT_ONCE]
            scores = _within_budget(self._queries[chunk], posting_lengths) @ postings
            for row, line in enumerate(chunk.tolist()):
                entries = slice(scores.indptr[row], scores.indptr[row + 1])
                yield line, records[scores.indices[entries]], scores.data[entries]

    def promising(self, records: Ints, scores: Floats, size: int) -> Ints:
        """Those of a line's matches that are worth ranking for a shortlist of `size`."""
        most = _PROMISING * size
        if len(records) <= most:
            return records
        keys = scores.round(3) - records * 1e-12  # a tie goes to the same record, in whatever order they come
        return records[np.argpartition(-keys, most)[:most]]

    def best(self, lines: list[int], promising: list[Ints], sizes: list[int]) -> Iterator[Ints]:
        """Each line's shortlist of its given size: the best of its promising records, by all of its terms."""
        for first in range(0, len(lines), _LINES_AT_ONCE):
            chunk = slice(first, first + _LINES_AT_ONCE)
            counts = [len(records) for records in promising[chunk]]
            records = np.concatenate(promising[chunk])
            rows = np.repeat(np.arange(len(counts)), counts)
            scores = _row_products(self._queries[lines[chunk]], rows, self._records[records])
            ranked = records[np.lexsort((records, -scores.round(3), rows))]
            for start, count, size in zip(starts(counts)[:-1], counts, sizes[chunk], strict=True):
                yield ranked[start : start + min(count, size)]


def _similar_terms(spelling: Spelling, in_records: Mask) -> sparse.csr_array:
    """(terms, terms): the squared cosine of each term of the lines with each similar term of the records."""
    grams = _normalised(spelling.grams.weights)
    in_lines = rows_holding(spelling.line_terms) > 0
    record_term_grams = _diagonal(in_records) @ grams
    is_rare_gram = rows_holding(record_term_grams) <= _COMMON_GRAM
    line_term_grams = _diagonal(in_lines) @ grams @ _diagonal(is_rare_gram)

    postings = record_term_grams.T.tocsr()
    chunks = []
    for first in range(0, line_term_grams.shape[0], _TERMS_AT_ONCE):
        cosines = line_term_grams[first : first + _TERMS_AT_ONCE] @ postings
        cosines.data = np.where(cosines.data > _SIMILAR, cosines.data**2, 0)
        cosines.eliminate_zeros()
        chunks.append(cosines)

    identity = _diagonal(in_records)  # a term finds itself, even if all of its grams are common
    if not chunks:
        return identity
    return sparse.vstack(chunks, format="csr").maximum(identity)


def _within_budget(queries: sparse.csr_array, posting_lengths: Ints) -> sparse.csr_array:
    """The queries, each with only its terms of the shortest postings, up to a total length of _POSTINGS."""
    rows = entry_rows(queries)
    costs = posting_lengths[queries.indices]
    order = np.lexsort((-queries.data, costs, rows))
    spent = starts(costs[order])
    spent_in_row = spent[:-1] - spent[queries.indptr[rows]]
    kept = order[spent_in_row < _POSTINGS]
    return sparse.csr_array((queries.data[kept], (rows[kept], queries.indices[kept])), shape=queries.shape)


def _row_products(queries: sparse.csr_array, rows: Ints, records: sparse.csr_array) -> Floats:
    """queries[rows[i]] · records[i] for each i, through a dense table of the few terms that the queries have."""
    used_terms, columns = np.unique(queries.indices, return_inverse=True)
    table = np.zeros((queries.shape[0], len(used_terms) + 1), np.float32)  # the last column is for any other term
    table[entry_rows(queries), columns] = queries.data
    term_columns = np.full(queries.shape[1], len(used_terms))
    term_columns[used_terms] = np.arange(len(used_terms))

    entry_records = entry_rows(records)
    products = table[rows[entry_records], term_columns[records.indices]] * records.data
    return np.bincount(entry_records, products, len(rows))


def _normalised(matrix: sparse.csr_array, power: float = 1.0) -> sparse.csr_array:
    """Each row, divided by its length to this power."""
    lengths = np.sqrt((matrix * matrix).sum(axis=1)).clip(1e-9)
    return _diagonal(lengths**-power) @ matrix


def _diagonal(values: Floats) -> sparse.csr_array:
    return sparse.diags_array(values.astype(np.float32)).tocsr()
