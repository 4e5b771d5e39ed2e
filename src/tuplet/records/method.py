"""What `Aligner` needs of a method of alignment."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.progress import Progress
from tuplet.records.batch import Batch
from tuplet.text.terms import Term

Explain = Callable[[Ints], dict[int, set[Term]]]  # from some links' numbers to the terms that support each


class Scores(NamedTuple):
    """A method's verdict on each link of a batch."""

    probabilities: Floats
    chosen: Mask
    explain: Explain


class Method(Protocol):
    @property
    def wide(self) -> int:
        """The most distinct candidates that it scores in full. A line with more gets a shortlist."""

    @property
    def threshold(self) -> float | None:
        """The probability above which it chooses a link, or None if it chooses by a rule."""

    @property
    def trust(self) -> float:
        """The weight, from 0 to 1, of what it learnt against what it knew in advance."""

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        """Learn, and score the same batch. The batch has at least one link."""

    def score(self, batch: Batch) -> Scores:
        """Score a new batch, which has at least one link."""


class NoMethod:
    """Stands in for a method where there was nothing to learn from, or is nothing to score. It links nothing."""

    wide = 0
    threshold = None
    trust = 0.0

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        return self.score(batch)

    def score(self, batch: Batch) -> Scores:
        return Scores(np.zeros(batch.n_links), np.zeros(batch.n_links, bool), no_explanation)


def no_explanation(links: Ints) -> dict[int, set[Term]]:
    return {}
