"""Scenarios in amounts that are worth the time and fit the memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from tuplet.core.arrays import Mask
from tuplet.records.links import Known
from tuplet.records.scenario import Scenario

_MOST_LEARNT = 6_000_000  # by `_size`: 130,000 lines of 36 candidates, or 460,000 of three
_LINKS_AT_ONCE = 500_000


def _size(scenario: Scenario) -> int:
    """Its links, and a little for each line, which costs something even with few candidates."""
    return len(scenario.lines) * (len(scenario.records) + 10)


def learning_sample(scenarios: list[Scenario], links: Known) -> Mask:
    """Which to learn from: all, or as many as are worth the time and memory, with those that have known links."""
    sizes = np.array([_size(scenario) for scenario in scenarios], dtype=np.int64)
    order = np.random.default_rng(0).permutation(len(sizes))
    sampled = np.array([scenario in links for scenario in scenarios], dtype=bool)
    sampled[order[np.cumsum(sizes[order]) - sizes[order] < _MOST_LEARNT]] = True
    return sampled


def in_chunks(scenarios: Iterable[Scenario]) -> Iterator[list[Scenario]]:
    """The first are small, so that results start soon. Later ones spread the cost of reading their records."""
    chunk, size, limit = [], 0, _LINKS_AT_ONCE / 8
    for scenario in scenarios:
        chunk.append(scenario)
        if (size := size + _size(scenario) + 1) >= limit:
            yield chunk
            chunk, size, limit = [], 0, min(1.5 * limit, _LINKS_AT_ONCE)
    if chunk:
        yield chunk
