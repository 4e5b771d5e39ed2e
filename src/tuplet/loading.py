"""Open a model file of any kind."""

import os
from typing import Any

import tuplet
from tuplet.errors import InputError
from tuplet.io.model_file import read_model

_CLASSES = {"annotator": "Annotator", "chain_crf": "ChainCRF", "extractor": "TupleExtractor"}


def load(path: str | os.PathLike[str]) -> Any:
    """The `Annotator`, `ChainCRF` or `TupleExtractor` that was saved at `path`."""
    kind = read_model(path).kind
    if kind not in _CLASSES:
        raise InputError(f"{path} holds a model of kind {kind}, which this Tuplet does not know. Upgrade Tuplet.")
    return getattr(tuplet, _CLASSES[kind]).load(path)
