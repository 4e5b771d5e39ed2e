"""How the links of one line, and those of one record, bear on each other. By belief propagation between the two."""

from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import messages_of_three, sigmoid
from tuplet.records.batch import Batch

_SWEEPS = 5
_PRIOR_RECORDS = 20


class Factors(NamedTuple):
    """What multiplies the probability of a set of links."""

    further: float = 1.0  # for each of a line's links after its first
    unused: float = 1.0  # for each record that no line describes
    reused: float = 1.0  # for each record that several lines describe


class Competition:
    """A record with copies, or one that is offered to a single line, gets no factor."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._items = np.unique(batch.link_items, return_inverse=True)[1]
        self._offers = np.bincount(self._items)
        self._contested: Mask = (self._offers > 1) & (np.bincount(self._items, batch.link_copies > 1) == 0)
        self._contested_links = np.flatnonzero(self._contested[self._items])

    def settle(self, logits: Floats, factors: Factors, *, estimate: bool = False) -> tuple[Floats, Factors]:
        """The links' logits under the factors. With `estimate`, those of the records are found along the way, by EM."""
        # further ** max(n − 1, 0) is, but for a constant, `further` for each link and once more for having none.
        logits = logits + np.log(factors.further)
        from_lines, from_records = self._from_lines(logits, factors), np.zeros(len(logits))
        links, items = self._contested_links, self._items[self._contested_links]
        records_matter = len(links) and (estimate or factors.unused < 1 or factors.reused < 1)
        for sweep in range(_SWEEPS if records_matter else 0):
            record_factors = np.array([factors.unused, 1, factors.reused])
            latest, posterior = messages_of_three(
                (logits + from_lines)[links], items, len(self._offers), record_factors
            )
            from_records[links] = (from_records[links] + latest) / 2 if sweep > 1 else latest
            if estimate:
                factors = self._estimated(factors, sigmoid(logits + from_lines + from_records), posterior)
            from_lines = self._from_lines(logits + from_records, factors)
        return logits + from_lines + from_records, factors

    def _from_lines(self, logits: Floats, factors: Factors) -> Floats:
        line_factors = np.array([factors.further, 1, 1])
        return messages_of_three(logits, self._batch.link_lines, self._batch.n_lines, line_factors)[0]

    def _estimated(self, factors: Factors, probabilities: Floats, posterior: Floats) -> Factors:
        """How much rarer unused and reused records are than if each line chose its records by itself.

        Neither factor passes 1: a record that draws many lines is more often a vague one than a favourite.
        """
        seen, by_chance = self._seen_and_by_chance(probabilities, posterior)
        prior = _PRIOR_RECORDS * by_chance / by_chance.sum() + 1e-6
        never, once, often = (seen + prior) / (by_chance + prior)
        return factors._replace(unused=min(float(never / once), 1.0), reused=min(float(often / once), 1.0))

    def _seen_and_by_chance(self, probabilities: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """The numbers of records with no line, one line and more."""
        batch = self._batch
        groups = batch.line_groups[batch.link_lines]
        shortlisted = batch.shortlisted[groups]
        listed = np.bincount(self._items, shortlisted) > 0
        ordinary = self._contested & ~listed
        group_rates = (np.bincount(groups, probabilities) + 0.01) / (np.bincount(groups) + 0.02)
        rates = np.bincount(self._items, group_rates[groups]) / self._offers
        seen, by_chance = posterior[ordinary].sum(axis=0), _binomial(self._offers[ordinary], rates[ordinary])
        if not shortlisted.any():
            return seen, by_chance

        # A shortlisted line chose among all the records, listed or not.
        n_records, n_lines = len(batch.facts), int(batch.shortlisted.sum())
        _, once, often = posterior[listed & self._contested].sum(axis=0)
        once += np.bincount(self._items, probabilities).clip(max=1)[listed & ~self._contested].sum()
        rate = probabilities[shortlisted].sum() / (n_records * n_lines)
        return (
            seen + np.array([max(n_records - once - often, 0), once, often]),
            by_chance + n_records * _binomial(np.array([n_lines]), np.array([rate])),
        )


def _binomial(trials: Ints, rates: Floats) -> Floats:
    """Summed over some records, the chance of no success, of one, and of more."""
    never = ((1 - rates) ** trials).sum()
    once = (trials * rates * (1 - rates) ** (trials - 1)).sum()
    return np.array([never, once, max(len(trials) - never - once, 0)])
