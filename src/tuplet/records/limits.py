"""What the user knows about the number of links, imposed on any method's probabilities.

First the probabilities are conditioned on the limits: exactly for each line's count, and by belief propagation for
"one to one". Then links are chosen that keep to them: each line's likeliest, or the likeliest matching.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import Runs, logit, ranks, sigmoid
from tuplet.errors import InputError
from tuplet.records.scored import Scored

_SWEEPS = 20
_SPARE_RECORDS = 5  # are taken to be left over in any case
_AT_MOST_ONCE = np.array([1.0, 1.0, 0.0])  # a record's factor for having no line, one line, and more
_MARGIN = 1e-3  # no link but a confirmed one has a probability nearer to 1 than this
_CONFIRMED_LOGIT = 25

# In the matching, a confirmed link outweighs linking every line, which outweighs any probability.
_EVERY_LINE_GAIN = 10
_CONFIRMED_GAIN = 100
_NO_LINK_COST = 200  # above any gain, so that every cost is positive


@dataclass(frozen=True)
class Limits:
    """`Aligner` explains them. The defaults impose nothing."""

    at_most: int | None = None
    at_least: int = 0
    one_to_one: bool = False
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.at_least < 0 or (self.at_most is not None and self.at_most < 1):
            raise InputError("--at-most must be 1 or more, and --at-least 0 or more.")
        if self.most is not None and self.at_least > self.most:
            raise InputError(f"--at-least is {self.at_least}, but a line may have at most {self.most}.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold is {self.threshold}, and must be a probability, from 0 to 1.")

    @property
    def most(self) -> int | None:
        """The most links that a line may have."""
        return 1 if self.one_to_one else self.at_most

    def given(self) -> dict[str, object]:
        """The limits that differ from their defaults, by name."""
        changed = [limit.name for limit in fields(self) if getattr(self, limit.name) != limit.default]
        return {name: getattr(self, name) for name in changed}

    def impose(self, scored: Scored, offsets: Ints, threshold: float | None) -> Scored:
        """The links, with their probabilities given the limits, and chosen to keep to them. Answers always stand.

        `offsets` are the lines' `table_offsets`. `threshold` is the one in force, or None if a rule chose the links.
        """
        if not self.given() or not len(scored.lines):
            return scored
        conditioned = self._conditioned(scored, offsets)
        wanted = np.where(scored.answered, scored.chosen, self._wanted(scored, conditioned, threshold))
        scored = scored._replace(probabilities=np.where(scored.answered, scored.probabilities, conditioned))
        if self.one_to_one:
            return _best_matching(scored, offsets, wanted, every_line=self.at_least > 0)
        return self._best_of_each_line(scored, wanted)

    def _conditioned(self, scored: Scored, offsets: Ints) -> Floats:
        """P(link | the limits hold)."""
        if self.most is None and not self.at_least:
            return scored.probabilities
        logits = np.where(scored.confirmed, _CONFIRMED_LOGIT, logit(scored.probabilities * (1 - _MARGIN)))
        lines = Runs(scored.lines, int(scored.lines.max()) + 1)
        count_factors = self._count_factors(int(lines.sizes.max()))
        if self.one_to_one:
            return _one_to_one_marginals(scored, offsets, logits, lines, count_factors)
        from_lines, _ = lines.messages(logits, count_factors)
        return sigmoid(logits + from_lines)

    def _count_factors(self, most_candidates: int) -> Floats:
        """A line's factor for having 0, 1, … links: 1 if that is allowed. The last is also for any higher count."""
        last_count = self.at_least if self.most is None else self.most + 1
        factors = np.ones(min(last_count, most_candidates + 1) + 1)
        factors[: self.at_least] = 1e-200  # not 0, since a line may have too few candidates
        if self.most is not None:
            factors[-1] = 0
        return factors

    def _wanted(self, scored: Scored, conditioned: Floats, threshold: float | None) -> Mask:
        """The links that would be chosen if the limits left room for them all."""
        if threshold is None:
            return scored.chosen
        above = scored.probabilities > threshold
        if not self.one_to_one:
            return above
        # A tie between two records halves the conditioned probability of each, and one of them is still wanted.
        return (conditioned > threshold) | (above & (conditioned > threshold / 2))

    def _best_of_each_line(self, scored: Scored, wanted: Mask) -> Scored:
        priorities = scored.probabilities + wanted + scored.confirmed
        places = ranks(scored.lines, priorities)
        within_most = wanted & (places < (self.most or np.inf))
        needed_for_least = (places < self.at_least) & ~scored.answered
        return scored._replace(chosen=within_most | needed_for_least | scored.confirmed)


