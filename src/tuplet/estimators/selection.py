"""Choose penalty strengths on held-out rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from tuplet.core.arrays import Blocks, Mask
from tuplet.estimators.checks import Seed

_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 5000  # rows. More would measure no better, and would be missed in training
_MAX_MOVES = 8  # of one strength, in one direction
_MIN_GAIN = 1e-4  # in held-out loss per observation, for a move to count

Strength: TypeAlias = float | str  # as a setting: a number, or "auto"
Strengths: TypeAlias = tuple[float, ...]


class Trial(NamedTuple):
    """A fit to the rows that are not held out."""

    strengths: Strengths
    held_out_loss: float
    blocks: Blocks


FitTrial: TypeAlias = Callable[[Strengths, Blocks], Trial]  # fits with these strengths, from this start


def held_out_rows(groups: Iterable[Hashable], random_state: Seed) -> Mask:
    """Draw about a fifth of the rows, in whole groups. There are none if the rows cannot be split so."""
    group_numbers: dict[Hashable, int] = {}
    group_of_row = np.array([group_numbers.setdefault(group, len(group_numbers)) for group in groups])
    sizes = np.bincount(group_of_row)
    wanted = min(_HELD_OUT_SHARE * len(group_of_row), _MAX_HELD_OUT)

    shuffled = check_random_state(random_state).permutation(len(sizes))
    eligible = shuffled[sizes[shuffled] <= 2 * wanted]
    rows_before = np.cumsum(sizes[eligible]) - sizes[eligible]
    return np.isin(group_of_row, eligible[rows_before < wanted])


def search(
    fit: FitTrial, guess: Strengths, free: Sequence[int], start: Blocks, factor: float
) -> tuple[Strengths, Blocks]:
    """Multiply or divide each strength in turn by `factor`, for as long as the held-out loss falls.

    Only the strengths at the positions in `free` move. Returns the strengths, each refined by a parabola through its
    best three losses, and the parameters of the best trial.
    """
    best = fit(guess, start)
    refined = list(guess)
    for index in free:
        best, refinement = _walk(fit, best, index, factor)
        refined[index] = best.strengths[index] * factor**refinement
    return tuple(refined), best.blocks


def _walk(fit: FitTrial, best: Trial, index: int, factor: float) -> tuple[Trial, float]:
    """The best trial along one strength, and the power of `factor` by which a parabola would move it further."""
    origin = best.strengths
    losses = {0: best.held_out_loss}  # by the power of `factor` that was tried
    power = 0
    directions = (-1, 1) if index == 0 else (1, -1)  # c1 mostly ends under its guess, and c2 over it
    for direction in directions:
        while power + direction not in losses and abs(power) < _MAX_MOVES:
            strengths = list(origin)
            strengths[index] *= factor ** (power + direction)
            trial = fit(tuple(strengths), best.blocks)
            losses[power + direction] = trial.held_out_loss
            if trial.held_out_loss > best.held_out_loss - _MIN_GAIN:
                break
            power += direction
            best = trial
    return best, _parabola_minimum(losses, power)


def _parabola_minimum(losses: Mapping[int, float], middle: int) -> float:
    """How far from `middle` the parabola through it and its neighbours is lowest, up to half a step either way."""
    if middle - 1 not in losses or middle + 1 not in losses:
        return 0.0
    below, above = losses[middle - 1], losses[middle + 1]
    second_difference = below + above - 2 * losses[middle]
    if second_difference > 0:
        return float(np.clip((below - above) / (2 * second_difference), -0.5, 0.5))
    return 0.0
