"""A photo model as a model file."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.potentials import Potentials
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model
from tuplet.photos.fields import Field
from tuplet.photos.model import Doubt, PhotoModel

KIND = "annotator"
_MOST_EXACT = 4000  # labels. A model with more keeps its matrices in 8 bits, which moves a score by about 0.01.
_SCALE = ".scale"


def open_model(path: str | os.PathLike[str]) -> PhotoModel:
    return from_file(read_model(path, KIND))


@cache
def built_in_model() -> PhotoModel:
    return open_model(BUILT_IN / "annotator.safetensors")


def to_file(model: PhotoModel) -> ModelFile:
    metadata = {
        "encoder": {"name": model.encoder.name, "revision": model.encoder.revision},
        "fields": [_field_metadata(field) for field in model.fields.values()],
        "doubt_limit": model.doubt.limit,
        "always_complete": model.always_complete,
        "exact": model.exact,
        "training": model.training,
    }
    arrays = {
        "centre": model.centre,
        "spread": model.spread.astype(np.float16),
        "doubt.non_photos": model.doubt.non_photos.astype(np.float16),
        "doubt.photos": model.doubt.photos.astype(np.float16),
    }
    texts = {f"text.{n}": field.text for n, field in enumerate(model.fields.values())}
    if sum(map(len, texts.values())) <= _MOST_EXACT:
        arrays |= model.potentials.to_arrays() | {name: text.astype(np.float16) for name, text in texts.items()}
        return ModelFile(KIND, metadata, arrays)
    arrays |= {f"bias.{t}": bias for t, bias in enumerate(model.potentials.biases)}
    for name, text in texts.items():
        arrays |= _quantised(name, text, axis=1)
    for part, matrices in {"weights": model.potentials.weights, "pairwise": model.potentials.pairwise}.items():
        for t, matrix in enumerate(matrices):
            arrays |= _quantised(f"{part}.{t}", matrix, axis=0)
    return ModelFile(KIND, metadata, arrays)


def from_file(file: ModelFile) -> PhotoModel:
    if file.format == 1:
        file = _from_format_1(file)
    metadata, arrays = file.metadata, _as_floats(file.arrays)
    fields = [_field(stored, arrays[f"text.{n}"]) for n, stored in enumerate(metadata["fields"])]
    return PhotoModel(
        Pretrained(**metadata["encoder"]),
        {field.name: field for field in fields},
        Potentials.from_arrays(arrays),
        arrays["centre"],
        arrays["spread"],
        Doubt(arrays["doubt.non_photos"], arrays["doubt.photos"], metadata["doubt_limit"]),
        metadata["training"],
        metadata["always_complete"],
        metadata.get("exact", False),
    )


def _field_metadata(field: Field) -> dict[str, Any]:
    return {
        "name": field.name,
        "classes": field.classes,
        "shown": field.shown,
        "strength": field.strength,
        "calibration": field.calibration,
        "aliases": field.aliases,
        "offsets": field.offsets,
        "broader": field.broader,
        "specific": sorted(field.specific),
    }


def _field(stored: Mapping[str, Any], text: Floats) -> Field:
    return Field(text=text, **stored)


def _from_format_1(file: ModelFile) -> ModelFile:
    """It told photos from other pictures by its own labels, but for the places."""
    metadata, arrays = file.metadata, file.arrays
    none = arrays["scenery"][:0]
    subjects = [arrays[f"text.{n}"][1:] for n, field in enumerate(metadata["fields"]) if field["name"] != "locative"]
    return ModelFile(
        KIND,
        metadata | {"doubt_limit": metadata["most_emptiness"], "always_complete": True, "exact": True},
        arrays | {"spread": none, "doubt.non_photos": arrays["scenery"], "doubt.photos": np.vstack([none, *subjects])},
    )


def _quantised(name: str, matrix: Floats, axis: int) -> dict[str, Floats]:
    """In 8 bits, with a scale for each label."""
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-20) / 127
    return {name: np.rint(matrix / scale).astype(np.int8), name + _SCALE: scale.astype(np.float32)}


def _as_floats(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    floats = {}
    for name, array in arrays.items():
        if name + _SCALE in arrays:
            floats[name] = array * arrays[name + _SCALE]
        else:
            floats[name] = array.astype(np.float32) if array.dtype == np.float16 else array
    return floats
