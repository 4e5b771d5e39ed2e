"""Scenarios as flat arrays, which is how every method reads them.

A *group* is some lines with the candidates that they share: a scenario, the texts of a join that have the same rows,
or one line with its shortlist. A *link* is one line with one of its group's candidates. Groups are sorted by their
content, so the order of the input changes no result. Lines, candidates and links are numbered in that order:

    by group      line_starts, candidate_starts (each with one more entry, for the end), shortlisted
    by line       line_numbers (its number in the input), line_groups, link_starts (with one more entry)
    by candidate  records (its number in `facts`)
    by link       link_lines, link_candidates

So `batch.records[batch.link_candidates]` gives each link's facts, and `batch.line_groups[batch.link_lines]` its group.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from zlib import crc32

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, spread, starts
from tuplet.parallel.collector import collector_paused
from tuplet.records.groups import (
    Group,
    RowFacts,
    has_more_distinct,
    make_group,
    number_facts,
    share_rows,
    shortlisted_groups,
)
from tuplet.records.known_links import Answer, Answers
from tuplet.records.matching.shortlist import RecordIndex
from tuplet.records.matching.spelling import Spelling
from tuplet.records.scenario import Scenario, table_offsets
from tuplet.records.schema import Facts, Schema
from tuplet.text.terms import terms

WIDE = 256  # a line with more distinct candidates than this gets a shortlist
WIDEST = 5000  # the same limit, for a method that may know more than the shortlist's index does


@dataclass
class Batch:
    """Made by `make_batch`. The arrays that the module describes are derived from `groups`."""

    scenarios: Sequence[Scenario]
    schema: Schema
    texts: list[str]  # every line of the scenarios, in the order of the input
    text_scenarios: Ints  # for each of those, the number of its scenario
    facts: list[Facts]  # what the distinct records say
    row_facts: RowFacts  # as `make_batch` numbered them
    groups: list[Group]
    known: Answers  # by a line's number in the input, with numbers of facts in place of rows

    def __post_init__(self) -> None:
        lines_per_group = np.array([len(group.lines) for group in self.groups], dtype=np.int64)
        candidates_per_group = np.array([len(group.records) for group in self.groups], dtype=np.int64)
        self.line_starts = starts(lines_per_group)
        self.candidate_starts = starts(candidates_per_group)
        self.shortlisted = np.array([group.shortlisted for group in self.groups], dtype=bool)

        self.line_numbers = np.array([line for group in self.groups for line in group.lines], dtype=np.int64)
        self.line_groups = np.repeat(np.arange(len(self.groups)), lines_per_group)
        self.links_per_line = candidates_per_group[self.line_groups]
        self.link_starts = starts(self.links_per_line)

        self.records = _concatenated(group.records for group in self.groups)

        self.link_lines = np.repeat(np.arange(self.n_lines, dtype=np.int32), self.links_per_line)
        self.link_candidates = spread(self.candidate_starts[self.line_groups], self.links_per_line).astype(np.int32)

    def __repr__(self) -> str:
        return f"<Batch of {len(self.groups):,} groups, {self.n_lines:,} lines and {self.n_links:,} links>"

    @property
    def n_lines(self) -> int:
        return len(self.line_numbers)

    @property
    def n_links(self) -> int:
        return len(self.link_lines)

    @property
    def lines(self) -> list[str]:
        """By line: its text."""
        return [self.texts[number] for number in self.line_numbers.tolist()]

    @property
    def line_texts(self) -> Ints:
        """By line: the number of the scenario that it came in."""
        return self.text_scenarios[self.line_numbers]

    @property
    def line_lengths(self) -> Ints:
        """By line: how many distinct terms it has."""
        return np.diff(self.spelling.line_terms.indptr)[self.line_numbers]

    @cached_property
    def has_words(self) -> Mask:
        """By line: whether it has any word or number."""
        return np.array([bool(terms(line)) for line in self.lines], dtype=bool)

    @property
    def link_groups(self) -> Ints:
        return self.line_groups[self.link_lines]

    @property
    def link_records(self) -> Ints:
        """By link: the number of its record's facts."""
        return self.records[self.link_candidates]

    @property
    def link_rows(self) -> Ints:
        """By link: its record's row in the line's table."""
        return _concatenated(group.rows for group in self.groups)[self.link_candidates]

    @property
    def link_stacked_rows(self) -> Ints:
        """By link: its record's row if all the tables were stacked. Links to the same row have the same number."""
        return table_offsets(self.scenarios)[self.line_numbers][self.link_lines] + self.link_rows

    @property
    def link_copies(self) -> Ints:
        """By link: how many of the line's candidates say just what its record does."""
        return _concatenated(group.copies for group in self.groups)[self.link_candidates]

    @cached_property
    def answers(self) -> Floats:
        """By link: 1 if the user confirmed it, 0 if they settled its line without it, and otherwise NaN."""
        answers = np.full(self.n_links, np.nan)
        answered_lines = np.flatnonzero(np.isin(self.line_numbers, list(self.known)))
        for line in answered_lines.tolist():
            answer = self.known[self.line_numbers[line]]
            group = self.groups[self.line_groups[line]]
            is_confirmed = np.isin(group.records, answer.records)
            otherwise = 0 if answer.settled else np.nan
            answers[self.link_starts[line] : self.link_starts[line + 1]] = np.where(is_confirmed, 1, otherwise)
        return answers

    @property
    def settled(self) -> Mask:
        """By link: whether the user has settled its line."""
        settled_lines = [line for line, answer in self.known.items() if answer.settled]
        return np.isin(self.line_numbers, settled_lines)[self.link_lines]

    @cached_property
    def learnt_facts(self) -> list[Facts]:
        """`facts`, with only the fields whose words are learnt."""
        return list(map(self.schema.narrowed, self.facts))

    @cached_property
    def spelling(self) -> Spelling:
        """The terms of `texts` and `facts`, and how they are spelt."""
        return Spelling(self.texts, self.facts)

    def copy_rows(self, link: int) -> list[int]:
        """The rows that say just what a link's record does, nearest first."""
        line_number = self.line_numbers[self.link_lines[link]]
        scenario = self.scenarios[self.text_scenarios[line_number]]
        rows = scenario.rows()
        is_copy = self.row_facts[scenario.table][rows] == self.records[self.link_candidates[link]]
        return rows[is_copy].tolist()

    def by_line(self) -> "Batch":
        """The same links in the same order, with each line as a group of its own."""
        groups = [group._replace(lines=[line]) for group in self.groups for line in group.lines]
        batch = replace(self, groups=groups)
        batch.spelling = self.spelling
        return batch

    def rotated(self, step: int) -> "Batch":
        """A batch in which each group's lines have the candidates of the group `step` places further on."""
        others = self.groups[step:] + self.groups[:step]
        groups = [other._replace(lines=group.lines) for group, other in zip(self.groups, others, strict=True)]
        return replace(self, groups=groups, known={})

    def select(self, chosen: Mask) -> tuple["Batch", Mask]:
        """A batch of the chosen groups, with only their own facts, and a mask of the links that went into it."""
        groups = [group for group, is_chosen in zip(self.groups, chosen, strict=True) if is_chosen]
        used = np.unique(_concatenated(group.records for group in groups))
        new_numbers = np.full(len(self.facts) + 1, -1)  # the extra last entry keeps −1 as −1
        new_numbers[used] = np.arange(len(used))
        selected = replace(
            self,
            facts=[self.facts[number] for number in used.tolist()],
            groups=[group._replace(records=new_numbers[group.records]) for group in groups],
            known={line: _renumbered(answer, new_numbers) for line, answer in self.known.items()},
        )
        return selected, chosen[self.link_groups]


