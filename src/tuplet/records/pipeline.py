"""From scenarios to alignments, with a fitted method: score in chunks, impose the limits, and name the results.

Chunks are scored on threads or on a cluster. The limits wait for a whole part, since under `one_to_one` the lines of
different chunks compete for the same records. `portions` says how parts and chunks are cut.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import spread, starts
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import distribute, ordered_map
from tuplet.progress import Progress
from tuplet.records.batch import make_batch
from tuplet.records.known_links import Answers, KnownLinks
from tuplet.records.limits import Limits
from tuplet.records.method import Method, NoMethod
from tuplet.records.portions import in_chunks
from tuplet.records.results import Alignment, alignments
from tuplet.records.scenario import Scenario, table_offsets
from tuplet.records.schema import Schema
from tuplet.records.scored import Scored


class Part:
    """Scenarios on which the limits are imposed together, and the links of those that have been scored so far."""

    def __init__(self, scenarios: list[Scenario]) -> None:
        self.scenarios = scenarios
        self.scored: list[Scored] = []
        self._is_scored = np.zeros(len(scenarios), bool)
        self._line_counts = np.array([len(scenario.lines) for scenario in scenarios], dtype=np.int64)

    @property
    def unscored(self) -> list[int]:
        """The numbers of the scenarios that are still to be scored."""
        return np.flatnonzero(~self._is_scored).tolist()

    def add(self, numbers: list[int], scored: Scored) -> None:
        """Keep the links of the scenarios with these numbers. In `scored`, only their own lines are counted."""
        first_lines = starts(self._line_counts)[numbers]
        self.scored.append(scored.renumbered(spread(first_lines, self._line_counts[numbers])))
        self._is_scored[numbers] = True


class _Chunk(NamedTuple):
    part: Part
    numbers: list[int]  # of its scenarios, within the part


class _Request(NamedTuple):
    """All that a worker is sent of a chunk."""

    scenarios: Sequence[Scenario]
    answers: Answers


@dataclass(frozen=True)
class Pipeline:
    """It is pickled for a cluster's workers, so it holds only what they need."""

    model: Method
    schema: Schema
    limits: Limits
    explain: bool

    @property
    def threshold(self) -> float | None:
        """The user's threshold, or else the method's own."""
        if self.limits.threshold is not None:
            return self.limits.threshold
        return self.model.threshold

    def run(
        self, parts: Iterable[Part], links: KnownLinks, cluster: Cluster, progress: Progress
    ) -> Iterator[Alignment]:
        """An alignment for each line, in the order of the input."""
        done = 0
        for (part, numbers), scored in self._score_chunks(parts, links, cluster):
            part.add(numbers, scored)
            if numbers:
                done += len(numbers)
                progress.update("Aligning", done)
            if not part.unscored:
                limited = self.limits.impose(Scored.joined(part.scored), table_offsets(part.scenarios), self.threshold)
                yield from alignments(part.scenarios, limited, self.schema)
        if done:
            progress.update("Aligning", done, done)

    def _score_chunks(
        self, parts: Iterable[Part], links: KnownLinks, cluster: Cluster
    ) -> Iterator[tuple[_Chunk, Scored]]:
        """Each chunk with its links, in order. One is scored while the next is read and the last is written."""
        in_flight: deque[_Chunk] = deque()

        def requests() -> Iterator[_Request]:
            for part in parts:
                for numbers in in_chunks(part.scenarios, part.unscored, self.model.wide):
                    in_flight.append(_Chunk(part, numbers))
                    scenarios = [part.scenarios[number] for number in numbers]
                    yield _Request(scenarios, links.among(scenarios))

        score_on_threads = partial(ordered_map, self._score, workers=2, ahead=3)
        for scored in distribute(score_on_threads, requests(), cluster, 1):
            yield in_flight.popleft(), scored

    def _score(self, request: _Request) -> Scored:
        batch = make_batch(request.scenarios, self.schema, request.answers, self.model.wide)
        model = self.model if batch.n_links else NoMethod()
        return Scored.of(
            batch,
            model.score(batch),
            request.answers,
            explain=self.explain,
            with_copies=self.limits.one_to_one,
            at_least=self.limits.at_least,
        )
