"""The bilinear score φᵀ W ψ, in coordinates where it is quick to fit.

Both penalties depend on W's singular values alone, so rotating φ or ψ changes nothing but the
coordinates. Centring them moves a constant into the biases. After both, the loss's curvature in W is
close to the outer product of the two sides' energies, which the solvers use as their metric. The
rotation also drops every direction that the data lacks: a side is never wider than it is long.
"""

from copy import copy

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Mask, Matrix


class Side:
    """One side's vectors, a row each, centred on their weighted mean and, if dense, on principal axes.

    Sparse vectors stay sparse: they are centred inside each product, and not rotated. A model with no bias
    to take up the constant must not be `centred`.
    """

    def __init__(self, vectors: Matrix, weights: Floats, centred: bool = True) -> None:
        shares = (weights / weights.sum()).astype(vectors.dtype)
        self.mean: Floats = (centred * weights / weights.sum() @ vectors).astype(vectors.dtype)
        self.axes: Floats | None = None
        if sparse.issparse(vectors):
            self._matrix = vectors
            self.energy: Floats = np.maximum(shares @ vectors.power(2) - self.mean**2, 0)
        else:
            shifted = vectors - self.mean
            self.axes, self.energy = _principal_axes(shifted * np.sqrt(shares)[:, None], self.mean)
            self._matrix = shifted @ self.axes

    def of_rows(self, kept: Mask) -> "Side":
        """Some of the vectors, in the same coordinates."""
        part = copy(self)
        part._matrix = self._matrix[kept]
        return part

    def times(self, coefficients: Floats) -> Floats:
        """(rows, width) @ (width, k)."""
        product = self._matrix @ coefficients
        if self.axes is None:
            product -= self.mean @ coefficients
        return product

    def transposed_times(self, gradient: Floats) -> Floats:
        """(width, rows) @ (rows, k)."""
        product = self._matrix.T @ gradient
        if self.axes is None:
            product -= np.outer(self.mean, gradient.sum(axis=0))
        return product

    def rotate(self, coefficients: Floats) -> Floats:
        """Coefficients on the caller's columns, as coefficients on this side's."""
        return coefficients if self.axes is None else self.axes.T @ coefficients

    def unrotate(self, coefficients: Floats) -> Floats:
        """Coefficients on this side's columns, as coefficients on the caller's."""
        return coefficients if self.axes is None else self.axes @ coefficients


def _principal_axes(matrix: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Right singular vectors as columns, and squared singular values, from the smaller Gram matrix."""
    precise = matrix.astype(float)
    wide = matrix.shape[1] > matrix.shape[0]
    energy, axes = np.linalg.eigh(precise @ precise.T if wide else precise.T @ precise)
    # What is left of a constant column after centring is rounding, and so are the smallest eigenvalues.
    kept = energy > max(energy[-1] * 1e-14, float(np.square(np.finfo(mean.dtype).eps * mean).sum()))
    energy, axes = energy[kept], axes[:, kept]
    if wide:
        axes = precise.T @ axes / np.sqrt(energy)
    return axes.astype(matrix.dtype), energy.astype(matrix.dtype)
