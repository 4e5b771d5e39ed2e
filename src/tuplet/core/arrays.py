"""Names for the array types of the core, and the helpers that all of it needs."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tuplet.errors import TupletError

Floats: TypeAlias = NDArray[Any]  # float32 or float64
Ints: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse array
Blocks: TypeAlias = list[Floats]  # a model's parameters, or their gradients

_ENTRIES_AT_ONCE = 1 << 23
_GROUP = 16


def starts(sizes: Any) -> Ints:
    """Where runs of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def spread(firsts: Ints, sizes: Ints) -> Ints:
    """The ranges first, first + 1, … of these sizes, end to end."""
    offsets = starts(sizes)
    return np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], sizes)


def row_blocks(rows: int, width: int, *, whole: bool = False) -> Iterator[slice]:
    """Runs of rows that are few enough to copy, or all of them as one if `whole`."""
    size = max(1, rows if whole else _ENTRIES_AT_ONCE // max(width, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def largest(values: Floats, k: int) -> Ints:
    """The columns of each row's k largest values, in no order, or all its columns if there are no more."""
    n, width = values.shape
    if width <= k:
        return np.tile(np.arange(width), (n, 1))
    groups = width // _GROUP
    if groups <= k:
        return np.argpartition(values, -k, axis=1)[:, -k:]
    # They lie in the k groups with the largest maxima, or past the last group. Maxima cost far less to find.
    maxima = values[:, : _GROUP * groups].reshape(n, _GROUP, groups).max(axis=1)
    members = np.argpartition(maxima, -k, axis=1)[:, -k:, None] + groups * np.arange(_GROUP)
    columns = np.hstack([members.reshape(n, -1), np.tile(np.arange(_GROUP * groups, width), (n, 1))])
    best = np.argpartition(np.take_along_axis(values, columns, axis=1), -k, axis=1)[:, -k:]
    return np.take_along_axis(columns, best, axis=1)


def singular_squares(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The matrix stood upright in double precision, its squared singular values, rising, and their right vectors.

    The smaller Gram matrix gives these several times faster than an SVD does. Squaring blurs only the tiniest.
    """
    tall = (matrix.T if matrix.shape[1] > matrix.shape[0] else matrix).astype(float)
    return tall, *eigh(tall.T @ tall)


def eigh(symmetric: Any) -> tuple[Floats, Floats]:
    """Eigenvalues, rising, and their vectors. Every singular value that a fit needs comes from here."""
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
