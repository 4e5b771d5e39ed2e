"""Which lines to ask the user about first."""

from collections.abc import Iterable

import numpy as np

from tuplet.records.results import Alignment


def teaching_order(alignments: Iterable[Alignment], seed: int = 0) -> list[int]:
    """The positions of the alignments, starting with the lines whose answers would teach most.

    Lines are drawn at random, in proportion to their uncertainty, since the most uncertain ones alone would be too
    much alike. The same `seed` gives the same order.
    """
    uncertainties = np.array([_uncertainty(alignment) for alignment in alignments])
    # Sorting by exponential variables with these rates is weighted sampling without replacement.
    arrivals = np.random.default_rng(seed).exponential(size=len(uncertainties)) / (uncertainties + 1e-12)
    return np.argsort(arrivals).tolist()


def _uncertainty(alignment: Alignment) -> float:
    """Σ p(1 − p), over the line's candidates."""
    probabilities = (candidate["probability"] for candidate in alignment["candidates"])
    return sum(p * (1 - p) for p in probabilities)
