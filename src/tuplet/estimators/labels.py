"""Arrays of labels, such as an estimator's `classes_`. A label's position in one is its number."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tuplet.core.arrays import Floats
from tuplet.errors import InputError

Label: TypeAlias = Hashable
Labels: TypeAlias = NDArray[Any]  # of numbers if all labels are numbers of one type, else of objects


def label_array(labels: Iterable[Label]) -> Labels:
    """An array that keeps each label's type: NumPy alone would turn [1, "a"] into two strings."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(plain)) != len(plain):
        raise InputError("A field's classes must be distinct.")
    types = {type(label) for label in plain}
    if types in ({int}, {float}, {bool}):
        return np.array(plain)
    return np.array(plain, dtype=object)


def sorted_classes(labels: set[Label]) -> Labels:
    """The labels in order, with numbers before strings."""
    return label_array(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def label_numbers(classes: Labels) -> dict[Label, int]:
    return {label: number for number, label in enumerate(classes.tolist())}


def reindex(values: Floats, old: Labels, new: Labels, axis: int) -> Floats:
    """Rearrange an axis that follows the `old` labels to follow the `new` ones. An added label gets zeros."""
    old_numbers = label_numbers(old)
    padding = len(old)
    padded = np.insert(values, padding, 0, axis=axis)
    return padded.take([old_numbers.get(label, padding) for label in new.tolist()], axis=axis)
