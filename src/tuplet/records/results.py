"""From the probabilities of a corpus's links to results in the caller's own ids."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.records.corpus import Corpus
from tuplet.records.links import Known
from tuplet.records.scenario import Record, Scenario
from tuplet.text.terms import UNSPACED, Term, terms

_WORD = re.compile(rf"[{UNSPACED}]|-?(?:[^\s{UNSPACED}.,;:!?()\"'/-]|(?<=\d)[.,](?=\d))+")


class Candidate(TypedDict):
    id: Any
    probability: float
    record: Record
    words: NotRequired[list[list[int]]]  # where each word that speaks for it starts and ends


class Alignment(TypedDict):
    id: Any
    line: int
    text: str
    aligned: list[Any]
    candidates: list[Candidate]


class Scored(NamedTuple):
    """All that results need of a corpus, small enough to send from a worker."""

    candidate_starts: Ints  # by scenario
    places: Ints  # by candidate: its place among its scenario's records
    probabilities: Floats  # by link
    chosen: Mask
    evidence: Mapping[int, Collection[Term]]  # by link, for some

    @classmethod
    def of(cls, corpus: Corpus, probabilities: Floats, chosen: Mask, evidence: Mapping[int, Any]) -> "Scored":
        spoken = (np.diff(corpus.layout.token_starts) > 0)[corpus.link_lines]  # a line with no word describes nothing
        rounded = (probabilities * spoken).round(6)
        return cls(corpus.layout.candidate_starts, corpus.candidate_places, rounded, chosen & spoken, evidence)


def alignments(scenarios: Sequence[Scenario], scored: Scored, known: Known) -> Iterator[Alignment]:
    """One for each line, its candidates likeliest first. A confirmed link is certain."""
    first = 0
    for number, scenario in enumerate(scenarios):
        places = scored.places[scored.candidate_starts[number] : scored.candidate_starts[number + 1]]
        ids, records, n_lines = list(scenario.record_ids), scenario.records, len(scenario.lines)
        links = slice(first, first := first + n_lines * len(places))
        # The last column takes the place −1, which stands for no record.
        chances, taken = np.zeros((n_lines, len(ids) + 1)), np.zeros((n_lines, len(ids) + 1), bool)
        chances[:, places] = scored.probabilities[links].reshape(n_lines, len(places))
        taken[:, places] = scored.chosen[links].reshape(n_lines, len(places))
        for line, place in known.of(scenario):
            chances[line, place] = taken[line, place] = 1
        order = np.argsort(-chances[:, :-1], axis=1, kind="stable")
        for line, (text, ranked, row, yes) in enumerate(
            zip(scenario.lines, order.tolist(), chances.tolist(), taken.tolist(), strict=True)
        ):
            candidates: list[Candidate] = [
                {"id": ids[at], "probability": row[at], "record": records[at]} for at in ranked
            ]
            for link, at in enumerate(places.tolist(), links.start + line * len(places)) if scored.evidence else ():
                if link in scored.evidence:
                    candidates[ranked.index(at)]["words"] = _spans(text, scored.evidence[link])
            aligned = [ids[at] for at in ranked if yes[at]]
            yield {"id": scenario.id, "line": line, "text": text, "aligned": aligned, "candidates": candidates}


def _spans(text: str, evidence: Collection[Term]) -> list[list[int]]:
    return [list(word.span()) for word in _WORD.finditer(text) if any(term in evidence for term in terms(word[0]))]
