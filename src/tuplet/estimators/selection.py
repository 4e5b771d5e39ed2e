"""Choose penalty strengths on held-out rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tuplet.core.arrays import Blocks, Mask

_SHARE = 0.2
_MOST_ROWS = 5000  # more would measure no better, and would be missed in training
_MOST_MOVES = 8  # of one strength, in one direction
_WORTHWHILE = 1e-4  # held-out loss per observation

Strengths = tuple[float, ...]


def held_out_rows(groups: Sequence[Hashable], random_state: Any) -> Mask:
    """About a fifth of the rows, in whole groups. There are none if the rows cannot be split so."""
    numbers: dict[Hashable, int] = {}
    group_of = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    sizes = np.bincount(group_of)
    wanted = min(_SHARE * len(group_of), _MOST_ROWS)
    order = check_random_state(random_state).permutation(len(sizes))
    order = order[sizes[order] <= 2 * wanted]
    return np.isin(group_of, order[np.cumsum(sizes[order]) - sizes[order] < wanted])


def search(
    fit: Callable[[Strengths, Blocks], tuple[float, Blocks]],
    guess: Strengths,
    free: Sequence[int],
    start: Blocks,
    factor: float,
) -> tuple[Strengths, Blocks]:
    """Walk each free strength by `factor`, downhill in the held-out loss that `fit` returns.

    Every fit starts from the best so far. Returns the strengths, each refined by a parabola through
    its last three losses, and the best fit.
    """
    best = guess
    lowest, blocks = fit(best, start)
    shifts = [0.0] * len(guess)
    for index in free:
        losses, at = {0: lowest}, 0
        origin = best
        for direction in (-1, 1) if index == 0 else (1, -1):  # c1 mostly ends under its guess, and c2 over it
            while at + direction not in losses and abs(at) < _MOST_MOVES:
                trial = (*origin[:index], origin[index] * factor ** (at + direction), *origin[index + 1 :])
                losses[at + direction], fitted = fit(trial, blocks)
                if losses[at + direction] > lowest - _WORTHWHILE:
                    break
                at += direction
                best, lowest, blocks = trial, losses[at], fitted
        if {at - 1, at + 1} <= losses.keys() and (bend := losses[at - 1] + losses[at + 1] - 2 * lowest) > 0:
            shifts[index] = float(np.clip((losses[at - 1] - losses[at + 1]) / (2 * bend), -0.5, 0.5))
    return tuple(strength * factor**shift for strength, shift in zip(best, shifts, strict=True)), blocks
