"""Turn photos and sentences into structured tuples, learning from loose supervision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Aligner", "Annotator", "CandidateRanker", "ChainCRF", "TupleExtractor", "align", "load"]

if TYPE_CHECKING:
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.estimators.candidate_ranker import CandidateRanker
    from tuplet.estimators.chain_crf import ChainCRF
    from tuplet.loading import load
    from tuplet.photos.annotator import Annotator
    from tuplet.records.aligner import Aligner
    from tuplet.records.one_call import align

# Imported on first use, so that `tuplet --help` does not wait for NumPy or scikit-learn.
_HOMES = {
    "Aligner": "records.aligner",
    "Annotator": "photos.annotator",
    "CandidateRanker": "estimators.candidate_ranker",
    "ChainCRF": "estimators.chain_crf",
    "TupleExtractor": "captions.extractor",
    "align": "records.one_call",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuplet' has no attribute {name!r}")
    return getattr(import_module(f"tuplet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
