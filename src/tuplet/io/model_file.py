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
    metadata: dict[str, Any]  # whatever JSON can hold
    arrays: dict[str, NDArray[Any]]
    format: int = FORMAT  # of the file that it was read from

    def __repr__(self) -> str:
        return f"ModelFile(kind={self.kind!r}, format={self.format}, {len(self.arrays)} arrays)"


def checksum(arrays: Mapping[str, NDArray[Any]], metadata: object = None, format: int = FORMAT) -> str:
    """The SHA-256 of arrays and their metadata. Format 1 left the arrays' types out of it."""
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
        file.seek(8)  # past the length of the header
        return file.read(64).startswith(b'{"__metadata__":{"tuplet":')


def read_model(path: str | os.PathLike[str], kind: str | None = None) -> ModelFile:
    """The model at `path`, which must be of `kind` if that is given."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["tuplet"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118, as it is no dict
        is_newer = header["format"] > FORMAT  # and so may have another checksum
        is_damaged = not is_newer and not _matches_checksum(header, arrays)
    except (SafetensorError, KeyError, TypeError, ValueError):
        is_damaged = True
    if is_damaged:
        raise InputError(f"{path} is damaged, or is not a Tuplet model.")
    if is_newer:
        raise InputError(
            f"{path} is in format {header['format']}, and this Tuplet reads up to {FORMAT}. Upgrade Tuplet."
        )
    if kind not in (None, header["kind"]):
        raise InputError(f"{path} holds a model of kind {header['kind']}, and this needs one of kind {kind}.")
    return ModelFile(header["kind"], header["model"], arrays, header["format"])


def _matches_checksum(header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bool:
    stored = header["sha256"]
    rest = {key: value for key, value in header.items() if key != "sha256"}
    return stored == checksum(arrays, rest, header["format"])
