"""Links that the user has confirmed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tuplet.core.arrays import Ints
from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text
from tuplet.io.results import read_result_rows
from tuplet.records.corpus import Corpus
from tuplet.records.scenario import Scenario

Links: TypeAlias = str | os.PathLike[str] | Iterable[tuple[Any, int, Any]]


class Known:
    """(scenario id, line, record id) triples. Ids are compared as a table's keys are."""

    def __init__(self, links: Links | None) -> None:
        triples = _read(Path(links)) if isinstance(links, str | os.PathLike) else links or []
        self._links: dict[str, set[tuple[int, str]]] = defaultdict(set)
        for scenario, line, record in triples:
            self._links[cell_key(scenario)].add((line, cell_key(record)))
        self._unused = {(scenario, *link) for scenario, found in self._links.items() for link in found}

    @classmethod
    def given(cls, links: "Links | Known | None") -> "Known":
        """A caller who keeps one `Known` may spread its links over training and aligning."""
        return links if isinstance(links, Known) else cls(links)

    def __contains__(self, scenario: Scenario) -> bool:
        return cell_key(scenario.id) in self._links

    def of(self, scenario: Scenario) -> set[tuple[int, int]]:
        """(line, the record's place among the candidates)."""
        if not (links := self._links.get(cell_key(scenario.id))):
            return set()
        places = {cell_key(record): place for place, record in enumerate(scenario.record_ids)}
        found = {(line, record) for line, record in links if record in places and 0 <= line < len(scenario.lines)}
        self._unused.difference_update([(cell_key(scenario.id), *link) for link in found])
        return {(line, places[record]) for line, record in found}

    def among(self, scenarios: Sequence[Scenario], corpus: Corpus) -> Ints:
        """Their numbers among the corpus's links."""
        layout, found = corpus.layout, []
        for number, scenario in enumerate(scenarios):
            places = corpus.candidate_places[layout.candidate_starts[number] : layout.candidate_starts[number + 1]]
            for line, place in self.of(scenario):
                found += list(layout.link_starts[layout.line_starts[number] + line] + np.flatnonzero(places == place))
        return np.array(found, dtype=np.int64)

    def check_all_used(self) -> None:
        if self._unused:
            scenario, line, record = min(self._unused)
            raise InputError(
                f"A known link joins line {line} of {scenario!r} to {record!r}, which is not among its candidates."
            )


def _read(path: Path) -> list[tuple[Any, int, Any]]:
    found = []
    for number, cells, _ in read_result_rows(path, ["id"]):
        records, line = cells.get("aligned", [cells.get("record_id")]), cell_key(cells.get("line") or 0)
        if not (
            "id" in cells and cells.keys() & {"aligned", "record_id"} and isinstance(records, list) and line.isdecimal()
        ):
            raise InputError(
                f'{path}, line {number}, needs id, a whole number for line if any, and record_id or a list "aligned".'
            )
        found += [
            (cell_text(cells["id"]), int(line), cell_text(record)) for record in records if record not in (None, "")
        ]
    return found
