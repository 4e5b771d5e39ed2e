"""A model on disk: one safetensors file, with JSON under the metadata key "tuplet". Loading runs no code."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tuplet.errors import InputError
from tuplet.io.atomic import replacing

FORMAT = 2
BUILT_IN = Path(__file__).parent.parent / "models"


class ModelFile(NamedTuple):
    kind: str
    metadata: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    format: int = FORMAT  # that it was read from


def checksum(arrays: Mapping[str, NDArray[Any]], metadata: Any = None, format: int = FORMAT) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}".encode())
        if format > 1:
            digest.update(arrays[name].dtype.name.encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def write_model(path: str | os.PathLike[str], model: ModelFile) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in model.arrays.items()}
    header = {"format": FORMAT, "kind": model.kind, "model": model.metadata}
    text = json.dumps(header | {"sha256": checksum(arrays, header)})
    with replacing(path) as file:
        file.write(save(arrays, metadata={"tuplet": text}))


def looks_like_model(path: Path) -> bool:
    """Whether a file starts as a model does, though the rest may be damaged."""
    with path.open("rb") as file:
        return file.read(64)[8:].startswith(b'{"__metadata__":{"tuplet":')


def read_model(path: str | os.PathLike[str], kind: str | None = None) -> ModelFile:
    """The model at `path`, which must be of `kind` if that is given."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["tuplet"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118, as it is no dict
        newer = header["format"] > FORMAT
        whole = newer or header.pop("sha256") == checksum(arrays, header, header["format"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        whole = False
    if not whole:
        raise InputError(f"{path} is damaged, or is not a Tuplet model.")
    if newer:
        raise InputError(
            f"{path} is in format {header['format']}, and this Tuplet reads up to {FORMAT}. Upgrade Tuplet."
        )
    if kind not in (None, header["kind"]):
        raise InputError(f"{path} holds a model of kind {header['kind']}, and this needs one of kind {kind}.")
    return ModelFile(header["kind"], header["model"], arrays, header["format"])
