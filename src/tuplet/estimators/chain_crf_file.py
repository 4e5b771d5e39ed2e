"""A fitted ChainCRF as a model file, with every setting, so that a loaded one can be cloned and refitted."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from tuplet.core.potentials import Potentials, pack, unpack
from tuplet.errors import InputError
from tuplet.estimators.targets import label_array
from tuplet.io.model_file import ModelFile

Estimator = TypeVar("Estimator")

_FITTED = [
    "fields_", "flat_", "order_", "classes_", "c1_", "c2_", "prior_strengths_", "history_", "n_iter_", "optimality_",
    "n_features_in_", "feature_names_in_",
]  # fmt: skip


def to_file(crf: Any) -> ModelFile:
    arrays = crf.potentials_.to_arrays() | pack("W", crf.coef_) | pack("Z", crf.pairwise_coef_)
    values = crf.get_params() | {name: getattr(crf, name) for name in _FITTED if hasattr(crf, name)}
    return ModelFile(crf.KIND, {name: _to_json(value, name, arrays) for name, value in values.items()}, arrays)


def restore(crf: Estimator, file: ModelFile) -> Estimator:
    values = {name: _from_json(value, file.arrays) for name, value in file.metadata.items()}
    vars(crf).update(
        values,
        potentials_=Potentials.from_arrays(file.arrays),
        coef_=unpack("W", file.arrays),
        pairwise_coef_=unpack("Z", file.arrays),
        held_out_=None,
    )
    return crf


def _to_json(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """`value` as JSON. Its numeric arrays go into `arrays`, and a one-key object stands for each non-JSON type."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, Mapping):
        return {"dict": _to_json(list(value.items()), name, arrays)}
    if sparse.issparse(value):
        matrix = sparse.csr_array(value)
        return {"sparse": _to_json([matrix.data, matrix.indices, matrix.indptr, matrix.shape], name, arrays)}
    if isinstance(value, list | tuple | range):
        return [_to_json(item, f"{name}.{number}", arrays) for number, item in enumerate(value)]
    if not hasattr(value, "__array__"):
        raise InputError(f"{name} is a {type(value).__name__}. A model file holds only numbers and strings.")
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        return {"labels": _to_json(array.tolist(), name, arrays)}
    arrays[name] = array
    return {"array": name}


def _from_json(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [_from_json(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _from_json(content, arrays)
    if kind == "sparse":
        return sparse.csr_array(tuple(content[:3]), shape=tuple(content[3]))
    return dict(content) if kind == "dict" else label_array(content) if kind == "labels" else arrays[content]
