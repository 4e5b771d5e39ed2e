"""From scored links to results in the caller's own ids, and a summary of them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from tuplet.records.scenario import Id, Record, Scenario
from tuplet.records.schema import Schema
from tuplet.records.scored import LIKELY, LISTED_WHOLE, Scored
from tuplet.text.terms import UNSPACED, Term, terms

# A character of a script with no spaces, or a run of others. Punctuation stays inside 1,200, 9:30 and KX-670.
_WORD = re.compile(rf"[{UNSPACED}]|-?(?:[^\s{UNSPACED}.,;:!?()\"'/-]|(?<=\d)[.,:](?=\d)|(?<=\w)-(?=\w))+")
_SMALLEST_PROBABILITY = 1e-6  # that is written, so that 0 is left to mean "ruled out"


class Candidate(TypedDict):
    """A record that a line might describe."""

    id: Id
    probability: float
    record: Record
    words: NotRequired[list[list[int]]]  # [start, end] in the line, of each word that supports the link


class Alignment(TypedDict):
    """The result for one line."""

    id: Id  # of its text
    line: int  # its number within that text
    text: str
    aligned: list[Id]  # the ids of the records that it describes
    candidates: list[Candidate]  # the likeliest first


@dataclass
class Summary:
    """The counts of one run. Printing it gives them as a sentence."""

    trust: float  # in what was learnt from the texts, from 0 to 1
    threshold: float | None  # None if the method chooses by a rule
    lines: int = 0
    linked: int = 0  # lines with at least one link
    links: int = 0

    def count(self, alignment: Alignment) -> None:
        self.lines += 1
        self.linked += bool(alignment["aligned"])
        self.links += len(alignment["aligned"])

    def __repr__(self) -> str:
        counts = f"lines={self.lines}, linked={self.linked}, links={self.links}"
        threshold = None if self.threshold is None else round(self.threshold, 2)
        return f"Summary({counts}, threshold={threshold}, trust={self.trust:.2f})"

    def __str__(self) -> str:
        links = f"Linked {self.linked:,} of {self.lines:,} lines ({self.linked / max(self.lines, 1):.0%})"
        if self.linked:
            links += f", with {self.links / self.linked:.1f} links a line"
        if self.threshold is not None:
            links += f", at a threshold of {self.threshold:.2f}"
        if self.trust < 0.005:
            trust = "0%, so the links rest on spelling and numbers"
        else:
            trust = f"{self.trust:.0%}, against {1 - self.trust:.0%} in spelling and numbers"
        return f"{links}. Trust in learnt words: {trust}."


def alignments(scenarios: Sequence[Scenario], scored: Scored, schema: Schema) -> Iterator[Alignment]:
    """An alignment for each line of the scenarios, in order."""
    n_lines = sum(len(scenario.lines) for scenario in scenarios)
    links_by_line = enumerate(_links_by_line(scored, n_lines))
    for scenario in scenarios:
        ids, records = scenario.table.ids, scenario.table.records
        n_candidates = scenario.n_candidates
        for line, text in enumerate(scenario.lines):
            number, (probabilities, chosen_rows) = next(links_by_line)
            if n_candidates > LISTED_WHOLE:
                listed_rows = list(probabilities)[:LIKELY] + chosen_rows
                probabilities = {row: probabilities[row] for row in listed_rows}
            elif len(probabilities) < n_candidates:
                probabilities |= dict.fromkeys(_copies_left_out(scenario, probabilities, schema), 0.0)

            candidates: list[Candidate] = [
                {"id": ids[row], "probability": probability, "record": records[row]}
                for row, probability in probabilities.items()
            ]
            if scored.evidence:
                for row, candidate in zip(probabilities, candidates, strict=True):
                    if (number, row) in scored.evidence:
                        candidate["words"] = _word_spans(text, scored.evidence[number, row])
            aligned = [ids[row] for row in chosen_rows]
            yield {"id": scenario.id, "line": line, "text": text, "aligned": aligned, "candidates": candidates}


def _links_by_line(scored: Scored, n_lines: int) -> Iterator[tuple[dict[int, float], list[int]]]:
    """For each line, its rounded probabilities by row, and its chosen rows. Both have the likeliest first."""
    rounded = np.where(scored.probabilities > 0, scored.probabilities.round(6).clip(_SMALLEST_PROBABILITY), 0)
    order = np.lexsort((scored.rows, ~scored.chosen, -rounded, scored.lines))
    rows, probabilities, chosen = scored.rows[order], rounded[order], scored.chosen[order]
    line_starts = np.searchsorted(scored.lines[order], np.arange(n_lines + 1)).tolist()
    for line in range(n_lines):
        links = slice(line_starts[line], line_starts[line + 1])
        by_row = dict(zip(rows[links].tolist(), probabilities[links].tolist(), strict=True))
        yield by_row, rows[links][chosen[links]].tolist()


def _copies_left_out(scenario: Scenario, scored_rows: Collection[int], schema: Schema) -> list[int]:
    """The candidates that were not scored because a nearer row says the same."""
    records = scenario.table.records
    rows = np.sort(scenario.rows()).tolist()
    return [row for row in rows if row not in scored_rows and not schema.drops(records[row])]


def _word_spans(text: str, evidence: Collection[Term]) -> list[list[int]]:
    """[start, end] of each word of the text that has one of these terms."""
    spans = []
    for word in _WORD.finditer(text):
        if any(term in evidence for term in terms(word[0])):
            spans.append(list(word.span()))
    return spans
