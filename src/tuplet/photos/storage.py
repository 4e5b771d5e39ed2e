"""A photo model as a model file.

The metadata holds the fields' classes and settings. The arrays are the potentials, the photos' centre and spread, the
prompts of `Doubt`, and `text.N`, the text vectors of the Nth field. An array in 8 bits has a twin, `NAME.scale`.
"""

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
    """The model in a file of any format that Tuplet has written."""
    return from_file(read_model(path, KIND))


@cache
def built_in_model() -> PhotoModel:
    """The model that comes with Tuplet. It is read once."""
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
        arrays |= model.potentials.to_arrays()
        arrays |= {name: text.astype(np.float16) for name, text in texts.items()}
    else:
        arrays |= _in_8_bits(model.potentials, texts)
    return ModelFile(KIND, metadata, arrays)


def from_file(file: ModelFile) -> PhotoModel:
    if file.format == 1:
        file = _from_format_1(file)
    metadata = file.metadata
    arrays = _as_floats(file.arrays)
    fields = [Field(text=arrays[f"text.{n}"], **stored) for n, stored in enumerate(metadata["fields"])]
    return PhotoModel(
        encoder=Pretrained(**metadata["encoder"]),
        fields={field.name: field for field in fields},
        potentials=Potentials.from_arrays(arrays),
        centre=arrays["centre"],
        spread=arrays["spread"],
        doubt=Doubt(arrays["doubt.non_photos"], arrays["doubt.photos"], metadata["doubt_limit"]),
        training=metadata["training"],
        always_complete=metadata["always_complete"],
        exact=metadata.get("exact", False),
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


def _from_format_1(file: ModelFile) -> ModelFile:
    """Format 1 had no spread, and no prompts for photos: its own labels, other than locatives, stood for those."""
    no_rows = file.arrays["scenery"][:0]
    photo_prompts = [no_rows]
    for n, field in enumerate(file.metadata["fields"]):
        if field["name"] != "locative":
            photo_prompts.append(file.arrays[f"text.{n}"][1:])
    metadata = {"doubt_limit": file.metadata["most_emptiness"], "always_complete": True, "exact": True}
    arrays = {"spread": no_rows, "doubt.non_photos": file.arrays["scenery"], "doubt.photos": np.vstack(photo_prompts)}
    return ModelFile(KIND, file.metadata | metadata, file.arrays | arrays)


def _in_8_bits(potentials: Potentials, texts: Mapping[str, Floats]) -> dict[str, Floats]:
    """The arrays that grow with the labels. Each label has its own scale, and the biases stay exact."""
    arrays = {f"bias.{t}": bias for t, bias in enumerate(potentials.biases)}
    for name, text in texts.items():
        arrays |= _quantised(name, text, axis=1)
    for t, weights in enumerate(potentials.weights):
        arrays |= _quantised(f"weights.{t}", weights, axis=0)
    for t, pairwise in enumerate(potentials.pairwise):
        arrays |= _quantised(f"pairwise.{t}", pairwise, axis=0)
    return arrays


def _quantised(name: str, matrix: Floats, axis: int) -> dict[str, Floats]:
    """The matrix in 8 bits and its scales, so that the largest entry along `axis` is ±127."""
    largest = np.abs(matrix).max(axis=axis, keepdims=True)
    scale = np.maximum(largest, 1e-20) / 127
    return {name: np.rint(matrix / scale).astype(np.int8), name + _SCALE: scale.astype(np.float32)}


def _as_floats(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    floats = {}
    for name, array in arrays.items():
        if name + _SCALE in arrays:
            floats[name] = array * arrays[name + _SCALE]
        elif array.dtype == np.float16:
            floats[name] = array.astype(np.float32)
        else:
            floats[name] = array
    return floats
