"""Read the forms that `CandidateRanker` takes its candidate sets in, as a sparse (n, labels) mask.

They come as such a mask, sparse or boolean, or as a collection of labels for each row. A lone label is a set of one.
"""

from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tuplet.core.arrays import starts
from tuplet.errors import InputError
from tuplet.estimators.checks import MatrixLike
from tuplet.estimators.labels import Label, Labels, label_array, label_numbers, sorted_classes

CandidateSets: TypeAlias = MatrixLike | Iterable[Iterable[Label] | Label]
_Rows: TypeAlias = list[Any]  # as the caller wrote them, before it is known what they are


def read_candidate_sets(
    sets: CandidateSets, classes: Iterable[Label] | None, n_rows: int
) -> tuple[Labels, sparse.csr_array]:
    """The classes, and a mask over them. Unless they are given, they are a mask's columns or the labels seen."""
    if classes is not None:
        labels = label_array(classes)
        return labels, candidate_mask(sets, labels, n_rows)
    mask = _as_mask(sets)
    if mask is None:
        label_sets = _as_label_sets(sets, n_classes=None)
        labels = sorted_classes(set().union(*label_sets))
        mask = _mask_of(label_sets, labels)
    else:
        labels = label_array(range(mask.shape[1]))
    _check_shape(mask, (n_rows, len(labels)))
    return labels, mask


def candidate_mask(sets: CandidateSets, classes: Labels, n_rows: int) -> sparse.csr_array:
    """A mask over `classes`. A label that is not among them is left out."""
    mask = _as_mask(sets)
    if mask is None:
        mask = _mask_of(_as_label_sets(sets, len(classes)), classes)
    _check_shape(mask, (n_rows, len(classes)))
    return mask


def _check_shape(mask: sparse.csr_array, shape: tuple[int, int]) -> None:
    if mask.shape != shape:
        raise InputError(f"The candidate sets have shape {mask.shape}, and need {shape}: a row for each of X.")


def _as_mask(sets: CandidateSets) -> sparse.csr_array | None:
    """The candidate sets if they are a mask, and else None."""
    if sparse.issparse(sets):
        return sparse.csr_array(sets) != 0
    if hasattr(sets, "__array__"):
        array = np.asarray(sets)
        if array.dtype != object:
            is_mask = array.ndim == 2 and array.dtype == bool
            return sparse.csr_array(array) if is_mask else None
    rows = _as_rows(sets)
    if _is_table_of(rows, _is_boolean):
        return sparse.csr_array(np.array(rows, dtype=bool))
    return None


def _as_label_sets(sets: CandidateSets, n_classes: int | None) -> list[set[Label]]:
    rows = _as_rows(sets)
    if _may_be_a_mask_of_numbers(rows, n_classes):
        raise InputError(
            "The candidate sets are a table of 0 and 1. If it is a mask, pass it with .astype(bool). "
            "If 0 and 1 are labels, make each row a set."
        )
    return [set(row) if hasattr(row, "__iter__") and not isinstance(row, str) else {row} for row in rows]


def _mask_of(label_sets: Sequence[set[Label]], classes: Labels) -> sparse.csr_array:
    numbers = label_numbers(classes)
    columns: list[int] = []
    sizes = []
    for labels in label_sets:
        known = sorted(numbers[label] for label in labels if label in numbers)
        columns += known
        sizes.append(len(known))
    entries = np.ones(len(columns), bool)
    return sparse.csr_array((entries, np.array(columns, int), starts(sizes)), shape=(len(sizes), len(classes)))


def _may_be_a_mask_of_numbers(rows: _Rows, n_classes: int | None) -> bool:
    """Whether the rows are a table of 0 and 1 that makes more sense as a mask than as the labels 0 and 1."""
    if not _is_table_of(rows, _is_zero_or_one) or len(rows[0]) == 1:
        return False
    repeats_a_label = any(len(set(row)) < len(row) for row in rows)
    is_one_hot = n_classes in (None, 2) and len({tuple(row) for row in rows}) > 1
    return repeats_a_label or is_one_hot


def _as_rows(sets: CandidateSets) -> _Rows:
    if hasattr(sets, "__array__"):
        return np.asarray(sets).tolist()
    return list(sets)  # type: ignore[arg-type]


def _is_table_of(rows: _Rows, accepts: Callable[[object], bool]) -> bool:
    """Whether the rows are sequences of one length above zero, and `accepts` takes every item."""
    if not rows or not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    width = len(rows[0])
    return width > 0 and all(len(row) == width and all(map(accepts, row)) for row in rows)


def _is_boolean(item: object) -> bool:
    return isinstance(item, bool | np.bool_)


def _is_zero_or_one(item: object) -> bool:
    return isinstance(item, Real) and item in (0, 1)
