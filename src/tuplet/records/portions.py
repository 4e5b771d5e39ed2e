"""Scenarios in amounts that are worth the time and fit the memory.

A *part* is a run of the input whose links are settled together: a join's scenarios are never in two parts. A *chunk* is
as much of a part as is scored at once.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from zlib import crc32

from tuplet.parallel.maps import batched
from tuplet.records.batch import SHORTLIST, WIDE
from tuplet.records.scenario import Scenario

_MOST_LEARNT = 1_000_000  # by `_size`: 22,000 lines of 36 candidates, or 77,000 of three
_LINKS_AT_ONCE = 500_000
_MOST_TOGETHER = 500  # texts with one list of candidates


def _size(scenario: Scenario, wide: int) -> int:
    """Its links, and a little for each line, which costs something even with few candidates."""
    candidates = scenario.n_candidates
    return len(scenario.lines) * ((candidates if candidates <= wide else SHORTLIST) + 10)


def _sharing_rows(scenarios: Sequence[Scenario], numbers: Iterable[int]) -> list[list[int]]:
    """Their numbers, with those together whose lines compete for one short list. The input's order leaves no trace."""
    sharing: dict[object, list[int]] = defaultdict(list)
    for number in numbers:
        scenario = scenarios[number]
        is_short = scenario.selection is not None and scenario.n_candidates <= WIDE
        sharing[(scenario.table, scenario.selection) if is_short else number].append(number)

    def content(numbers: list[int]) -> tuple[int, int]:
        lines = sorted(line for number in numbers for line in scenarios[number].lines)
        first = scenarios[numbers[0]]
        records = first.table.records if first.selection is None and first.n_candidates <= WIDE else []
        # Texts that repeat must not all fall on one side of a cut.
        tie_break = sum(crc32(repr(record).encode(errors="replace")) for record in records[:WIDE]) % 2**32
        return crc32("\n".join(lines).encode(errors="replace"), tie_break), len(lines)

    units: list[list[int]] = []
    for together in sharing.values():
        together.sort(key=lambda number: crc32(repr(scenarios[number].lines).encode()))
        units += batched(together, _MOST_TOGETHER)
    return sorted(units, key=content)


def learning_sample(scenarios: Sequence[Scenario], confirmed: Container[Scenario], wide: int) -> list[int]:
    """Which to learn from: all, or as many as are worth the time and memory, with those that have known links."""
    if sum(_size(scenario, wide) for scenario in scenarios) <= _MOST_LEARNT:
        return list(range(len(scenarios)))
    sample, size = [], 0
    for numbers in _sharing_rows(scenarios, range(len(scenarios))):
        if size < _MOST_LEARNT or any(scenarios[number] in confirmed for number in numbers):
            sample += numbers
            size += sum(_size(scenarios[number], wide) for number in numbers)
    return sorted(sample)


def in_parts(scenarios: Iterable[Scenario], wide: int) -> Iterator[list[Scenario]]:
    """The first are small, so that results start soon. Later ones spread the cost of reading their records."""
    part: list[Scenario] = []
    size, limit = 0, _LINKS_AT_ONCE / 8
    for scenario in scenarios:
        if size >= limit and scenario.table is not part[-1].table:
            yield part
            part, size, limit = [], 0, min(1.5 * limit, _LINKS_AT_ONCE)
        part.append(scenario)
        size += _size(scenario, wide) + 1
    if part:
        yield part


def in_chunks(scenarios: Sequence[Scenario], numbers: Sequence[int], wide: int) -> Iterator[list[int]]:
    """Some of a part's scenarios, by number. Windows that are near in time stay together, as they share their rows."""
    if sum(_size(scenarios[number], wide) for number in numbers) <= 2 * _LINKS_AT_ONCE:
        yield list(numbers)
        return
    units = [[number] for number in numbers if scenarios[number].selection is None]
    joined = _sharing_rows(scenarios, [number for number in numbers if scenarios[number].selection is not None])
    units += sorted(joined, key=lambda unit: scenarios[unit[0]].order)
    chunk: list[int] = []
    size = 0
    for unit in units:
        if size >= _LINKS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
        chunk += unit
        size += sum(_size(scenarios[number], wide) for number in unit)
    yield chunk
