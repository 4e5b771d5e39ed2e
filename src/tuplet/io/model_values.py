"""Nested Python values as a model file holds them: JSON, and named arrays beside it.

A one-key object stands for each type that JSON lacks:

    {"tuple": [items]}
    {"dict": [[key, value], …]}                 since a key may be other than a string
    {"array": name}                             numbers, which are in the arrays under that name
    {"labels": [items]}                         an array of anything else
    {"sparse": [data, indices, indptr, shape]}  a CSR matrix
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuplet.core.potentials import pack, unpack
from tuplet.errors import InputError

Arrays = dict[str, NDArray[Any]]


def to_json(value: object, arrays: Arrays) -> Any:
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
    return _array_to_json(np.asarray(value), arrays)


def _array_to_json(array: NDArray[Any], arrays: Arrays) -> dict[str, Any]:
    if array.dtype.kind not in "biuf":
        return {"labels": to_json(array.tolist(), arrays)}
    name = str(len(arrays))
    if array.ndim == 2 and array.dtype in (np.float32, np.float64):
        arrays |= pack(name, [array])  # as two factors, if its rank is low
    else:
        arrays[f"{name}.0"] = array  # where `unpack` looks for it
    return {"array": name}


def from_json(value: object, arrays: Arrays) -> Any:
    """The value that `to_json` was given, with a list for a range and None for a random state."""
    if isinstance(value, list):
        return [from_json(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, stored)] = value.items()
    content = from_json(stored, arrays)
    match kind:
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "array":
            return unpack(content, arrays)[0]
        case "sparse":
            from scipy import sparse

            data, indices, indptr, shape = content
            return sparse.csr_array((data, indices, indptr), shape=shape)
        case _:  # "labels"
            return np.array(content, dtype=object)
