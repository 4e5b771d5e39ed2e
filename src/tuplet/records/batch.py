"""Scenarios as flat arrays, in an order that depends only on what they say.

A *group* is some lines with the candidates that they share: a scenario, the texts of a join that have the same rows,
or one line with its shortlist. A *link* is one line with one of its group's candidates. Records with equal facts are
one candidate.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, spread, starts
from tuplet.parallel.collector import collector_paused
from tuplet.parallel.maps import batched
from tuplet.records.links import Answer, Answers
from tuplet.records.matching.shortlist import RecordIndex
from tuplet.records.matching.spelling import Spelling
from tuplet.records.numbering import Index
from tuplet.records.scenario import RecordTable, Scenario, table_offsets
from tuplet.records.schema import Facts, Schema
from tuplet.text.terms import terms

WIDE = 256  # distinct candidates. A line with more gets a shortlist.
WIDEST = 5000  # the same, for a method that may know more than the index does
SHORTLIST = 16  # or one record for each of the line's terms, since it may name that many
_INDEXED_TOGETHER = 500  # windows of a join


class Group(NamedTuple):
    lines: list[int]  # their numbers, in the order of the input
    records: Ints  # numbers of distinct facts, rising
    rows: Ints  # for each, the first row of the table that has those facts
    copies: Ints  # and how many rows have them
    shortlisted: bool = False


@dataclass
class Batch:
    scenarios: Sequence[Scenario]
    schema: Schema
    texts: list[str]  # every line of the scenarios
    text_scenarios: Ints  # and the scenario that it came in
    facts: list[Facts]
    row_facts: Mapping[RecordTable, Ints]  # as `make_batch` numbered them
    groups: list[Group]
    known: Answers  # with facts for rows

    def __post_init__(self) -> None:
        line_counts = np.array([len(group.lines) for group in self.groups], dtype=np.int64)
        sizes = np.array([len(group.records) for group in self.groups], dtype=np.int64)
        self.line_starts, self.candidate_starts = starts(line_counts), starts(sizes)
        self.line_numbers = np.array([line for group in self.groups for line in group.lines], dtype=np.int64)
        self.line_groups = np.repeat(np.arange(len(self.groups)), line_counts)
        self.records = _joined(group.records for group in self.groups)
        self.shortlisted = np.array([group.shortlisted for group in self.groups], dtype=bool)
        links = sizes[self.line_groups]
        self.link_starts = starts(links)
        self.link_lines = np.repeat(np.arange(len(links), dtype=np.int32), links)
        self.link_candidates = spread(self.candidate_starts[self.line_groups], links).astype(np.int32)

    @property
    def n_lines(self) -> int:
        return len(self.line_numbers)

    @property
    def lines(self) -> list[str]:
        return [self.texts[number] for number in self.line_numbers.tolist()]

    @property
    def line_texts(self) -> Ints:
        """The scenario that each line came in."""
        return self.text_scenarios[self.line_numbers]

    @property
    def link_records(self) -> Ints:
        return self.records[self.link_candidates]

    @property
    def link_rows(self) -> Ints:
        return _joined(group.rows for group in self.groups)[self.link_candidates]

    @property
    def link_copies(self) -> Ints:
        return _joined(group.copies for group in self.groups)[self.link_candidates]

    @property
    def link_items(self) -> Ints:
        """Equal for links to one row of one table."""
        return table_offsets(self.scenarios)[self.line_numbers][self.link_lines] + self.link_rows

    @cached_property
    def spoken(self) -> Mask:
        """Which lines have a word."""
        return np.array([bool(terms(line)) for line in self.lines], dtype=bool)

    @cached_property
    def learnt_facts(self) -> list[Facts]:
        return list(map(self.schema.narrowed, self.facts))

    def copy_rows(self, link: int) -> list[int]:
        """The rows that say what a link's record does, nearest first."""
        scenario = self.scenarios[self.text_scenarios[self.line_numbers[self.link_lines[link]]]]
        rows = scenario.rows()
        return rows[self.row_facts[scenario.table][rows] == self.records[self.link_candidates[link]]].tolist()

    def by_line(self) -> "Batch":
        """The same links, with each line as a group of its own."""
        lines = replace(self, groups=[group._replace(lines=[line]) for group in self.groups for line in group.lines])
        lines.spelling = self.spelling
        return lines

    def rotated(self, step: int) -> "Batch":
        """Each group's lines, beside the candidates of the group `step` places on."""
        others = self.groups[step:] + self.groups[:step]
        groups = [other._replace(lines=group.lines) for group, other in zip(self.groups, others, strict=True)]
        return replace(self, groups=groups, known={})

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.texts, self.facts)

    @cached_property
    def answers(self) -> Floats:
        """By link: 1 if the user confirmed it, 0 if they settled its line without it, and otherwise NaN."""
        answers = np.full(len(self.link_lines), np.nan)
        for line in np.flatnonzero(np.isin(self.line_numbers, list(self.known))).tolist():
            answer = self.known[self.line_numbers[line]]
            confirmed = np.isin(self.groups[self.line_groups[line]].records, answer.records)
            others = 0 if answer.settled else np.nan
            answers[self.link_starts[line] : self.link_starts[line + 1]] = np.where(confirmed, 1, others)
        return answers

    @property
    def settled(self) -> Mask:
        """The links of settled lines."""
        numbers = [line for line, answer in self.known.items() if answer.settled]
        return np.isin(self.line_numbers, numbers)[self.link_lines]

    def select(self, chosen: Mask) -> tuple["Batch", Mask]:
        """Some of the groups, with only their own facts, and which of the links are theirs."""
        groups = [group for group, wanted in zip(self.groups, chosen, strict=True) if wanted]
        used = np.unique(_joined(group.records for group in groups))
        renumbered = np.full(len(self.facts) + 1, -1)
        renumbered[used] = np.arange(len(used))
        groups = [group._replace(records=renumbered[group.records]) for group in groups]
        known = {line: _looked_up(answer, renumbered) for line, answer in self.known.items()}
        facts = [self.facts[number] for number in used.tolist()]
        part = replace(self, facts=facts, groups=groups, known=known)
        return part, chosen[self.line_groups[self.link_lines]]


