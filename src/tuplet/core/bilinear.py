"""The bilinear score φᵀ W ψ, in coordinates where it is quick to fit.

Both penalties depend on W's singular values alone, so rotating φ or ψ changes nothing but the
coordinates. Centring them moves a constant into the biases. After both, the loss's curvature in W is
close to the outer product of the two sides' energies, which the solvers use as their metric. The
rotation also drops every direction that the data lacks: a side is never wider than it is long.
"""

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

    mean: Floats  # (columns,), and zero unless centred
    axes: Floats | None  # (columns, width), or None where the vectors are sparse
    energy: Floats  # (width,) the weighted mean square of each coordinate

    def __init__(self, vectors: Matrix, weights: Floats, centred: bool = True) -> None:
        self._vectors = vectors
        self._rows = np.arange(vectors.shape[0])
        self._is_identity = _is_sparse_identity(vectors)
        shares = weights / weights.sum()
        mean = _weighted_mean(vectors, shares) if centred else np.zeros(vectors.shape[1])
        self.mean = mean.astype(vectors.dtype)
        if sparse.issparse(vectors):
            self.axes = None
            self.energy = _column_energies(vectors, mean, shares)
        else:
            self.axes, self.energy = _principal_axes(vectors, self.mean, shares)

    def of_rows(self, kept: Mask | Ints) -> "Side":
        """Some of the vectors, in the same coordinates."""
        part = copy(self)
        part._rows = self._rows[kept]
        part._is_identity = False
        vars(part).pop("_matrix", None)  # the copy's cached property
        return part

    @cached_property
    def _matrix(self) -> Matrix:
        vectors = self._vectors[self._rows]
        return vectors if self.axes is None else (vectors - self.mean) @ self.axes

    def times(self, coefficients: Floats) -> Floats:
        """vectors @ coefficients: (rows, width) @ (width, k)."""
        product = coefficients if self._is_identity else self._matrix @ coefficients
        if self.axes is not None:
            return product
        return product - self.mean @ coefficients

    def transposed_times(self, gradient: Floats) -> Floats:
        """vectorsᵀ @ gradient: (width, rows) @ (rows, k)."""
        product = gradient if self._is_identity else self._matrix.T @ gradient
        if self.axes is not None:
            return product
        # product − mean ⊗ Σ gradient, in one new array with the product's memory layout
        shift = np.multiply(self.mean[:, None], gradient.sum(axis=0), out=np.empty_like(product))
        return np.subtract(product, shift, out=shift)

    def rotate(self, coefficients: Floats) -> Floats:
        """Coefficients on the caller's columns, as coefficients on this side's."""
        return coefficients if self.axes is None else self.axes.T @ coefficients

    def unrotate(self, coefficients: Floats) -> Floats:
        """Coefficients on this side's columns, as coefficients on the caller's."""
        return coefficients if self.axes is None else self.axes @ coefficients


def _is_sparse_identity(vectors: Matrix) -> bool:
    """Whether the vectors are plain indicators, whose products can be skipped."""
    if not sparse.issparse(vectors):
        return False
    return vectors.nnz == vectors.shape[0] == vectors.shape[1] and (vectors.diagonal() == 1).all()


def _weighted_mean(vectors: Matrix, shares: Floats) -> Floats:
    if sparse.issparse(vectors):
        return shares @ vectors
    # Measured from one of the rows, so that centring leaves no rounding in a constant column for a fit to seize on.
    origin = vectors[shares.argmax()]
    return origin + sum(shares[block] @ (vectors[block] - origin) for block in row_blocks(*vectors.shape))


def _column_energies(vectors: sparse.csr_array, mean: Floats, shares: Floats) -> Floats:
    squares = shares @ vectors.astype(float).power(2)
    energy = squares - mean**2
    varies = energy > 1e-10 * squares  # what is left of a constant column is only rounding
    return np.where(varies, energy, 0).astype(vectors.dtype)


def _principal_axes(vectors: Floats, mean: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The weighted covariance's eigenvectors as columns, and its eigenvalues, from the smaller Gram matrix."""

    def deviations(rows: slice) -> Floats:
        return (vectors[rows] - mean) * np.sqrt(shares[rows])[:, None]

    n_rows, n_columns = vectors.shape
    if n_columns > n_rows:
        whole = deviations(slice(None))
        energy, row_axes = _significant_eigenpairs(whole @ whole.T)
        axes = whole.T @ row_axes / np.sqrt(energy)
    else:
        covariance = np.zeros((n_columns, n_columns))
        for block in map(deviations, row_blocks(n_rows, n_columns)):
            covariance += block.T @ block
        energy, axes = _significant_eigenpairs(covariance)
    return axes.astype(vectors.dtype), energy.astype(vectors.dtype)


def _significant_eigenpairs(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = eigh(gram)
    kept = values > values[-1] * 1e-14  # smaller ones are rounding
    return values[kept], vectors[:, kept]
