"""How the links of one line, and the links of one record, bear on each other.

    P(links) ∝ Π_links odds × Π_lines further^max(n − 1, 0) × Π_records (unused, 1, reused)[min(n, 2)]

where n is the number of links of that line or record. Belief propagation passes messages between the lines' factors
and the records'. A message is what a factor adds to a link's logit.
"""

from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import messages_of_three, sigmoid
from tuplet.records.batch import Batch

_SWEEPS = 5
_UNDAMPED_SWEEPS = 2
_PRIOR_RECORDS = 20  # the weight of the prior in the estimates of the records' factors


class Factors(NamedTuple):
    """What multiplies the probability of a set of links."""

    further: float = 1.0  # for each of a line's links after its first
    unused: float = 1.0  # for each record that no line describes
    reused: float = 1.0  # for each record that several lines describe


class Competition:
    """Only a *contested* record gets a factor: one that is a candidate of several lines, and has no copies."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        _, self._link_records = np.unique(batch.link_stacked_rows, return_inverse=True)
        self._lines_per_record = np.bincount(self._link_records)
        has_copies = np.bincount(self._link_records, batch.link_copies > 1) > 0
        self._is_contested: Mask = (self._lines_per_record > 1) & ~has_copies
        self._contested_links = np.flatnonzero(self._is_contested[self._link_records])

    def apply(self, logits: Floats, factors: Factors) -> Floats:
        """The links' logits under the factors."""
        logits, from_lines, from_records = self._start(logits, factors)
        if len(self._contested_links) and (factors.unused < 1 or factors.reused < 1):
            for sweep in range(_SWEEPS):
                self._update_from_records(from_records, logits + from_lines, factors, sweep)
                from_lines = self._from_lines(logits + from_records, factors)
        return logits + from_lines + from_records

    def estimate(self, logits: Floats, further: float) -> tuple[Floats, Factors]:
        """Like `apply`, but the records' factors are estimated along the way, by EM, and returned too."""
        factors = Factors(further)
        logits, from_lines, from_records = self._start(logits, factors)
        if len(self._contested_links):
            for sweep in range(_SWEEPS):
                posterior = self._update_from_records(from_records, logits + from_lines, factors, sweep)
                factors = self._updated_factors(factors, sigmoid(logits + from_lines + from_records), posterior)
                from_lines = self._from_lines(logits + from_records, factors)
        return logits + from_lines + from_records, factors

    def _start(self, logits: Floats, factors: Factors) -> tuple[Floats, Floats, Floats]:
        """The logits with their share of the lines' factor, and the first messages from lines and from records."""
        # further^max(n − 1, 0) is, but for a constant, `further` for each link and once more for having none.
        logits = logits + np.log(factors.further)
        return logits, self._from_lines(logits, factors), np.zeros(len(logits))

    def _from_lines(self, logits: Floats, factors: Factors) -> Floats:
        line_factors = np.array([factors.further, 1, 1])
        messages, _ = messages_of_three(logits, self._batch.link_lines, self._batch.n_lines, line_factors)
        return messages

    def _update_from_records(self, from_records: Floats, logits: Floats, factors: Factors, sweep: int) -> Floats:
        """Update the messages in place. Returns (records, 3): the posterior of having no line, one line, or more."""
        links = self._contested_links
        record_factors = np.array([factors.unused, 1, factors.reused])
        messages, posterior = messages_of_three(
            logits[links], self._link_records[links], len(self._lines_per_record), record_factors
        )
        if sweep >= _UNDAMPED_SWEEPS:
            messages = (from_records[links] + messages) / 2
        from_records[links] = messages
        return posterior

    def _updated_factors(self, factors: Factors, probabilities: Floats, posterior: Floats) -> Factors:
        """The M step: how much rarer unused and reused records are than if each line chose its records by itself.

        Neither factor passes 1, since a record that draws many lines is more often a vague one than a favourite.
        """
        in_shortlist = self._batch.shortlisted[self._batch.link_groups]
        is_shortlisted = np.bincount(self._link_records, in_shortlist) > 0
        observed, by_chance = self._counts_in_full_lists(self._is_contested & ~is_shortlisted, probabilities, posterior)
        if in_shortlist.any():
            observed = observed + self._observed_in_shortlists(is_shortlisted, probabilities, posterior)
            by_chance = by_chance + self._by_chance_in_shortlists(probabilities[in_shortlist].sum())

        prior = _PRIOR_RECORDS * by_chance / by_chance.sum() + 1e-6
        never, once, often = (observed + prior) / (by_chance + prior)
        return factors._replace(unused=min(float(never / once), 1.0), reused=min(float(often / once), 1.0))

    def _counts_in_full_lists(self, records: Mask, probabilities: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """How many of these records have no line, one line and more: as observed, and as chance would have it."""
        groups = self._batch.link_groups
        group_rates = (np.bincount(groups, probabilities) + 0.01) / (np.bincount(groups) + 0.02)
        record_rates = np.bincount(self._link_records, group_rates[groups]) / self._lines_per_record
        observed = posterior[records].sum(axis=0)
        return observed, _binomial_counts(self._lines_per_record[records], record_rates[records])

    def _observed_in_shortlists(self, is_shortlisted: Mask, probabilities: Floats, posterior: Floats) -> Floats:
        """The same observed counts. A shortlisted line chose among all the records, so the unlisted ones are unused."""
        _, once, often = posterior[is_shortlisted & self._is_contested].sum(axis=0)
        chance_of_use = np.bincount(self._link_records, probabilities).clip(max=1)
        once += chance_of_use[is_shortlisted & ~self._is_contested].sum()
        never = max(len(self._batch.facts) - once - often, 0)
        return np.array([never, once, often])

    def _by_chance_in_shortlists(self, n_links: float) -> Floats:
        """The same counts if the shortlisted lines had spread their links evenly over all the records."""
        n_records = len(self._batch.facts)
        n_lines = int(self._batch.shortlisted.sum())
        rate = n_links / (n_records * n_lines)
        return n_records * _binomial_counts(np.array([n_lines]), np.array([rate]))


def _binomial_counts(trials: Ints, rates: Floats) -> Floats:
    """Of some binomial variables, how many are expected to be 0, to be 1, and to be more."""
    never = ((1 - rates) ** trials).sum()
    once = (trials * rates * (1 - rates) ** (trials - 1)).sum()
    return np.array([never, once, max(len(trials) - never - once, 0)])
