"""What the user knows about the number of links, imposed on any method's probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import Runs, logit, ranks, sigmoid
from tuplet.errors import InputError
from tuplet.records.scored import Scored

_SWEEPS = 20
_SPARE_RECORDS = 5  # are taken to be left over in any case
_AT_MOST_ONCE = np.array([1.0, 1.0, 0.0])
_SURE = 1e-3  # no probability but a confirmed link's is taken to be nearer to 1 than this


@dataclass(frozen=True)
class Limits:
    at_most: int | None = None  # links a line
    at_least: int = 0
    one_to_one: bool = False  # a line has one record at most, and a record one line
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
        return 1 if self.one_to_one else self.at_most

    def impose(self, scored: Scored, offsets: Ints, own_threshold: float | None) -> Scored:
        """Probabilities given the limits, and links that keep to them. The user's answers always stand.

        `offsets` are the lines' `table_offsets`. `own_threshold` is the method's, or None if it chooses by a rule.
        """
        if self == Limits() or not len(scored.lines):
            return scored
        probabilities = self._conditioned(scored, offsets)
        threshold = own_threshold if self.threshold is None else self.threshold
        wanted = scored.chosen if threshold is None else scored.probabilities > threshold
        if self.one_to_one and threshold is not None:  # a tie between two records halves the chance of each
            wanted = (probabilities > threshold) | (wanted & (probabilities > threshold / 2))
        wanted = np.where(scored.answered, scored.chosen, wanted)
        probabilities = np.where(scored.answered, scored.probabilities, probabilities)
        if self.one_to_one:
            chosen, rows = _matched(scored, offsets, probabilities, wanted, every_line=self.at_least > 0)
            return scored._replace(probabilities=probabilities, chosen=chosen | scored.confirmed, rows=rows)
        places = ranks(scored.lines, probabilities + wanted + scored.confirmed)
        chosen = (
            (wanted & (places < (self.most or np.inf)))
            | ((places < self.at_least) & ~scored.answered)
            | scored.confirmed
        )
        return scored._replace(probabilities=probabilities, chosen=chosen)

    def _conditioned(self, scored: Scored, offsets: Ints) -> Floats:
        if self.most is None and not self.at_least:
            return scored.probabilities
        logits = np.where(scored.confirmed, 25, logit(scored.probabilities * (1 - _SURE)))
        lines = Runs(scored.lines, int(scored.lines.max()) + 1)
        largest = int(lines.sizes.max())
        allowed = np.ones(min(self.at_least if self.most is None else self.most + 1, largest + 1) + 1)
        allowed[: self.at_least] = 1e-200  # not 0, for a line with too few candidates
        if self.most is not None:
            allowed[-1] = 0
        from_lines = lines.messages(logits, allowed)[0]
        if not self.one_to_one:
            return sigmoid(logits + from_lines)

        # Belief propagation between lines and records. A record with copies can serve several lines.
        distinct, items = np.unique(offsets[scored.lines] + scored.rows, return_inverse=True)
        records, from_records = Runs(items, len(distinct)), np.zeros(len(logits))
        # Where most find a partner, a pair's odds rise once for the few lines left over, and once for the few records.
        shift = 0.0
        for _ in range(_SWEEPS):
            latest = records.messages(logits + shift + from_lines, _AT_MOST_ONCE)[0] * (scored.copies == 1)
            from_records = (from_records + latest) / 2
            from_lines = lines.messages(logits + shift + from_records, allowed)[0].clip(-30, 15)
            probabilities = sigmoid(logits + shift + from_lines + from_records)
            used = np.bincount(items, probabilities).clip(max=1).sum()
            shift = -2 * np.log(1 - used / (len(distinct) + _SPARE_RECORDS))
        return probabilities


def _matched(scored: Scored, offsets: Ints, probabilities: Floats, wanted: Mask, every_line: bool) -> tuple[Mask, Ints]:
    """The likeliest matching of lines to rows, by link, and the row that each link then stands for."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    links, rows, places = _with_copies(scored, np.flatnonzero(wanted | (every_line & ~scored.answered)))
    lines = scored.lines[links]
    items, columns = np.unique(offsets[lines] + rows, return_inverse=True)
    n_lines = int(scored.lines.max()) + 1
    gains = probabilities[links] + 10 * every_line + 100 * scored.confirmed[links] - 1e-9 * places
    # Each line also has a column of its own, which stands for no link.
    alone = np.arange(n_lines)
    costs = 200 - np.concatenate([gains, np.zeros(n_lines)])
    edges = np.concatenate([lines, alone]), np.concatenate([columns, len(items) + alone])
    _, partners = min_weight_full_bipartite_matching(sparse.csr_array((costs, edges)))
    taken = partners[lines] == columns
    chosen, link_rows = np.zeros(len(wanted), bool), scored.rows.copy()
    chosen[links[taken]] = True
    link_rows[links[taken]] = rows[taken]
    return chosen, link_rows


def _with_copies(scored: Scored, links: Ints) -> tuple[Ints, Ints, Ints]:
    """The links, once for each row that they may stand for: the link, the row, and its place among the copies."""
    options = []
    for link, line, row in zip(links.tolist(), scored.lines[links].tolist(), scored.rows[links].tolist(), strict=True):
        options += [(link, copy, place) for place, copy in enumerate(scored.copy_rows.get((line, row), [row]))]
    columns = np.array(options, dtype=np.int64).reshape(-1, 3)
    return columns[:, 0], columns[:, 1], columns[:, 2]
