"""Label photos with who does what where, and link sentences to the rows of a table that they describe.

Photos: `Annotator` labels, searches and learns; `Sidecars` writes keywords; `TupleExtractor` reads captions.
Text beside a table: `align` does it in one call, with `join_tables` and `Aligner`.
Feature vectors: `ChainCRF` and `CandidateRanker` are scikit-learn estimators.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tuplet.errors import InputError, TupletError
from tuplet.progress import Progress

__version__ = "0.2.0"
__all__ = [
    "Aligner",
    "Annotator",
    "CandidateRanker",
    "ChainCRF",
    "InputError",
    "Progress",
    "Results",
    "Sidecars",
    "TupleExtractor",
    "TupletError",
    "align",
    "describe",
    "join_tables",
    "load",
    "teaching_order",
]

# The rest are imported on first use, so that `tuplet --help` does not wait for NumPy or scikit-learn.
_MODULES = {
    "Aligner": "tuplet.records.aligner",
    "Annotator": "tuplet.photos.annotator",
    "CandidateRanker": "tuplet.estimators.candidate_ranker",
    "ChainCRF": "tuplet.estimators.chain_crf",
    "Results": "tuplet.results.collection",
    "Sidecars": "tuplet.photos.sidecars",
    "TupleExtractor": "tuplet.captions.extractor",
    "align": "tuplet.records.task",
    "describe": "tuplet.reports.inspection",
    "join_tables": "tuplet.records.join",
    "load": "tuplet.loading",
    "teaching_order": "tuplet.records.queue",
}

if TYPE_CHECKING:
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.estimators.candidate_ranker import CandidateRanker
    from tuplet.estimators.chain_crf import ChainCRF
    from tuplet.loading import load
    from tuplet.photos.annotator import Annotator
    from tuplet.photos.sidecars import Sidecars
    from tuplet.records.aligner import Aligner
    from tuplet.records.join import join_tables
    from tuplet.records.queue import teaching_order
    from tuplet.records.task import align
    from tuplet.reports.inspection import describe
    from tuplet.results.collection import Results
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tuplet' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
