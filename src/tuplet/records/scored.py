"""Links with their probabilities, named by the input's own lines and rows. This is what a worker sends back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import ranks
from tuplet.records.batch import Batch
from tuplet.records.known_links import Answers
from tuplet.records.method import Scores
from tuplet.text.terms import Term, terms

LISTED_WHOLE = 100  # a result lists all of a line's candidates, up to this many
LIKELY = 20  # of a longer list, it has this many of the likeliest, beside any that are aligned
_PLAUSIBLE = 0.1  # above this probability, a link is kept and explained
_MOST_TERMS = 4  # that explain one link
_GRAMMAR = frozenset("a an and are as at be by for from has have in is it of on or s that the to was were with".split())

Link = tuple[int, int]  # a line's number, and a row of its table


class Scored(NamedTuple):
    """Each array has an entry for each link, in no particular order."""

    lines: Ints
    rows: Ints
    copies: Ints  # how many of the line's candidates say just what this row does
    probabilities: Floats
    chosen: Mask
    answered: Mask  # whether the user confirmed the link, or ruled it out
    evidence: Mapping[Link, set[Term]]  # the terms that support a plausible link, if they were asked for
    copy_rows: Mapping[Link, list[int]]  # the rows of its copies, nearest first, if they were asked for

    @classmethod
    def of(
        cls, batch: Batch, scores: Scores, answers: Answers, *, explain: bool, with_copies: bool, at_least: int
    ) -> "Scored":
        """A method's scores, overruled by the user's `answers`, and without the unlikely links of a long list."""
        ruled_out = batch.answers == 0
        confirmed = batch.answers == 1
        possible = batch.has_words[batch.link_lines] & ~ruled_out  # a line with no word describes nothing
        probabilities = scores.probabilities * possible
        chosen = scores.chosen & possible
        plausible = chosen | (probabilities > _PLAUSIBLE)
        lines = batch.line_numbers[batch.link_lines]
        rows = batch.link_rows
        copies = batch.link_copies

        evidence: dict[Link, set[Term]] = {}
        if explain:
            supporting = _most_telling(scores.explain(np.flatnonzero(plausible)), batch)
            evidence = {(int(lines[link]), int(rows[link])): words for link, words in supporting.items()}
        copy_rows: dict[Link, list[int]] = {}
        if with_copies:
            copied = np.flatnonzero((copies > 1) & (probabilities > _PLAUSIBLE / 10))
            copy_rows = {(int(lines[link]), int(rows[link])): batch.copy_rows(link) for link in copied.tolist()}

        # Confirmed links are taken from `answers` instead, which has the very rows that the user named.
        kept = (plausible | _listed(batch, probabilities, max(LIKELY, at_least))) & ~confirmed
        unconfirmed = cls(
            lines=lines[kept],
            rows=rows[kept],
            copies=copies[kept],
            probabilities=probabilities[kept],
            chosen=chosen[kept],
            answered=ruled_out[kept],
            evidence=evidence,
            copy_rows=copy_rows,
        )
        return cls.joined([unconfirmed, cls._confirmed_links(answers)])

    @classmethod
    def _confirmed_links(cls, answers: Answers) -> "Scored":
        links = [(line, row) for line, answer in answers.items() for row in answer.records]
        lines, rows = np.array(links, dtype=np.int64).reshape(-1, 2).T
        return cls(
            lines=lines,
            rows=rows,
            copies=np.ones(len(links), np.int64),
            probabilities=np.ones(len(links)),
            chosen=np.ones(len(links), bool),
            answered=np.ones(len(links), bool),
            evidence={},
            copy_rows={},
        )

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        """The links of them all. Their lines must already be numbered alike."""
        return cls(
            lines=np.concatenate([part.lines for part in parts]),
            rows=np.concatenate([part.rows for part in parts]),
            copies=np.concatenate([part.copies for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
            chosen=np.concatenate([part.chosen for part in parts]),
            answered=np.concatenate([part.answered for part in parts]),
            evidence={link: words for part in parts for link, words in part.evidence.items()},
            copy_rows={link: rows for part in parts for link, rows in part.copy_rows.items()},
        )

    @property
    def confirmed(self) -> Mask:
        return self.answered & self.chosen

    def renumbered(self, numbers: Ints) -> "Scored":
        """The same links, with line i as line numbers[i]."""
        return self._replace(
            lines=numbers[self.lines],
            evidence={(int(numbers[line]), row): words for (line, row), words in self.evidence.items()},
            copy_rows={(int(numbers[line]), row): rows for (line, row), rows in self.copy_rows.items()},
        )


def _listed(batch: Batch, probabilities: Floats, n_likeliest: int) -> Mask:
    """All the links of a line with few candidates, and the likeliest links of a line with many."""
    listed = batch.links_per_line[batch.link_lines] <= LISTED_WHOLE
    in_long_list = np.flatnonzero(~listed)
    listed[in_long_list] = ranks(batch.link_lines[in_long_list], probabilities[in_long_list]) < n_likeliest
    return listed


def _most_telling(evidence: dict[int, set[Term]], batch: Batch) -> dict[int, set[Term]]:
    """Of the terms that support each link, the few that are in the fewest lines. Function words are passed over."""
    if not evidence:
        return {}
    line_counts = Counter(term for line in batch.lines for term in set(terms(line)))
    telling = {}
    for link, supporting in evidence.items():
        rarest_first = sorted(supporting - _GRAMMAR, key=lambda term: (line_counts[term], str(term)))
        telling[link] = set(rarest_first[:_MOST_TERMS])
    return telling
