"""Nested Python values as JSON and named arrays. A one-key object stands for each type that JSON lacks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuplet.core.potentials import pack, unpack
from tuplet.errors import InputError


def to_json(value: Any, arrays: dict[str, Any]) -> Any:
    """`value` as JSON. Its numeric arrays are added to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, list | range):
        return [to_json(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": to_json(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": to_json([list(pair) for pair in value.items()], arrays)}
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        return {"sparse": to_json([matrix.data, matrix.indices, matrix.indptr, matrix.shape], arrays)}
    if not hasattr(value, "__array__"):
        raise InputError(f"A model file holds only numbers and strings, not a {type(value).__name__}.")
    array, name = np.asarray(value), str(len(arrays))
    if array.dtype.kind not in "biuf":
        return {"labels": to_json(array.tolist(), arrays)}
    factored = array.ndim == 2 and array.dtype in (np.float32, np.float64)
    arrays |= pack(name, [array]) if factored else {f"{name}.0": array}
    return {"array": name}


def from_json(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [from_json(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = from_json(content, arrays)
    if kind == "sparse":
        from scipy import sparse

        return sparse.csr_array(tuple(content[:3]), shape=content[3])
    if kind == "array":
        return unpack(content, arrays)[0]
    return dict(content) if kind == "dict" else tuple(content) if kind == "tuple" else np.array(content, dtype=object)
