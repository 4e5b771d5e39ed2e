"""Which lines to ask the user about first."""

from collections.abc import Iterable

import numpy as np

from tuplet.records.results import Alignment


def teaching_order(alignments: Iterable[Alignment], seed: int = 0) -> list[int]:
    """The lines' positions, those first whose answers would teach most.

    They are drawn in proportion to their doubt, Σ p(1 − p). The most doubtful alone would be too alike.
    """
    doubts = np.array([sum(c["probability"] * (1 - c["probability"]) for c in a["candidates"]) for a in alignments])
    waits = np.random.default_rng(seed).exponential(size=len(doubts)) / (doubts + 1e-12)
    return np.argsort(waits).tolist()