@collector_paused()
def make_batch(scenarios: Sequence[Scenario], schema: Schema, known: Answers, wide: int = WIDE) -> Batch:
    """Read the scenarios' records by the schema. A line with more than `wide` distinct candidates gets a shortlist."""
    texts = [line for scenario in scenarios for line in scenario.lines]
    text_scenarios = np.repeat(np.arange(len(scenarios)), [len(scenario.lines) for scenario in scenarios])
    shared_rows = share_rows(scenarios)
    facts, row_facts = number_facts([shared.scenario for shared in shared_rows], schema)

    known_facts = {}
    for line, answer in known.items():
        table = scenarios[text_scenarios[line]].table
        known_facts[line] = _renumbered(answer, row_facts[table])

    groups = []
    too_wide = []
    for shared in shared_rows:
        rows = shared.scenario.rows()
        table_facts = row_facts[shared.scenario.table]
        if has_more_distinct(table_facts[rows], wide):
            too_wide.append(shared)
        else:
            groups.append(make_group(sorted(shared.lines, key=texts.__getitem__), rows, table_facts))
    if too_wide:
        spelling = Spelling(texts, facts)
        groups += shortlisted_groups(too_wide, row_facts, known_facts, texts, RecordIndex(spelling))

    groups.sort(key=partial(_content_key, texts))
    batch = Batch(scenarios, schema, texts, text_scenarios, facts, row_facts, groups, known_facts)
    if too_wide:
        batch.spelling = spelling  # or it would be computed again
    return batch


def _content_key(texts: list[str], group: Group) -> tuple[int, bytes]:
    """A sort key that depends only on what the group says. A hash spreads similar texts over the folds."""
    text = "\n".join(texts[line] for line in group.lines)
    return crc32(text.encode(errors="surrogatepass")), group.records.tobytes()


def _renumbered(answer: Answer, new_numbers: Ints) -> Answer:
    return answer._replace(records=new_numbers[answer.records].tolist())


def _concatenated(arrays: Iterable[Ints]) -> Ints:
    """Unlike `np.concatenate`, it takes no arrays at all."""
    return np.concatenate([np.zeros(0, np.int32), *arrays], dtype=np.int32)
