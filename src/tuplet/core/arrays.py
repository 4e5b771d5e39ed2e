"""Names for the array types of the core, and the helpers that all of it needs."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tuplet.errors import TupletError

Floats: TypeAlias = NDArray[Any]  # float32 or float64
Ints: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse array
Blocks: TypeAlias = list[Floats]  # a model's parameters, or their gradients

_ENTRIES_AT_ONCE = 1 << 23
_GROUP = 16  # columns that share one maximum in `largest`


def starts(sizes: ArrayLike) -> Ints:
    """Where runs of these sizes start when laid end to end, and where the last one ends: [2, 3] gives [0, 2, 5]."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def run_numbers(sizes: Ints) -> Ints:
    """The run that each entry is in, when runs of these sizes are laid end to end: [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(sizes)), sizes)


def spread(firsts: Ints, sizes: Ints) -> Ints:
    """Ranges with these firsts and sizes, end to end: [10, 20] and [2, 3] give [10, 11, 20, 21, 22]."""
    offsets = starts(sizes)
    return np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], sizes)


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices that cover the rows, each with few enough entries to copy."""
    size = max(1, _ENTRIES_AT_ONCE // max(width, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def largest(values: Floats, k: int) -> Ints:
    """The columns of each row's k largest values, in no order, or all its columns if there are no more."""
    n, width = values.shape
    if width <= k:
        return np.tile(np.arange(width), (n, 1))
    n_groups = width // _GROUP
    if n_groups <= k:
        return _top_columns(values, k)

    # Maxima cost far less than a partition. Column j is in group j % n_groups, and a few columns are left over.
    # The k largest values lie in the k groups with the largest maxima, or in those columns.
    n_grouped = _GROUP * n_groups
    maxima = values[:, :n_grouped].reshape(n, _GROUP, n_groups).max(axis=1)
    members = _top_columns(maxima, k)[:, :, None] + n_groups * np.arange(_GROUP)
    left_over = np.tile(np.arange(n_grouped, width), (n, 1))
    shortlist = np.hstack([members.reshape(n, -1), left_over])
    best = _top_columns(np.take_along_axis(values, shortlist, axis=1), k)
    return np.take_along_axis(shortlist, best, axis=1)


def _top_columns(values: Floats, k: int) -> Ints:
    return np.argpartition(values, -k, axis=1)[:, -k:]


def singular_squares(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Returns `tall`, its squared singular values in rising order, and their right singular vectors.

    `tall` is the matrix in double precision, transposed if it is wider than it is long. Its Gram matrix gives the
    rest several times faster than an SVD does. Squaring blurs only the tiniest values.
    """
    tall = (matrix.T if matrix.shape[1] > matrix.shape[0] else matrix).astype(float)
    squares, vectors = eigh(tall.T @ tall)
    return tall, squares, vectors


def eigh(matrix: ArrayLike) -> tuple[Floats, Floats]:
    """A symmetric matrix's eigenvalues, rising, and their vectors. A fit's singular values all come from here."""
    symmetric = np.asarray(matrix)
    if not np.isfinite(symmetric).all():
        raise FloatingPointError("A product of the features overflowed. Scale them down.")
    try:
        return np.linalg.eigh(symmetric)
    except np.linalg.LinAlgError:  # divide and conquer fails, rarely, where the slower QR iteration does not
        from scipy import linalg

        try:
            return linalg.eigh(symmetric, driver="ev")
        except np.linalg.LinAlgError as error:
            raise TupletError("A matrix decomposition did not converge. Scale the features, and try again.") from error
