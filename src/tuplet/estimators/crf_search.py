"""How a `ChainCRF` minimises its objective, and how it searches for the strengths (c1, c2) in that objective."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from tuplet.core.arrays import Blocks, Ints, Mask
from tuplet.core.blockwise import Blockwise
from tuplet.core.crf import ChainLoss
from tuplet.core.minibatch import Minibatch
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated, Fobos, Solution
from tuplet.estimators.checks import Seed
from tuplet.estimators.fitting import PENALTIES, SEARCH_SLACK
from tuplet.estimators.selection import Strength, Strengths, Trial, search

MINIBATCH_STEPS = 150  # of a trial, and at least as many for a final fit from scratch
_SAMPLED_ROWS = 5000  # the least that c1 is searched on, where there are many
_ROWS_AT_ONCE = 1000
_C1, _C2 = 0, 1  # positions in `Strengths`


class HeldOut(NamedTuple):
    """What the search for the strengths saw."""

    rows: Mask
    scores: dict[Strengths, float]  # mean log-likelihood of those rows, by (c1, c2)
    potentials: Potentials  # the best model that was fitted without them

    def __repr__(self) -> str:
        best = max(self.scores.values())
        return f"<HeldOut: {self.rows.sum():,} rows, {len(self.scores)} trials, best log-likelihood {best:.4g}>"


class Start(NamedTuple):
    """What the final fit begins with."""

    strengths: Strengths
    blocks: Blocks
    held_out: HeldOut | None = None  # if there was a search


@dataclass(frozen=True)
class Minimiser:
    """Puts a loss together with the penalty and the solver that a `ChainCRF`'s settings name."""

    solver: str
    penalty: str
    tol: float
    max_iter: int
    step: float
    random_state: Seed
    indicators_only: bool  # whether no field has label vectors

    @property
    def is_accelerated_ridge(self) -> bool:
        return self.solver == "accelerated" and self.penalty == "ridge"

    def __call__(
        self,
        loss: ChainLoss,
        strengths: Strengths,
        start: Blocks,
        on_step: Callable[[], None],
        *,
        tol: float,
        minibatch_steps: int = MINIBATCH_STEPS,
    ) -> Solution:
        penalty = PENALTIES[self.penalty].penalty
        penalties = loss.penalties(unary=penalty(strengths[_C1]), pairwise=penalty(strengths[_C2]))
        if self.solver == "minibatch":
            return Minibatch(minibatch_steps, check_random_state(self.random_state))(loss, penalties, start, on_step)
        if self.solver == "fobos":
            return Fobos(tol, self.max_iter, self.step)(loss, penalties, start, on_step)
        if self.is_accelerated_ridge and self.indicators_only:
            return Accelerated(tol, self.max_iter)(_blockwise(loss, start), penalties, start, on_step)
        return Accelerated(tol, self.max_iter)(loss, penalties, start, on_step)


def _blockwise(loss: ChainLoss, start: Blocks) -> Blockwise:
    # Each block of rows pays for all of W again, so wide features need long blocks.
    widest = max(len(weights) for weights in loss.split(start).unary)
    return Blockwise(loss, loss.curvature_of_indicators(), max(_ROWS_AT_ONCE, 4 * widest))


def search_strengths(
    minimise: Minimiser,
    loss: ChainLoss,
    held_out: Mask,
    c1: Strength,
    c2: Strength,
    on_step: Callable[[], None],
    *,
    only_the_guess: bool,
) -> Start:
    """Find each strength that is "auto" by its likelihood on the `held_out` rows, starting from a guess.

    Where trials are too slow, `only_the_guess` is tried. Where there are too few rows to hold any out, nothing is.
    """
    kind = PENALTIES[minimise.penalty]
    curvature = loss.split(loss.curvature)
    guess: Strengths = (
        _first_guess(c1, minimise.penalty, curvature.unary, loss.total_weight),
        _first_guess(c2, minimise.penalty, curvature.pairwise, loss.total_weight),
    )
    free = []
    if c1 == "auto":
        free.append(_C1)
    if c2 == "auto" and curvature.pairwise:
        free.append(_C2)
    training_rows = loss.observed[~held_out[loss.observed]]
    testing_rows = loss.observed[held_out[loss.observed]]
    if not (free and len(training_rows) and len(testing_rows)):
        return Start(guess, loss.start())

    training, testing = loss.of_rows(training_rows), loss.of_rows(testing_rows)
    start = training.start()
    if c1 == "auto" and minimise.is_accelerated_ridge and len(training_rows) >= 2 * _SAMPLED_ROWS:
        # A ridge is a prior on W, so the c1 of a sample suits the rest. Its fits are cheap, and need no slack.
        sample = loss.of_rows(_sample_rows(training_rows, minimise.random_state))
        sample_trials = _Trials(minimise, sample, testing, minimise.tol, on_step)
        guess, start = search(sample_trials.fit, guess, [_C1], start, kind.search_factor)
        free.remove(_C1)
    if only_the_guess:
        free.clear()

    trials = _Trials(minimise, training, testing, SEARCH_SLACK * minimise.tol, on_step)
    strengths, best = search(trials.fit, guess, free, start, kind.search_factor)
    is_tested = np.isin(np.arange(len(held_out)), testing_rows)
    return Start(strengths, best, HeldOut(is_tested, trials.log_likelihoods, training.potentials(best)))


def _first_guess(setting: Strength, penalty: str, curvatures: Blocks, total_weight: float) -> float:
    """The strength that was set, or else one that follows the scale of the data."""
    if setting != "auto":
        return float(setting)
    typical = [PENALTIES[penalty].penalty.typical_strength(curvature, total_weight) for curvature in curvatures]
    return max(typical, default=0) or 1.0


def _sample_rows(rows: Ints, random_state: Seed) -> Ints:
    count = max(_SAMPLED_ROWS, len(rows) // 5)
    return np.sort(check_random_state(random_state).choice(rows, count, replace=False))


class _Trials:
    """Fits to the `training` rows, judged on the `testing` rows."""

    def __init__(
        self, minimise: Minimiser, training: ChainLoss, testing: ChainLoss, tol: float, on_step: Callable[[], None]
    ) -> None:
        self._minimise = partial(minimise, training, on_step=on_step, tol=tol)
        self._starts_afresh = minimise.solver == "minibatch"  # or a later trial would win by its head start
        self._training = training
        self._testing = testing
        self.log_likelihoods: dict[Strengths, float] = {}

    def fit(self, strengths: Strengths, start: Blocks) -> Trial:
        if self._starts_afresh:
            start = self._training.start()
        blocks = self._minimise(strengths, start).blocks
        held_out_loss = self._testing.value(blocks) / self._testing.total_weight
        self.log_likelihoods[strengths] = -held_out_loss
        return Trial(strengths, held_out_loss, blocks)
