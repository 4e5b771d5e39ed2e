"""Which photos' answers would teach most: those that the model doubts, and that stand for many others like them."""

import numpy as np

from tuplet.core.arrays import Floats


def most_telling(vectors: Floats, doubts: Floats, answered: Floats, count: int) -> list[int]:
    """The `count` rows of `vectors` to ask about, the most useful first, by greedy facility location.

    An answer for photo i covers photo j by their similarity, and each pick is the one that adds most to
    Σ_j doubts[j] · max_i similarity(i, j), where i runs over the picks so far and the `answered` vectors.
    """
    centre = vectors.mean(axis=0)
    units = _unit_rows(vectors - centre)
    similarity = (units @ units.T).clip(0)
    coverage = (units @ _unit_rows(answered - centre).T).max(axis=1, initial=0)  # the max_i above, for each j
    gains = (similarity - coverage).clip(0) @ doubts
    picks: list[int] = []
    for _ in range(min(count, len(vectors))):
        gains[picks] = -np.inf
        pick = int(gains.argmax())
        picks.append(pick)
        # Where the pick raises the coverage, no other photo can still gain the part between the old and the new.
        raised = np.flatnonzero(similarity[pick] > coverage)
        old, new = coverage[raised], similarity[pick, raised]
        gains -= (similarity[:, raised].clip(old, new) - old) @ doubts[raised]
        coverage[raised] = new
    return picks


def _unit_rows(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
