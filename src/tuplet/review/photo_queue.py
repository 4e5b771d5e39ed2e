"""Which photos' answers would teach most: those that the model doubts, and that stand for many others like them."""

import numpy as np

from tuplet.core.arrays import Floats


def most_telling(vectors: Floats, doubts: Floats, answered: Floats, count: int) -> list[int]:
    """Rows of `vectors`, by greedy facility location.

    An answer for photo i covers photo j by their likeness, and each pick is the one that adds most to
    Σ_j doubt_j · max_i likeness(i, j), where i also runs over the `answered` vectors.
    """
    centre = vectors.mean(axis=0)
    units = _units(vectors - centre)
    likeness = (units @ units.T).clip(0)
    covered = (units @ _units(answered - centre).T).max(axis=1, initial=0)
    gains = (likeness - covered).clip(0) @ doubts
    picks: list[int] = []
    for _ in range(min(count, len(vectors))):
        gains[picks] = -np.inf
        pick = int(gains.argmax())
        picks.append(pick)
        better = np.flatnonzero(likeness[pick] > covered)
        gains -= (likeness[:, better].clip(covered[better], likeness[pick, better]) - covered[better]) @ doubts[better]
        covered[better] = likeness[pick, better]
    return picks


def _units(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
