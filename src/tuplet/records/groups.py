"""Gather lines into groups that share their candidates, and shortlist the candidates of a line that has too many.

Records with equal facts cannot be told apart, so they are one candidate, which the nearest of their rows stands for.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.parallel.maps import batched
from tuplet.records.known_links import Answers
from tuplet.records.matching.shortlist import RecordIndex
from tuplet.records.numbering import Index
from tuplet.records.scenario import RecordTable, Scenario
from tuplet.records.schema import Facts, Schema
from tuplet.text.terms import terms

# A shortlist has a record for each of the line's terms, since the line may name that many, within these bounds.
SHORTEST_SHORTLIST = 16
_LONGEST_SHORTLIST = 256
_WINDOWS_AT_ONCE = 500  # that are looked up in the index together

# For each table, the number of each row's facts. It is −1 for a row that is dropped, or is no line's candidate.
RowFacts: TypeAlias = Mapping[RecordTable, Ints]


class SharedRows(NamedTuple):
    """Lines that have the same rows of the same table as their candidates."""

    scenario: Scenario  # the first that has those rows
    lines: list[int]


class Group(NamedTuple):
    """Lines, and the distinct candidates that they share."""

    lines: list[int]  # their numbers in the input
    records: Ints  # by candidate: the number of its facts. They are in increasing order.
    rows: Ints  # by candidate: the nearest row of the table that has those facts
    copies: Ints  # by candidate: how many rows have them
    shortlisted: bool = False


def share_rows(scenarios: Sequence[Scenario]) -> list[SharedRows]:
    """The scenarios' lines, numbered in one run, and gathered by the rows that are their candidates."""
    first_scenarios: dict[object, Scenario] = {}
    lines: dict[object, list[int]] = defaultdict(list)
    n_lines = 0
    for scenario in scenarios:
        if scenario.lines:
            key = scenario.table, scenario.selection
            first_scenarios.setdefault(key, scenario)
            lines[key].extend(range(n_lines, n_lines + len(scenario.lines)))
            n_lines += len(scenario.lines)
    return list(map(SharedRows, first_scenarios.values(), lines.values()))


def number_facts(scenarios: Sequence[Scenario], schema: Schema) -> tuple[list[Facts], RowFacts]:
    """The distinct facts of the scenarios' candidates, sorted, and each row's number among them."""
    first_seen = Index()  # numbers the facts in order of appearance
    by_record: dict[int, int] = {}  # by id(record), since tables share equal records
    by_table: dict[RecordTable, list[int]] = {}
    for table, rows in _candidate_rows(scenarios):
        numbers = [-1] * len(table.records)
        for row in rows:
            record = table.records[row]
            if id(record) not in by_record:
                by_record[id(record)] = -1 if schema.drops(record) else first_seen[schema.facts(record)]
            numbers[row] = by_record[id(record)]
        by_table[table] = numbers

    # Sorting makes the numbers independent of the input's order. The extra last entry keeps −1 as −1.
    sorted_facts = sorted(first_seen)
    sorted_numbers = np.full(len(sorted_facts) + 1, -1, dtype=np.int32)
    sorted_numbers[[first_seen[facts] for facts in sorted_facts]] = np.arange(len(sorted_facts))
    return sorted_facts, {table: sorted_numbers[numbers] for table, numbers in by_table.items()}


def _candidate_rows(scenarios: Sequence[Scenario]) -> Iterator[tuple[RecordTable, Sequence[int]]]:
    """Each table, with those of its rows that are a candidate of some scenario."""
    selected: dict[RecordTable, Mask] = {}
    for scenario in scenarios:
        if scenario.selection is not None:
            if scenario.table not in selected:
                selected[scenario.table] = np.zeros(len(scenario.table.records), bool)
            selected[scenario.table][scenario.selection.rows()] = True
    for table in dict.fromkeys(scenario.table for scenario in scenarios):
        if table in selected:
            yield table, np.flatnonzero(selected[table]).tolist()
        else:
            yield table, range(len(table.records))


def has_more_distinct(fact_numbers: Ints, most: int) -> bool:
    """Whether more than `most` distinct facts are among these."""
    if len(fact_numbers) <= most:
        return False
    # The first few usually settle it, which spares sorting a whole catalogue.
    return _count_distinct(fact_numbers[: 2 * most]) > most or _count_distinct(fact_numbers) > most


def _count_distinct(fact_numbers: Ints) -> int:
    return int(np.count_nonzero(np.unique(fact_numbers) >= 0))


def make_group(lines: list[int], rows: Ints, table_facts: Ints) -> Group:
    """The lines with these rows as candidates, nearest first. `table_facts` numbers the facts of the whole table."""
    fact_numbers = table_facts[rows]
    order = np.argsort(fact_numbers, kind="stable")
    ordered = fact_numbers[order]
    # Equal facts are now in runs. Dropped rows come first, as −1, and start no run.
    run_starts = np.flatnonzero(ordered > np.concatenate([[-1], ordered[:-1]]))
    run_bounds = np.concatenate([run_starts, [len(rows)]])
    return Group(lines, ordered[run_starts], rows[order[run_starts]], copies=run_bounds[1:] - run_starts)


def shortlisted_groups(
    too_wide: list[SharedRows], row_facts: RowFacts, answers: Answers, texts: list[str], index: RecordIndex
) -> Iterator[Group]:
    """A group for each line, with its best candidates by the index and any that the user has confirmed."""
    # Windows that are near in time have most rows in common, so they are looked up together.
    in_time_order = sorted(too_wide, key=lambda shared: shared.scenario.order)
    for neighbours in batched(in_time_order, _WINDOWS_AT_ONCE):
        full_groups = [make_group(lines, scenario.rows(), row_facts[scenario.table]) for scenario, lines in neighbours]
        group_of_line = {line: group for group in full_groups for line in group.lines}
        for line, shortlist in _best_candidates(full_groups, group_of_line, texts, index):
            group = group_of_line[line]
            if line in answers:
                confirmed = np.intersect1d(answers[line].records, group.records)
                shortlist = np.concatenate([shortlist, confirmed])
            kept = np.searchsorted(group.records, np.unique(shortlist).astype(np.int32))
            yield Group([line], group.records[kept], group.rows[kept], group.copies[kept], shortlisted=True)


def _best_candidates(
    groups: list[Group], group_of_line: Mapping[int, Group], texts: list[str], index: RecordIndex
) -> Iterator[tuple[int, Ints]]:
    """Each line of the groups, with the numbers of the facts that match it best among its own candidates."""
    is_candidate = np.zeros(index.n_records, bool)
    for group in groups:
        is_candidate[group.records] = True
    all_candidates = np.flatnonzero(is_candidate)

    lines, promising, sizes = [], [], []
    for line, matches, scores in index.matches(np.array(list(group_of_line)), all_candidates):
        own_candidates = group_of_line[line].records
        if len(own_candidates) < len(all_candidates):
            is_candidate[:] = False
            is_candidate[own_candidates] = True
            is_own = is_candidate[matches]
            matches, scores = matches[is_own], scores[is_own]
        size = max(SHORTEST_SHORTLIST, min(len(terms(texts[line])), _LONGEST_SHORTLIST))
        lines.append(line)
        promising.append(index.promising(matches, scores, size))
        sizes.append(size)
    return zip(lines, index.best(lines, promising, sizes), strict=True)