def _looked_up(answer: Answer, numbers: Ints) -> Answer:
    return answer._replace(records=numbers[answer.records].tolist())


def _joined(arrays: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int32), *arrays], dtype=np.int32)


@collector_paused()
def make_batch(scenarios: Sequence[Scenario], schema: Schema, known: Answers, wide: int = WIDE) -> Batch:
    """A line with more than `wide` distinct candidates gets a shortlist."""
    texts = [line for scenario in scenarios for line in scenario.lines]
    line_counts = [len(scenario.lines) for scenario in scenarios]
    text_scenarios = np.repeat(np.arange(len(scenarios)), line_counts)
    sharing: dict[object, list[int]] = defaultdict(list)
    for line, number in enumerate(text_scenarios.tolist()):
        sharing[scenarios[number].table, scenarios[number].selection].append(line)
    shared = [(scenarios[text_scenarios[lines[0]]], lines) for lines in sharing.values()]
    facts, row_facts = _read_tables([scenario for scenario, _ in shared], schema)
    known_facts = {
        line: _looked_up(answer, row_facts[scenarios[text_scenarios[line]].table]) for line, answer in known.items()
    }

    groups, too_wide = [], []
    for scenario, lines in shared:
        rows, numbers = scenario.rows(), row_facts[scenario.table]
        if _has_more_than(wide, numbers[rows]):
            too_wide.append((scenario, lines))
        else:
            groups.append(_group(sorted(lines, key=texts.__getitem__), rows, numbers))
    spelling = Spelling(texts, facts) if too_wide else None
    if spelling:
        groups += _shortlists(too_wide, row_facts, known_facts, texts, RecordIndex(spelling))

    def content(group: Group) -> tuple[int, bytes]:
        text = "\n".join(texts[line] for line in group.lines)
        return crc32(text.encode(errors="surrogatepass")), group.records.tobytes()

    batch = Batch(scenarios, schema, texts, text_scenarios, facts, row_facts, sorted(groups, key=content), known_facts)
    if spelling:
        batch.spelling = spelling
    return batch


