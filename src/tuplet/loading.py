"""Open a model file of any kind."""

import os
from typing import Any

import tuplet
from tuplet.errors import InputError
from tuplet.io.model_file import read_model

_CLASSES = {
    "aligner": "Aligner",
    "candidate_ranker": "CandidateRanker",
    "annotator": "Annotator",
    "chain_crf": "ChainCRF",
    "extractor": "TupleExtractor",
}


def load(path: str | os.PathLike[str]) -> Any:
    """The object that was saved at `path`."""
    kind = read_model(path).kind
    if kind not in _CLASSES:
        raise InputError(f"{path} holds a model of kind {kind}, which this Tuplet does not know. Upgrade Tuplet.")
    return getattr(tuplet, _CLASSES[kind]).load(path)
