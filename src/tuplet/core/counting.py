"""Binary variables in runs, with a factor on how many of each run are on.

    P(y) ∝ Π_i exp(logit_i y_i) × Π_runs factors[min(Σ_{i in run} y_i, K)]

Time and memory are O(nK²) for n variables, or less: runs of about one length are handled together.
"""

from collections.abc import Iterator

import numpy as np

from tuplet.core.arrays import Floats, Ints


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probabilities: Floats, margin: float = 1e-9) -> Floats:
    """Finite, since the probabilities are kept `margin` away from 0 and 1."""
    return np.log((probabilities + margin) / (1 - np.minimum(probabilities, 1) + margin))


class Runs:
    """`owners` gives each variable's run, in any order. A run may be empty."""

    def __init__(self, owners: Ints, n_runs: int) -> None:
        self.n_runs, self._n_variables = n_runs, len(owners)
        self.sizes = np.bincount(owners, minlength=n_runs)
        self._tables = list(self._padded(owners))

    def _padded(self, owners: Ints) -> Iterator[tuple[Ints, Ints]]:
        """For each power of two, the runs that need that many places, and their variables: (places, runs)."""
        order = np.append(np.argsort(owners, kind="stable"), len(owners))
        firsts = np.cumsum(self.sizes) - self.sizes
        classes = np.ceil(np.log2(self.sizes.clip(0.5)))
        for size_class in np.unique(classes[self.sizes > 0]):
            runs = np.flatnonzero(classes == size_class)
            places = np.arange(self.sizes[runs].max())[:, None]
            yield runs, order[np.where(places < self.sizes[runs], firsts[runs] + places, -1)]

    def messages(self, logits: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """What the factor adds to each variable's logit, and the posterior of each run's count: (runs, K + 1)."""
        chances = np.append(sigmoid(logits), 0)
        added = np.zeros(self._n_variables + 1)
        posterior = np.zeros((self.n_runs, len(factors)))
        posterior[:, 0] = 1
        one_more = np.minimum(np.arange(len(factors)) + 1, len(factors) - 1)
        for runs, variables in self._tables:
            on = chances[variables]
            # before[j, k]: the chance that k of the first j variables are on.
            before = np.zeros((len(on) + 1, len(factors), len(runs)))
            before[0, 0] = 1
            for j, chance in enumerate(on):
                moved = before[j] * chance
                before[j + 1] = before[j] * (1 - chance)
                before[j + 1, 1:] += moved[:-1]
                before[j + 1, -1] += moved[-1]
            # ahead[k]: the expected factor, given that k of the variables up to j are on.
            ahead = np.repeat(factors[:, None], len(runs), axis=1).astype(float)
            for j in reversed(range(len(on))):
                if_on = ahead[one_more]
                with_it, without_it = (before[j] * if_on).sum(axis=0), (before[j] * ahead).sum(axis=0)
                added[variables[j]] = np.log((with_it + 1e-300) / (without_it + 1e-300))
                ahead = if_on * on[j] + ahead * (1 - on[j])
            weights = before[-1].T * factors + 1e-300
            posterior[runs] = weights / weights.sum(axis=1, keepdims=True)
        return added[:-1], posterior


def messages_of_three(logits: Floats, owners: Ints, n_runs: int, factors: Floats) -> tuple[Floats, Floats]:
    """`Runs.messages` in closed form, for a factor on none, one and more. It is quicker, but needs factors above 0."""
    odds = np.exp(logits.clip(-30, 15), dtype=float)
    surprises = np.log1p(odds)
    total_odds, total_surprise = np.bincount(owners, odds, n_runs), np.bincount(owners, surprises, n_runs)
    none_else = np.exp(surprises - total_surprise[owners])
    one_else = none_else * (total_odds[owners] - odds)
    if_on = factors[1] * none_else + factors[2] * (1 - none_else)
    if_off = factors[0] * none_else + factors[1] * one_else + factors[2] * (1 - none_else - one_else).clip(0)

    none = np.exp(-total_surprise)
    weights = np.column_stack([none, none * total_odds, (1 - none - none * total_odds).clip(0)]) * factors
    return np.log(if_on / if_off), weights / weights.sum(axis=1, keepdims=True)


def top_two(scores: Floats, runs: Ints) -> tuple[Floats, Floats]:
    """For each score, the highest and the second highest of its run, or 0. `runs` rises, and no score is below 0."""
    if not len(scores):
        return scores, scores
    new_run = np.diff(runs, prepend=-1) != 0
    firsts, numbers = np.flatnonzero(new_run), np.cumsum(new_run) - 1
    best = np.maximum.reduceat(scores, firsts)
    is_best = scores >= best[numbers]
    tied = np.bincount(numbers, is_best) > 1
    second = np.where(tied, best, np.maximum.reduceat(scores * ~is_best, firsts))
    return best[numbers], second[numbers]


def ranks(runs: Ints, scores: Floats) -> Ints:
    """Each score's place in its run, from 0 for the highest."""
    order = np.lexsort((-scores, runs))
    places = np.empty(len(runs), np.int64)
    places[order] = np.arange(len(runs)) - np.searchsorted(runs[order], runs[order])
    return places
