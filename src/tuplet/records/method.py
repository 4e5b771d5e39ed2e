"""What `Aligner` needs of a method of alignment."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.progress import Progress
from tuplet.records.batch import Batch
from tuplet.text.terms import Term

Explain = Callable[[Ints], dict[int, set[Term]]]  # from links to the terms that speak for each


class Scores(NamedTuple):
    """For each link of a batch."""

    probabilities: Floats
    chosen: Mask
    explain: Explain


class Method(Protocol):
    @property
    def wide(self) -> int:
        """The most distinct candidates that it scores in full. A line with more gets a shortlist."""

    @property
    def threshold(self) -> float | None:
        """The probability from which it chooses a link, unless it chooses by a rule."""

    @property
    def trust(self) -> float:
        """The weight, from 0 to 1, of what it learnt against what it knew in advance."""

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        """Learn, and score the same batch. It has a link at least."""

    def score(self, batch: Batch) -> Scores: ...
