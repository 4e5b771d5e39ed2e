"""The forms that `ChainCRF` takes its tuples in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuplet.core.arrays import Floats, Ints
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.errors import InputError

_SEQUENCES = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Targets:
    """Tuples as the caller wrote them, with None for an unknown field."""

    n_rows: int
    rows: Ints
    columns: list[list[Any]]  # one per field
    weights: Floats
    names: list[Any]  # a data frame's columns, else 0, 1, …
    flat: bool  # one label per row, with no field axis

    def classes(self, field: int) -> set[Any]:
        return {label for label, weight in zip(self.columns[field], self.weights, strict=True) if weight} - {None}

    def encode(self, classes: Sequence[NDArray[Any]], order: Sequence[int]) -> Tuples:
        """Label numbers in chain order. A label outside `classes` is unknown. Tuples that say nothing are dropped."""
        if len(classes) != len(self.columns):
            raise InputError(f"The tuples have {len(self.columns)} fields, and the model has {len(classes)}.")
        labels = np.empty((len(self.rows), len(order)), dtype=np.intp)
        for place, field in enumerate(order):
            numbers = {label: number for number, label in enumerate(classes[field].tolist())}
            labels[:, place] = [numbers.get(label, UNKNOWN) for label in self.columns[field]]
        kept = (self.weights > 0) & (labels != UNKNOWN).any(axis=1)
        if not kept.any():
            raise InputError("No tuple has both a known label and a weight above zero.")
        return Tuples(self.rows[kept], labels[kept], self.weights[kept])


def read_targets(Y: Any, sample_weight: Any = None) -> Targets:
    """Y is (n,) or (n, fields) labels, or for each row a list of tuples or a mapping from tuple to weight."""
    if Y is None:
        raise InputError("ChainCRF requires y to be passed, but the target y is None.")
    names = list(Y.columns) if hasattr(Y, "columns") else None
    if hasattr(Y, "notna"):  # pandas has several kinds of missing value
        Y = Y.astype(object).where(Y.notna(), None)
    if hasattr(Y, "__array__"):
        Y = np.asarray(Y).tolist()
    rows: list[int] = []
    tuples: list[Any] = []
    weights: list[float] = []
    flat = True
    for number, row in enumerate(Y):
        flat = flat and not isinstance(row, (Mapping, *_SEQUENCES))
        for written, weight in _weighted(row):
            rows.append(number)
            tuples.append(written)
            weights.append(weight)
    if not all(isinstance(written, _SEQUENCES) for written in tuples):
        raise InputError("A row of Y must be labels, a list of tuples, or a mapping from tuple to weight.")
    if len(lengths := {len(written) for written in tuples}) != 1 or 0 in lengths:
        raise InputError(f"Y needs tuples, all with the same number of fields. Their lengths are {sorted(lengths)}.")
    row_weights = np.ones(len(Y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if row_weights.shape != (len(Y),):
        raise InputError(f"sample_weight has shape {row_weights.shape}, and Y has {len(Y)} rows.")
    for given in (np.array(weights, dtype=float), row_weights):
        if not (np.isfinite(given) & (given >= 0)).all():
            raise InputError("Weights must be finite and not negative.")
    # NaN is the one value that differs from itself.
    columns = [[label if label == label else None for label in column] for column in zip(*tuples, strict=True)]
    return Targets(
        len(Y), np.array(rows), columns, weights * row_weights[rows], names or list(range(len(columns))), flat
    )


def _weighted(row: Any) -> list[tuple[Any, float]]:
    if isinstance(row, Mapping):
        return list(row.items())
    if not isinstance(row, _SEQUENCES):
        return [((row,), 1.0)]
    if len(row) == 0 or isinstance(row[0], _SEQUENCES):
        return [(written, 1.0) for written in row]
    return [(row, 1.0)]


def sorted_labels(labels: set[Any]) -> list[Any]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def label_array(labels: Sequence[Any]) -> NDArray[Any]:
    """An array that keeps each label's type: NumPy alone would turn [1, "a"] into two strings."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(plain)) != len(plain):
        raise InputError("A field's classes must be distinct.")
    numeric = {type(label) for label in plain} in ({int}, {float}, {bool})
    return np.array(plain, dtype=None if numeric else object)
