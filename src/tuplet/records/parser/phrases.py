"""The phrases that point to each type and value, counted from the aligner's own links, so that they agree with them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tuplet.records.ngrams import LINE_START, indicators, ngrams
from tuplet.records.schema import Facts
from tuplet.text.terms import terms

Phrases = dict[str | None, dict[str, list[str]]]  # by field, where None stands for the type, and by value

_TOO_SHORT = re.compile("[a-z]{1,2}")  # to mean anything alone
_MOST = 6  # phrases of a value
_FEWEST_LINES = 3  # that a phrase must speak for, beyond those that better ones do
_LEAST_SHARE = 0.03  # of the value's lines, likewise
_TELLING = 0.6  # how far a phrase must raise the share of lines with the value, from the usual share toward all


def telling_phrases(
    lines: Sequence[str], texts: Sequence[int], records: Sequence[Facts], grams: Sequence[str]
) -> Phrases:
    """From links, each a line, the number of its text, and a record. Only `grams` may be given away."""
    rows: dict[tuple[int, str], int] = {}
    rows_by_value: dict[tuple[str | None, str], set[int]] = defaultdict(set)
    for line, text, facts in zip(lines, texts, records, strict=True):
        row = rows.setdefault((text, line), len(rows))
        for field, value in [(None, facts.type), *facts.categories]:
            rows_by_value[field, value].add(row)
    grams = [gram for gram in grams if not (gram.startswith(LINE_START) or _TOO_SHORT.fullmatch(gram))]
    X = indicators((ngrams(terms(line)) for _, line in rows), grams)
    totals = X.sum(axis=0)
    phrases: Phrases = {}
    for (field, value), own in sorted(rows_by_value.items(), key=lambda item: -len(item[1])):
        if value and len(own) >= _FEWEST_LINES:
            chosen = _covering(X[sorted(own)], totals, len(own) / len(rows), grams)
            if chosen:
                phrases.setdefault(field, {})[value] = chosen
    return phrases


def _covering(own: sparse.csr_array, totals: np.ndarray, usual: float, grams: Sequence[str]) -> list[str]:
    """Telling n-grams, each the one that speaks for most of the value's lines that earlier ones do not."""
    columns, hits = np.unique(own.indices, return_counts=True)
    shares = hits / (totals[columns] + 0.5)  # so that a rare phrase must be right every time
    is_telling = shares >= usual + _TELLING * (1 - usual)
    columns, shares = columns[is_telling], shares[is_telling]
    has = own[:, columns].tocsc()
    # Being right counts for more than being common. Of equals, the longest reads best.
    worth = shares**4 * (1 + 0.01 * np.array([grams[column].count(" ") for column in columns]))
    uncovered = np.ones(own.shape[0])
    chosen: list[str] = []
    while len(columns) and len(chosen) < _MOST:
        new = uncovered @ has
        best = int((new * worth).argmax())
        if new[best] < max(_FEWEST_LINES, _LEAST_SHARE * len(uncovered)):
            break
        chosen.append(grams[columns[best]])
        uncovered[has[:, [best]].indices] = 0
    return chosen
