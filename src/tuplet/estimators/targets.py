"""Read the forms that `ChainCRF` takes its tuples in.

A row of Y is one of these:

    "dog"                                       a label, where there is one field
    ("run", "dog")                              a tuple
    [("run", "dog"), ("sit", None)]             a list of tuples
    {("run", "dog"): 2.0, ("sit", None): 0.5}   a mapping from tuple to weight
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tuplet.core.arrays import Floats, Ints
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.errors import InputError
from tuplet.estimators.labels import Label, Labels, label_numbers, sorted_classes

TuplesLike: TypeAlias = ArrayLike | Sequence[object]

_SEQUENCES = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Targets:
    """m tuples as the caller wrote them, with None for an unknown field."""

    n_rows: int
    rows: Ints  # (m,) the row that each tuple belongs to
    columns: list[list[Label]]  # m labels for each field
    weights: Floats  # (m,)
    names: list[Hashable]  # of the fields: a data frame's columns, else 0, 1, …
    flat: bool  # whether each row was one label, with no field axis

    def classes(self, field: int) -> Labels:
        """The field's known labels that have a weight above zero, sorted."""
        weighted = {label for label, weight in zip(self.columns[field], self.weights, strict=True) if weight}
        return sorted_classes(weighted - {None})

    def encode(self, classes: Sequence[Labels], order: Sequence[int]) -> Tuples:
        """Label numbers in chain order. A label outside `classes` is unknown. Tuples that say nothing are dropped."""
        if len(classes) != len(self.columns):
            raise InputError(f"The tuples have {len(self.columns)} fields, and the model has {len(classes)}.")
        labels = np.empty((len(self.rows), len(order)), dtype=np.intp)
        for t, field in enumerate(order):
            numbers = label_numbers(classes[field])
            labels[:, t] = [numbers.get(label, UNKNOWN) for label in self.columns[field]]
        kept = (self.weights > 0) & (labels != UNKNOWN).any(axis=1)
        if not kept.any():
            raise InputError("No tuple has both a known label and a weight above zero.")
        return Tuples(self.rows[kept], labels[kept], self.weights[kept])


def read_targets(Y: TuplesLike | None, sample_weight: ArrayLike | None = None) -> Targets:
    """The tuples of Y, each with its own weight times its row's `sample_weight`."""
    if Y is None:
        raise InputError("ChainCRF requires y to be passed, but the target y is None.")
    y_rows = _as_rows(Y)
    rows, tuples, weights = [], [], []
    for number, row in enumerate(y_rows):
        for labels, weight in _weighted_tuples(row):
            rows.append(number)
            tuples.append(labels)
            weights.append(weight)
    columns = _columns(tuples)

    row_weights = np.ones(len(y_rows)) if sample_weight is None else _checked_weights(sample_weight)
    if row_weights.shape != (len(y_rows),):
        raise InputError(f"sample_weight has shape {row_weights.shape}, and Y has {len(y_rows)} rows.")
    return Targets(
        n_rows=len(y_rows),
        rows=np.array(rows),
        columns=columns,
        weights=_checked_weights(weights) * row_weights[rows],
        names=list(getattr(Y, "columns", range(len(columns)))),
        flat=not any(isinstance(row, (Mapping, *_SEQUENCES)) for row in y_rows),
    )


def _as_rows(Y: TuplesLike) -> list[object]:
    if hasattr(Y, "notna") and hasattr(Y, "astype"):  # pandas has several kinds of missing value
        Y = Y.astype(object).where(Y.notna(), None)
    if hasattr(Y, "__array__"):
        return np.asarray(Y).tolist()
    return list(Y)  # type: ignore[arg-type]


def _weighted_tuples(row: object) -> Iterator[tuple[Sequence[Label], float]]:
    """Each tuple of one row of Y, with its weight."""
    if isinstance(row, Mapping):
        weighted = list(row.items())
    elif not isinstance(row, _SEQUENCES):
        weighted = [((row,), 1.0)]
    elif len(row) == 0 or isinstance(row[0], _SEQUENCES):
        weighted = [(labels, 1.0) for labels in row]
    else:
        weighted = [(row, 1.0)]
    for labels, weight in weighted:
        if not isinstance(labels, _SEQUENCES):
            raise InputError("A row of Y must be labels, a list of tuples, or a mapping from tuple to weight.")
        yield tuple(labels), weight


def _columns(tuples: Sequence[Sequence[Label]]) -> list[list[Label]]:
    """The tuples' labels, field by field, with None in place of NaN."""
    lengths = {len(labels) for labels in tuples}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError(f"Y needs tuples, all with the same number of fields. Their lengths are {sorted(lengths)}.")
    columns = []
    for column in zip(*tuples, strict=True):
        # NaN is the one value that differs from itself.
        columns.append([label if label == label else None for label in column])
    return columns


def _checked_weights(weights: ArrayLike) -> Floats:
    array = np.asarray(weights, dtype=float)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError("Weights must be finite and not negative.")
    return array
