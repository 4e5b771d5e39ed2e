"""Open a model file of any kind."""

import os
from pkgutil import resolve_name
from typing import Any

from tuplet.errors import InputError
from tuplet.io.model_file import read_model

# By name, since each kind of model needs other libraries, and only the one in the file should be imported.
_CLASSES = {
    "aligner": "tuplet.records.aligner:Aligner",
    "annotator": "tuplet.photos.annotator:Annotator",
    "candidate_ranker": "tuplet.estimators.candidate_ranker:CandidateRanker",
    "chain_crf": "tuplet.estimators.chain_crf:ChainCRF",
    "extractor": "tuplet.captions.extractor:TupleExtractor",
}


def load(path: str | os.PathLike[str]) -> Any:
    """The `Annotator`, `Aligner`, `TupleExtractor`, `ChainCRF` or `CandidateRanker` that was saved at `path`."""
    kind = read_model(path).kind
    if kind not in _CLASSES:
        raise InputError(f"{path} holds a model of kind {kind}, which this Tuplet does not know. Upgrade Tuplet.")
    return resolve_name(_CLASSES[kind]).load(path)
