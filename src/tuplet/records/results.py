"""From the probabilities of a corpus's links to results in the caller's own ids."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.records.corpus import Corpus
from tuplet.records.links import Known
from tuplet.records.scenario import Record, Scenario


class Candidate(TypedDict):
    id: Any
    probability: float
    record: Record


class Alignment(TypedDict):
    id: Any
    line: int
    text: str
    aligned: list[Any]
    candidates: list[Candidate]


def alignments(
    scenarios: Sequence[Scenario], corpus: Corpus, probabilities: Floats, chosen: Mask, known: Known
) -> Iterator[Alignment]:
    """One for each line, its candidates likeliest first. A confirmed link is certain."""
    layout = corpus.layout
    spoken = (np.diff(layout.token_starts) > 0)[corpus.link_lines]  # a line with no word describes nothing
    rounded, chosen = (probabilities * spoken).round(6), chosen & spoken
    for number, scenario in enumerate(scenarios):
        places = corpus.candidate_places[layout.candidate_starts[number] : layout.candidate_starts[number + 1]].tolist()
        confirmed, ids = known.of(scenario), scenario.record_ids
        for line, text in enumerate(scenario.lines):
            first = layout.link_starts[layout.line_starts[number] + line]
            links = slice(first, first + len(places))
            chances = dict.fromkeys(range(len(ids)), 0.0) | dict(zip(places, rounded[links].tolist(), strict=True))
            chances.pop(-1, None)
            taken = {place for place, yes in zip(places, chosen[links].tolist(), strict=True) if yes}
            for place in (place for at, place in confirmed if at == line):
                chances[place] = 1.0
                taken.add(place)
            ranked = sorted(chances, key=chances.__getitem__, reverse=True)
            candidates = [Candidate(id=ids[at], probability=chances[at], record=scenario.records[at]) for at in ranked]
            aligned = [ids[place] for place in ranked if place in taken]
            yield Alignment(id=scenario.id, line=line, text=text, aligned=aligned, candidates=candidates)
