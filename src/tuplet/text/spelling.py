"""How alike two terms are spelt."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tuplet.text.terms import Term

Places = NDArray[np.integer]

_ALIKE = 0.45  # a lower cosine is chance
_CHUNK = 200_000  # pairs


def trigrams(vocabulary: Sequence[Term]) -> sparse.csr_array:
    """Each term's set of character trigrams, as a row whose Euclidean length is 1.

    A number, or a word with a digit in it, is like nothing but itself: player10 is not player1.
    """
    columns: dict[str | tuple[Term], int] = {}
    rows = []
    for term in vocabulary:
        rows.append({columns.setdefault(gram, len(columns)) for gram in _grams(term)})
    sizes = np.array([len(row) for row in rows], dtype=np.int64)
    indices = np.fromiter((column for row in rows for column in sorted(row)), np.int64)
    values = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
    return sparse.csr_array((values, indices, np.append(0, sizes.cumsum())), shape=(len(rows), len(columns)))


def _grams(term: Term) -> Sequence[str | tuple[Term]]:
    if not isinstance(term, str) or any(map(str.isdigit, term)):
        return [(term,)]  # in a tuple, so that it equals no trigram
    padded = f"^{term}$"
    return [padded[start : start + 3] for start in range(len(padded) - 2)]


def row_products(left: sparse.csr_array, first: Places, right: sparse.csr_array, second: Places) -> NDArray[np.float32]:
    """left[i] · right[j] for each pair (i, j) of `first` and `second`."""
    products = np.zeros(len(first), np.float32)
    for start in range(0, len(first), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        products[chunk] = left[first[chunk]].multiply(right[second[chunk]]).sum(axis=1)
    return products


def similarity(vocabulary: Sequence[Term], first: Places, second: Places) -> NDArray[np.float32]:
    """For pairs of positions in `vocabulary`, the squared cosine of their trigrams, or 0 if it is low."""
    grams = trigrams(vocabulary)
    cosines = row_products(grams, first, grams, second)
    return np.where(cosines > _ALIKE, cosines**2, 0).astype(np.float32)
