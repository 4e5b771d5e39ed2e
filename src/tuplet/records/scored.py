"""Links with their probabilities, in terms of the input's own lines and rows. Workers send these."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.counting import ranks
from tuplet.records.batch import Batch
from tuplet.records.links import Answers
from tuplet.records.method import Scores
from tuplet.text.terms import Term, terms

LISTED_WHOLE = 100  # candidates. Of a longer list, a result has only the likely ones.
LIKELY = 20  # of those, beside any that are aligned
_EXPLAINED = 0.1  # the probability from which a candidate gets its words
_MARKED = 4  # terms of a link
_GRAMMAR = frozenset("a an and are as at be by for from has have in is it of on or s that the to was were with".split())

Link = tuple[int, int]  # a line's number, and a row of its table


class Scored(NamedTuple):
    lines: Ints
    rows: Ints
    copies: Ints  # how many of the line's rows say what this one does
    probabilities: Floats
    chosen: Mask
    answered: Mask  # whether the user chose it, or ruled it out
    evidence: Mapping[Link, set[Term]]  # for some
    copy_rows: Mapping[Link, list[int]]  # for some: all those rows, nearest first

    @classmethod
    def of(cls, batch: Batch, scores: Scores, *, explain: bool, with_copies: bool, at_least: int) -> "Scored":
        """A line with no word describes nothing. Confirmed links are left out, for `confirmed_links` to stand in."""
        spoken = batch.spoken[batch.link_lines]
        possible = spoken & (batch.answers != 0)
        probabilities, chosen = scores.probabilities * possible, scores.chosen & possible
        lines, rows, copies = batch.line_numbers[batch.link_lines], batch.link_rows, batch.link_copies

        kept = np.diff(batch.link_starts)[batch.link_lines] <= LISTED_WHOLE
        long = np.flatnonzero(~kept)
        likely = ranks(lines[long], probabilities[long]) < max(LIKELY, at_least)
        kept[long] = likely | chosen[long] | (probabilities[long] > _EXPLAINED)
        kept &= batch.answers != 1

        def named(link: int) -> Link:
            return int(lines[link]), int(rows[link])

        explained = np.flatnonzero(explain & (chosen | (probabilities > _EXPLAINED)))
        speaking = scores.explain(explained) if explain else {}
        evidence = {named(link): words for link, words in _most_telling(speaking, batch).items()}
        copied = np.flatnonzero(with_copies & (copies > 1) & (probabilities > _EXPLAINED / 10)).tolist()
        copy_rows = {named(link): batch.copy_rows(link) for link in copied}
        answered = batch.answers[kept] == 0
        return cls(
            lines[kept], rows[kept], copies[kept], probabilities[kept], chosen[kept], answered, evidence, copy_rows
        )

    @classmethod
    def confirmed_links(cls, known: Answers) -> "Scored":
        lines = np.array([line for line, answer in known.items() for _ in answer.records], dtype=np.int64)
        rows = np.array([row for answer in known.values() for row in answer.records], dtype=np.int64)
        certain = np.ones(len(rows), bool)
        return cls(lines, rows, np.ones(len(rows), np.int64), np.ones(len(rows)), certain, certain, {}, {})

    @property
    def confirmed(self) -> Mask:
        return self.answered & self.chosen

    def renumbered(self, numbers: Ints) -> "Scored":
        """With line i as line numbers[i]."""
        return self._replace(
            lines=numbers[self.lines],
            evidence={(int(numbers[line]), row): words for (line, row), words in self.evidence.items()},
            copy_rows={(int(numbers[line]), row): rows for (line, row), rows in self.copy_rows.items()},
        )

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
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


def _most_telling(evidence: dict[int, set[Term]], batch: Batch) -> dict[int, set[Term]]:
    """Each link's few rarest terms. Words of grammar are passed over."""
    lines_with = Counter(term for line in batch.lines for term in set(terms(line))) if evidence else Counter()
    telling = {}
    for link, speaking in evidence.items():
        ranked = sorted(speaking - _GRAMMAR, key=lambda term: (lines_with[term], str(term)))
        telling[link] = set(ranked[:_MARKED])
    return telling
