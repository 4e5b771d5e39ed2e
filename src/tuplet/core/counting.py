"""Binary variables in runs, with a factor on how many of each run are on.

    P(y) ∝ Π_i exp(logit_i y_i) × Π_runs factors[min(Σ_{i in run} y_i, K)]

Time and memory are O(nK²) for n variables, or less: runs of about one length are handled together.
"""

from collections.abc import Iterator

import numpy as np

from tuplet.core.arrays import Floats, Ints

_TINY = 1e-300  # keeps a ratio finite where the factors rule out both of its terms


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probabilities: Floats, margin: float = 1e-9) -> Floats:
    """The log-odds. They are finite, since the probabilities are kept `margin` away from 0 and 1."""
    return np.log((probabilities + margin) / (1 - np.minimum(probabilities, 1) + margin))


class Runs:
    """Variables that are divided into runs. `owners` gives each variable's run, in any order. A run may be empty."""

    def __init__(self, owners: Ints, n_runs: int) -> None:
        self.n_runs = n_runs
        self.sizes = np.bincount(owners, minlength=n_runs)
        self._n_variables = len(owners)
        self._batches = list(self._batches_by_size(owners))

    def _batches_by_size(self, owners: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Runs whose sizes round up to the same power of two, with a (places, runs) table of their variables.

        A shorter run is padded with one more variable, numbered after the last, which is never on.
        """
        by_run = np.append(np.argsort(owners, kind="stable"), self._n_variables)
        firsts = np.cumsum(self.sizes) - self.sizes
        size_classes = np.ceil(np.log2(self.sizes.clip(0.5)))
        for size_class in np.unique(size_classes[self.sizes > 0]):
            runs = np.flatnonzero(size_classes == size_class)
            places = np.arange(self.sizes[runs].max())[:, None]
            positions = np.where(places < self.sizes[runs], firsts[runs] + places, -1)
            yield runs, by_run[positions]

    def messages(self, logits: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """What the factor adds to each variable's logit, and the posterior of each run's count: (runs, K + 1)."""
        probabilities = np.append(sigmoid(logits), 0)
        added = np.zeros(self._n_variables + 1)
        posterior = np.zeros((self.n_runs, len(factors)))
        posterior[:, 0] = 1  # as it stays for an empty run
        for runs, variables in self._batches:
            on = probabilities[variables]
            forward = _forward_counts(on, len(factors))
            added[variables] = _backward_messages(on, forward, factors)
            weights = forward[-1].T * factors + _TINY
            posterior[runs] = weights / weights.sum(axis=1, keepdims=True)
        return added[:-1], posterior


def _forward_counts(on: Floats, n_counts: int) -> Floats:
    """forward[j, k, run]: the probability that k of the run's first j variables are on. The last k means k or more."""
    n_places, n_runs = on.shape
    forward = np.zeros((n_places + 1, n_counts, n_runs))
    forward[0, 0] = 1
    for j in range(n_places):
        turned_on = forward[j] * on[j]
        forward[j + 1] = forward[j] * (1 - on[j])
        forward[j + 1, 1:] += turned_on[:-1]
        forward[j + 1, -1] += turned_on[-1]
    return forward


def _backward_messages(on: Floats, forward: Floats, factors: Floats) -> Floats:
    """For each place of each run, the log of the expected factor if that variable is on, over that if it is off."""
    n_places, n_runs = on.shape
    one_more = np.minimum(np.arange(len(factors)) + 1, len(factors) - 1)
    messages = np.empty(on.shape)
    # backward[k, run]: the expected factor, given that k of the variables up to and including j are on.
    backward = np.repeat(factors[:, None], n_runs, axis=1).astype(float)
    for j in reversed(range(n_places)):
        backward_if_on = backward[one_more]
        if_on = (forward[j] * backward_if_on).sum(axis=0)
        if_off = (forward[j] * backward).sum(axis=0)
        messages[j] = np.log((if_on + _TINY) / (if_off + _TINY))
        backward = backward_if_on * on[j] + backward * (1 - on[j])
    return messages


def messages_of_three(logits: Floats, owners: Ints, n_runs: int, factors: Floats) -> tuple[Floats, Floats]:
    """`Runs.messages` in closed form, for a factor on none, one and more. It is quicker, but needs factors above 0.

    Of independent variables, P(none is on) = Π 1 / (1 + odds), and P(one is on) = P(none is on) × Σ odds.
    """
    odds = np.exp(logits.clip(-30, 15), dtype=float)
    log_normalisers = np.log1p(odds)
    run_odds = np.bincount(owners, odds, n_runs)
    run_log_normalisers = np.bincount(owners, log_normalisers, n_runs)

    # How many of the run's other variables are on
    no_other = np.exp(log_normalisers - run_log_normalisers[owners])
    one_other = no_other * (run_odds[owners] - odds)
    more_others = (1 - no_other - one_other).clip(0)
    if_on = factors[1] * no_other + factors[2] * (1 - no_other)
    if_off = factors[0] * no_other + factors[1] * one_other + factors[2] * more_others

    # How many of the whole run are on
    none = np.exp(-run_log_normalisers)
    one = none * run_odds
    more = (1 - none - one).clip(0)
    weights = np.column_stack([none, one, more]) * factors
    return np.log(if_on / if_off), weights / weights.sum(axis=1, keepdims=True)


def top_two(scores: Floats, runs: Ints) -> tuple[Floats, Floats]:
    """For each score, the highest and the second highest of its run, or 0. `runs` rises, and no score is below 0."""
    if not len(scores):
        return scores, scores
    starts_a_run = np.diff(runs, prepend=-1) != 0
    firsts = np.flatnonzero(starts_a_run)
    run_of_score = np.cumsum(starts_a_run) - 1  # numbered without the empty runs
    best = np.maximum.reduceat(scores, firsts)
    is_best = scores >= best[run_of_score]
    best_of_rest = np.maximum.reduceat(scores * ~is_best, firsts)
    is_tied = np.bincount(run_of_score, is_best) > 1
    second = np.where(is_tied, best, best_of_rest)
    return best[run_of_score], second[run_of_score]


def ranks(runs: Ints, scores: Floats) -> Ints:
    """Each score's place in its run, from 0 for the highest."""
    order = np.lexsort((-scores, runs))
    sorted_runs = runs[order]
    places = np.empty(len(runs), np.int64)
    places[order] = np.arange(len(runs)) - np.searchsorted(sorted_runs, sorted_runs)
    return places
