"""An inverted index, which finds the few records of a long list that are spelt most like a line."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Ints, starts
from tuplet.records.matching.spelling import Spelling, entry_rows, holders, unit_rows

_POSTINGS = 20_000  # that a line may read. Its rarest terms come first, and the rest only rank what those find.
_RANKED = 8  # times the length of a shortlist: how many records are ranked by all of the line's terms
_ALIKE = 0.45  # the cosine of two terms' grams, from which one finds the other
_COMMON_GRAM = 300  # a gram of more terms than this finds none
_AT_ONCE = 200  # lines


class RecordIndex:
    """A line scores a record by their terms' TF-IDF, where each term of the line also stands for those like it."""

    def __init__(self, spelling: Spelling) -> None:
        records = spelling.record_terms.sign()
        records.eliminate_zeros()
        self.n_records = records.shape[0]
        self._holders = holders(records)
        rarity = np.log((records.shape[0] + 1) / (self._holders + 0.5)).astype(np.float32)
        weights = sparse.diags_array(rarity).tocsr()
        # Between the cosine, which favours short records, and the plain sum, which favours long ones.
        self._records = unit_rows(records @ weights, power=0.7)
        self._queries = spelling.line_terms @ _like_terms(spelling, self._holders > 0)
        self._queries.data = self._queries.data.clip(max=1) * rarity[self._queries.indices]

    def matches(self, lines: Ints, records: Ints) -> Iterator[tuple[int, Ints, np.ndarray]]:
        """For each line, those of `records` that share one of its rarer terms, and their scores by those terms."""
        postings = self._records[records].T.tocsr()
        lengths = np.diff(postings.indptr)
        for first in range(0, len(lines), _AT_ONCE):
            some = lines[first : first + _AT_ONCE]
            scores = _within_budget(self._queries[some], lengths) @ postings
            for line, start, stop in zip(some.tolist(), scores.indptr, scores.indptr[1:], strict=False):
                yield line, records[scores.indices[start:stop]], scores.data[start:stop]

    def promising(self, records: Ints, scores: np.ndarray, size: int) -> Ints:
        """Those worth ranking for a shortlist of `size`."""
        if len(records) <= _RANKED * size:
            return records
        keys = scores.round(3) - records * 1e-12  # ties go to the same record, in whatever order they come
        return records[np.argpartition(-keys, _RANKED * size)[: _RANKED * size]]

    def best(self, lines: list[int], promising: list[Ints], sizes: list[int]) -> Iterator[Ints]:
        """For each line, the best of its promising records by all of its terms."""
        for first in range(0, len(lines), _AT_ONCE):
            part = slice(first, first + _AT_ONCE)
            counts = [len(records) for records in promising[part]]
            records = np.concatenate(promising[part])
            owners = np.repeat(np.arange(len(counts)), counts)
            scores = _row_products(self._queries[lines[part]], owners, self._records[records])
            ranked = records[np.lexsort((records, -scores.round(3), owners))]
            for start, count, size in zip(starts(counts), counts, sizes[part], strict=False):
                yield ranked[start : start + min(count, size)]


def _row_products(queries: sparse.csr_array, owners: Ints, records: sparse.csr_array) -> np.ndarray:
    """queries[owners[i]] · records[i], through a dense table of the few terms that the queries have."""
    used, columns = np.unique(queries.indices, return_inverse=True)
    places = np.full(queries.shape[1], len(used))
    places[used] = np.arange(len(used))
    table = np.zeros((queries.shape[0], len(used) + 1), np.float32)
    table[entry_rows(queries), columns] = queries.data
    rows = entry_rows(records)
    return np.bincount(rows, table[owners[rows], places[records.indices]] * records.data, len(owners))


def _like_terms(spelling: Spelling, in_records: np.ndarray) -> sparse.csr_array:
    """(terms, terms): how alike each term of the lines is to each of the records, where they are alike."""
    grams = unit_rows(spelling.grams[0])
    in_lines = holders(spelling.line_terms) > 0
    theirs = sparse.diags_array(in_records.astype(np.float32)).tocsr() @ grams
    telling = sparse.diags_array((holders(theirs) <= _COMMON_GRAM).astype(np.float32)).tocsr()
    ours = sparse.diags_array(in_lines.astype(np.float32)).tocsr() @ grams @ telling
    by_gram = theirs.T.tocsr()
    blocks = []
    for first in range(0, ours.shape[0], 5000):
        cosines = ours[first : first + 5000] @ by_gram
        cosines.data = np.where(cosines.data > _ALIKE, cosines.data**2, 0)
        cosines.eliminate_zeros()
        blocks.append(cosines)
    itself = sparse.diags_array(in_records.astype(np.float32)).tocsr()
    return sparse.vstack(blocks, format="csr").maximum(itself) if blocks else itself


def _within_budget(queries: sparse.csr_array, lengths: Ints) -> sparse.csr_array:
    """Each query's terms with the shortest lists of postings, until it has read its share."""
    rows, costs = entry_rows(queries), lengths[queries.indices]
    order = np.lexsort((-queries.data, costs, rows))
    spent = starts(costs[order])
    spent_before = spent[:-1] - spent[queries.indptr[rows]]
    kept = order[spent_before < _POSTINGS]
    return sparse.csr_array((queries.data[kept], (rows[kept], queries.indices[kept])), shape=queries.shape)