def _read_tables(scenarios: Sequence[Scenario], schema: Schema) -> tuple[list[Facts], dict[RecordTable, Ints]]:
    """The distinct facts, sorted, and for each table its rows' numbers among them. A row that is not wanted has −1."""
    wanted: dict[RecordTable, Mask] = {}
    for scenario in scenarios:
        if scenario.selection is not None:
            if scenario.table not in wanted:
                wanted[scenario.table] = np.zeros(len(scenario.table.records), bool)
            wanted[scenario.table][scenario.selection.rows()] = True

    distinct, by_record, by_table = Index(), dict[int, int](), {}
    for table in dict.fromkeys(scenario.table for scenario in scenarios):
        rows = np.flatnonzero(wanted[table]).tolist() if table in wanted else range(len(table.records))
        numbers = [-1] * len(table.records)
        for row in rows:
            record = table.records[row]
            if id(record) not in by_record:
                by_record[id(record)] = -1 if schema.drops(record) else distinct[schema.facts(record)]
            numbers[row] = by_record[id(record)]
        by_table[table] = numbers

    facts = sorted(distinct)
    ranks = np.full(len(facts) + 1, -1, dtype=np.int32)
    ranks[[distinct[one] for one in facts]] = np.arange(len(facts))
    return facts, {table: ranks[numbers] for table, numbers in by_table.items()}


def _has_more_than(most: int, numbers: Ints) -> bool:
    """Whether more than `most` distinct facts are among these. The first few usually tell, which spares a sort."""
    return len(numbers) > most and any(
        np.count_nonzero(np.unique(some) >= 0) > most for some in (numbers[: 2 * most], numbers)
    )


def _group(lines: list[int], rows: Ints, row_facts: Ints) -> Group:
    numbers = row_facts[rows]
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]
    firsts = np.flatnonzero(ordered > np.concatenate([[-1], ordered[:-1]]))
    copies = np.concatenate([firsts[1:], [len(rows)]])[: len(firsts)] - firsts
    return Group(lines, ordered[firsts], rows[order[firsts]], copies)


def _shortlists(
    wide: list[tuple[Scenario, list[int]]],
    row_facts: Mapping[RecordTable, Ints],
    known: Answers,
    texts: list[str],
    index: RecordIndex,
) -> Iterator[Group]:
    """Windows that are near in time have most rows in common, so they are looked up together."""
    wide = sorted(wide, key=lambda pair: pair[0].order)
    for some in batched(wide, _INDEXED_TOGETHER):
        offers: dict[int, Group] = {}
        for scenario, lines in some:
            offers |= dict.fromkeys(lines, _group(lines, scenario.rows(), row_facts[scenario.table]))
        offered = np.zeros(index.n_records, bool)
        for _, lines in some:
            offered[offers[lines[0]].records] = True
        records = np.flatnonzero(offered)

        lines, promising, sizes = [], [], []
        for line, matches, scores in index.matches(np.array(list(offers)), records):
            own = offers[line].records
            if len(own) < len(records):
                offered[:] = False
                offered[own] = True
                matches, scores = matches[offered[matches]], scores[offered[matches]]
            lines.append(line)
            sizes.append(max(SHORTLIST, min(len(terms(texts[line])), WIDE)))
            promising.append(index.promising(matches, scores, sizes[-1]))
        for line, best in zip(lines, index.best(lines, promising, sizes), strict=True):
            offer = offers[line]
            confirmed = np.intersect1d(known[line].records, offer.records) if line in known else best
            places = np.searchsorted(offer.records, np.union1d(best, confirmed).astype(np.int32))
            yield Group([line], offer.records[places], offer.rows[places], offer.copies[places], shortlisted=True)