def _one_to_one_marginals(scored: Scored, offsets: Ints, logits: Floats, lines: Runs, count_factors: Floats) -> Floats:
    """Each link's probability, by damped belief propagation between the lines' factors and the records'."""
    distinct_rows, link_records = np.unique(offsets[scored.lines] + scored.rows, return_inverse=True)
    n_records = len(distinct_rows)
    records = Runs(link_records, n_records)
    is_unique = scored.copies == 1  # a record with copies can serve several lines

    from_lines, _ = lines.messages(logits, count_factors)
    from_records = np.zeros(len(logits))
    shift = 0.0
    for _ in range(_SWEEPS):
        messages = records.messages(logits + shift + from_lines, _AT_MOST_ONCE)[0]
        from_records = (from_records + messages * is_unique) / 2
        from_lines = lines.messages(logits + shift + from_records, count_factors)[0].clip(-30, 15)
        probabilities = sigmoid(logits + shift + from_lines + from_records)
        # Where most find a partner, a pair's odds rise once for the few lines left over, and once for the few records.
        n_used = np.bincount(link_records, probabilities).clip(max=1).sum()
        shift = -2 * np.log(1 - n_used / (n_records + _SPARE_RECORDS))
    return probabilities


def _best_matching(scored: Scored, offsets: Ints, wanted: Mask, every_line: bool) -> Scored:
    """Choose the likeliest matching of lines to rows. A chosen link may move to another copy of its record."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    eligible = (wanted | ~scored.answered) if every_line else wanted
    links, rows, copy_numbers = _edges(scored, np.flatnonzero(eligible))
    lines = scored.lines[links]
    gains = scored.probabilities[links] + _EVERY_LINE_GAIN * every_line + _CONFIRMED_GAIN * scored.confirmed[links]
    gains -= 1e-9 * copy_numbers  # of two copies, the nearer is taken

    # The graph has a column for each row of the tables, and then one for each line, which stands for no link.
    distinct_rows, columns = np.unique(offsets[lines] + rows, return_inverse=True)
    all_lines = np.arange(int(scored.lines.max()) + 1)
    edge_lines = np.concatenate([lines, all_lines])
    edge_columns = np.concatenate([columns, len(distinct_rows) + all_lines])
    costs = _NO_LINK_COST - np.concatenate([gains, np.zeros(len(all_lines))])
    _, matched_columns = min_weight_full_bipartite_matching(sparse.csr_array((costs, (edge_lines, edge_columns))))

    is_matched = matched_columns[lines] == columns
    chosen = scored.confirmed.copy()
    chosen[links[is_matched]] = True
    link_rows = scored.rows.copy()
    link_rows[links[is_matched]] = rows[is_matched]
    return scored._replace(chosen=chosen, rows=link_rows)


def _edges(scored: Scored, links: Ints) -> tuple[Ints, Ints, Ints]:
    """An edge for each of these links and each copy of its record: the link, the copy's row, and its number."""
    edges = []
    for link, line, row in zip(links.tolist(), scored.lines[links].tolist(), scored.rows[links].tolist(), strict=True):
        copy_rows = scored.copy_rows.get((line, row), [row])
        edges += [(link, copy_row, number) for number, copy_row in enumerate(copy_rows)]
    table = np.array(edges, dtype=np.int64).reshape(-1, 3)
    return table[:, 0], table[:, 1], table[:, 2]
