"""Checks of an estimator's settings and features."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from tuplet.core.arrays import Matrix
from tuplet.errors import InputError

MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
Seed: TypeAlias = int | np.random.RandomState | None

FLOAT_TYPES = [np.float64, np.float32]  # these are kept, and any other type becomes the first


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}. Choose from {list(choices)}.")


def check_positive(name: str, value: object, also: Sequence[object] = ()) -> None:
    """Refuse a setting that is neither a finite, positive number nor one of the values in `also`."""
    is_positive = isinstance(value, Real) and 0 < float(value) < np.inf
    if not is_positive and value not in also:
        alternatives = "".join(f" or {other!r}" for other in also)
        raise InputError(f"{name} is {value!r}, and must be a positive number{alternatives}.")


def check_k(k: object) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"k is {k!r}, and must be a whole number of 1 or more.")


def check_features(estimator: BaseEstimator, X: MatrixLike, *, reset: bool) -> Matrix:
    """X as finite floats. The estimator records its width and column names if `reset`, and else compares them."""
    checked = validate_data(estimator, _half_to_single(X), reset=reset, accept_sparse="csr", dtype=FLOAT_TYPES)
    return dense_or_csr(checked)


def check_matrix(X: MatrixLike) -> Matrix:
    """X as finite floats, where an estimator takes several matrices and so has no one width."""
    return dense_or_csr(check_array(_half_to_single(X), accept_sparse="csr", dtype=FLOAT_TYPES))


def dense_or_csr(matrix: Matrix) -> Matrix:
    """Turn SciPy's older sparse matrix, whose `*` is a matrix product, into a sparse array."""
    return sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix


def _half_to_single(X: MatrixLike) -> MatrixLike:
    """Half precision becomes single, where scikit-learn would make it double."""
    if isinstance(X, np.ndarray) and X.dtype == np.float16:
        return X.astype(np.float32)
    return X
