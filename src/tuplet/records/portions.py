"""Cut scenarios into amounts that are worth the time and fit the memory.

A *part* is a run of the input on which the limits are imposed together: the scenarios of a join are never in two
parts. A *chunk* is as much of a part as is scored at once. A *unit* is scenarios that a cut should not separate,
because their lines compete for the same few records.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from zlib import crc32

from tuplet.parallel.maps import batched
from tuplet.records.batch import WIDE
from tuplet.records.groups import SHORTEST_SHORTLIST
from tuplet.records.scenario import Scenario

# Amounts are measured by `_cost`, which is roughly in links.
_MOST_LEARNT = 1_000_000  # 22,000 lines of 36 candidates, or 77,000 of three
_LINKS_AT_ONCE = 500_000
_LINE_COST = 10  # since a line costs something even with few candidates
_LARGEST_UNIT = 500  # scenarios


def learning_sample(scenarios: Sequence[Scenario], answered: Container[Scenario], wide: int) -> list[int]:
    """The numbers of the scenarios to learn from: all, or else a sample that includes those that are `answered`."""
    everything = range(len(scenarios))
    if _total_cost(scenarios, everything, wide) <= _MOST_LEARNT:
        return list(everything)
    sample: list[int] = []
    cost = 0
    for unit in _units(scenarios, everything):
        if cost < _MOST_LEARNT or any(scenarios[number] in answered for number in unit):
            sample += unit
            cost += _total_cost(scenarios, unit, wide)
    return sorted(sample)


def in_parts(scenarios: Iterable[Scenario], wide: int) -> Iterator[list[Scenario]]:
    """Cut a stream into parts. The first are small, so that results start soon, and later ones grow."""
    part: list[Scenario] = []
    cost = 0
    budget = _LINKS_AT_ONCE / 8
    for scenario in scenarios:
        if cost >= budget and scenario.table is not part[-1].table:
            yield part
            part = []
            cost = 0
            budget = min(1.5 * budget, _LINKS_AT_ONCE)
        part.append(scenario)
        cost += _cost(scenario, wide) + 1
    if part:
        yield part


def in_chunks(scenarios: Sequence[Scenario], numbers: Sequence[int], wide: int) -> Iterator[list[int]]:
    """Cut the scenarios with these numbers into chunks. There is always one chunk, even if it is empty."""
    if _total_cost(scenarios, numbers, wide) <= 2 * _LINKS_AT_ONCE:
        yield list(numbers)
        return
    units = [[number] for number in numbers if scenarios[number].selection is None]
    from_joins = [number for number in numbers if scenarios[number].selection is not None]
    # Windows that are near in time stay together, as they share their rows.
    units += sorted(_units(scenarios, from_joins), key=lambda unit: scenarios[unit[0]].order)

    chunk: list[int] = []
    cost = 0
    for unit in units:
        if cost >= _LINKS_AT_ONCE:
            yield chunk
            chunk = []
            cost = 0
        chunk += unit
        cost += _total_cost(scenarios, unit, wide)
    yield chunk


def _cost(scenario: Scenario, wide: int) -> int:
    links_per_line = scenario.n_candidates
    if links_per_line > wide:
        links_per_line = SHORTEST_SHORTLIST
    return len(scenario.lines) * (links_per_line + _LINE_COST)


def _total_cost(scenarios: Sequence[Scenario], numbers: Iterable[int], wide: int) -> int:
    return sum(_cost(scenarios[number], wide) for number in numbers)


def _units(scenarios: Sequence[Scenario], numbers: Iterable[int]) -> list[list[int]]:
    """The numbers in units, shuffled by a hash of their content, so that the order of the input leaves no trace."""
    by_candidates: dict[object, list[int]] = defaultdict(list)
    for number in numbers:
        scenario = scenarios[number]
        if scenario.selection is not None and scenario.n_candidates <= WIDE:
            by_candidates[scenario.table, scenario.selection].append(number)
        else:
            by_candidates[number].append(number)

    units: list[list[int]] = []
    for competing in by_candidates.values():
        competing.sort(key=lambda number: crc32(repr(scenarios[number].lines).encode()))
        units += batched(competing, _LARGEST_UNIT)
    return sorted(units, key=partial(_content_key, scenarios))


def _content_key(scenarios: Sequence[Scenario], unit: list[int]) -> tuple[int, int]:
    """A hash of a unit's lines and records, and its number of lines."""
    lines = sorted(line for number in unit for line in scenarios[number].lines)
    first = scenarios[unit[0]]
    records_hash = 0
    if first.selection is None and first.n_candidates <= WIDE:
        # Without the records, texts that repeat would all fall on one side of a cut.
        records_hash = sum(crc32(repr(record).encode(errors="replace")) for record in first.table.records) % 2**32
    return crc32("\n".join(lines).encode(errors="replace"), records_hash), len(lines)
