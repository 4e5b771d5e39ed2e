"""From scored links to results in the caller's own ids, and a summary of them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from tuplet.records.scenario import Record, Scenario
from tuplet.records.schema import Schema
from tuplet.records.scored import LIKELY, LISTED_WHOLE, Scored
from tuplet.text.terms import UNSPACED, Term, terms

_WORD = re.compile(rf"[{UNSPACED}]|-?(?:[^\s{UNSPACED}.,;:!?()\"'/-]|(?<=\d)[.,:](?=\d)|(?<=\w)-(?=\w))+")
_SMALLEST = 1e-6  # probability that is written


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


@dataclass
class Summary:
    """What a run found."""

    trust: float  # in what was learnt from the texts, from 0 to 1
    threshold: float | None
    lines: int = 0
    linked: int = 0  # lines
    links: int = 0

    def count(self, alignment: Alignment) -> None:
        self.lines += 1
        self.linked += bool(alignment["aligned"])
        self.links += len(alignment["aligned"])

    def __str__(self) -> str:
        found = f"Linked {self.linked:,} of {self.lines:,} lines ({self.linked / max(self.lines, 1):.0%})"
        if self.linked:
            found += f", with {self.links / self.linked:.1f} links a line"
        if self.threshold is not None:
            found += f", at a threshold of {self.threshold:.2f}"
        if self.trust < 0.005:
            return f"{found}. Trust in learnt words: 0%, so the links rest on spelling and numbers."
        return (
            f"{found}. Trust in learnt words: {self.trust:.0%}, against {1 - self.trust:.0%} in spelling and numbers."
        )


def alignments(scenarios: Sequence[Scenario], scored: Scored, schema: Schema) -> Iterator[Alignment]:
    """One for each line, its candidates likeliest first."""
    rounded = np.where(scored.probabilities > 0, scored.probabilities.round(6).clip(_SMALLEST), 0)
    order = np.lexsort((scored.rows, ~scored.chosen, -rounded, scored.lines))
    n_lines = sum(len(scenario.lines) for scenario in scenarios)
    bounds = np.searchsorted(scored.lines[order], np.arange(n_lines + 1)).tolist()
    all_rows, probabilities, chosen = scored.rows[order], rounded[order], scored.chosen[order]
    number = 0
    for scenario in scenarios:
        ids, records, n_candidates = scenario.table.ids, scenario.table.records, scenario.n_candidates
        for line, text in enumerate(scenario.lines):
            links = slice(bounds[number], bounds[number + 1])
            rows, taken = all_rows[links].tolist(), all_rows[links][chosen[links]].tolist()
            chances = dict(zip(rows, probabilities[links].tolist(), strict=True))
            if n_candidates > LISTED_WHOLE:
                chances = {row: chances[row] for row in [*rows[:LIKELY], *taken]}
            elif len(rows) < n_candidates:  # the others are copies of a listed record
                for row in np.sort(scenario.rows()).tolist():
                    if row not in chances and not schema.drops(records[row]):
                        chances[row] = 0.0
            candidates: list[Candidate] = [
                {"id": ids[row], "probability": chance, "record": records[row]} for row, chance in chances.items()
            ]
            for row, candidate in zip(chances, candidates, strict=True) if scored.evidence else ():
                if (number, row) in scored.evidence:
                    candidate["words"] = _spans(text, scored.evidence[number, row])
            aligned = [ids[row] for row in taken]
            yield {"id": scenario.id, "line": line, "text": text, "aligned": aligned, "candidates": candidates}
            number += 1


def _spans(text: str, evidence: Collection[Term]) -> list[list[int]]:
    return [list(word.span()) for word in _WORD.finditer(text) if any(term in evidence for term in terms(word[0]))]
