"""The bilinear score φᵀ W ψ, in coordinates where it is quick to fit.

Both penalties depend on W's singular values alone, so rotating φ or ψ changes nothing but the
coordinates. Centring them moves a constant into the biases. After both, the loss's curvature in W is
close to the outer product of the two sides' energies, which the solvers use as their metric. The
rotation also drops every direction that the data lacks: a side is never wider than it is long.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, Matrix, eigh, row_blocks


class Side:
    """One side's vectors, a row each, centred on their weighted mean and, if dense, on principal axes.

    Sparse vectors stay sparse: they are centred inside each product, and not rotated. A model with no bias
    to take up the constant must not be `centred`. Only a product copies the vectors, and only its own rows,
    so they may be a memory-mapped file.
    """

    def __init__(self, vectors: Matrix, weights: Floats, centred: bool = True) -> None:
        self._vectors, self._rows = vectors, np.arange(vectors.shape[0])
        shares = weights / weights.sum()
        mean = shares @ vectors if sparse.issparse(vectors) else _mean(vectors, shares)
        self.mean: Floats = np.asarray(centred * mean, dtype=vectors.dtype)
        self.axes: Floats | None = None
        self._identity = False
        if sparse.issparse(vectors):
            squares = shares @ vectors.astype(float).power(2)
            energy = squares - centred * mean**2  # of a constant column, only rounding
            self.energy: Floats = np.where(energy > 1e-10 * squares, energy, 0).astype(vectors.dtype)
            self._identity = vectors.nnz == vectors.shape[0] == vectors.shape[1] and (vectors.diagonal() == 1).all()
        else:
            self.axes, self.energy = _principal_axes(vectors, self.mean, shares)

    def of_rows(self, kept: Mask | Ints) -> "Side":
        """Some of the vectors, in the same coordinates."""
        part = copy(self)
        part._rows, part._identity = self._rows[kept], False
        vars(part).pop("_matrix", None)
        return part

    @cached_property
    def _matrix(self) -> Matrix:
        vectors = self._vectors[self._rows]
        return vectors if self.axes is None else (vectors - self.mean) @ self.axes

    def times(self, coefficients: Floats) -> Floats:
        """(rows, width) @ (width, k)."""
        product = coefficients if self._identity else self._matrix @ coefficients
        return product - self.mean @ coefficients if self.axes is None else product

    def transposed_times(self, gradient: Floats) -> Floats:
        """(width, rows) @ (rows, k)."""
        product = gradient if self._identity else self._matrix.T @ gradient
        if self.axes is not None:
            return product
        shift = np.multiply(self.mean[:, None], gradient.sum(axis=0), out=np.empty_like(product))
        return np.subtract(product, shift, out=shift)

    def rotate(self, coefficients: Floats) -> Floats:
        """Coefficients on the caller's columns, as coefficients on this side's."""
        return coefficients if self.axes is None else self.axes.T @ coefficients

    def unrotate(self, coefficients: Floats) -> Floats:
        """Coefficients on this side's columns, as coefficients on the caller's."""
        return coefficients if self.axes is None else self.axes @ coefficients


def _mean(vectors: Floats, shares: Floats) -> Floats:
    """Measured from one of the rows, so that centring leaves no rounding in a constant column for a fit to seize on."""
    origin = vectors[shares.argmax()]
    return origin + sum(shares[block] @ (vectors[block] - origin) for block in row_blocks(*vectors.shape))


def _principal_axes(vectors: Floats, mean: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The weighted covariance's eigenvectors as columns, and its eigenvalues, from the smaller Gram matrix."""
    wide = vectors.shape[1] > vectors.shape[0]

    def parts() -> Iterator[Floats]:
        for block in row_blocks(*vectors.shape, whole=wide):
            yield (vectors[block] - mean) * np.sqrt(shares[block])[:, None]

    energy, axes = eigh(sum(part @ part.T if wide else part.T @ part for part in parts()))
    kept = energy > energy[-1] * 1e-14  # smaller ones are rounding
    energy, axes = energy[kept], axes[:, kept]
    if wide:
        axes = next(parts()).T @ axes / np.sqrt(energy)
    return axes.astype(vectors.dtype), energy.astype(vectors.dtype)
