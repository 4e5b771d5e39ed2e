"""The phrases that point to each type and value. They are counted from the aligner's links, and so agree with them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats
from tuplet.records.ngrams import LINE_START, indicators, ngrams
from tuplet.records.schema import Facts
from tuplet.text.terms import terms

Phrases = dict[str | None, dict[str, list[str]]]  # by field, where None stands for the type, and by value

_TOO_SHORT = re.compile("[a-z]{1,2}")  # to mean anything alone
_MOST_PHRASES = 6  # of one value
_FEWEST_LINES = 3  # that a phrase must cover, beyond those that better phrases do
_LEAST_SHARE = 0.03  # of the value's lines that it must cover, likewise
_PRECISE = 0.6  # how far a phrase's precision must be from the value's base rate toward 1


def phrases_by_value(
    lines: Sequence[str], scenarios: Sequence[int], records: Sequence[Facts], vocabulary: Sequence[str]
) -> Phrases:
    """The phrases of each value, commonest value first. Only n-grams of `vocabulary` are used, as others are private.

    The first three arguments have an item for each link: its line, the number of that line's scenario, and its record.
    """
    rows: dict[tuple[int, str], int] = {}  # a line with several links has one row
    rows_by_value: dict[tuple[str | None, str], set[int]] = defaultdict(set)
    for line, scenario, facts in zip(lines, scenarios, records, strict=True):
        row = rows.setdefault((scenario, line), len(rows))
        for field, value in [(None, facts.type), *facts.categories]:
            rows_by_value[field, value].add(row)

    grams = [gram for gram in vocabulary if not (gram.startswith(LINE_START) or _TOO_SHORT.fullmatch(gram))]
    X = indicators((ngrams(terms(line)) for _, line in rows), grams)
    gram_counts = X.sum(axis=0)

    phrases: Phrases = {}
    for (field, value), its_rows in sorted(rows_by_value.items(), key=lambda item: -len(item[1])):
        if not value or len(its_rows) < _FEWEST_LINES:
            continue
        chosen = _greedy_cover(X[sorted(its_rows)], gram_counts, len(its_rows) / len(rows), grams)
        if chosen:
            phrases.setdefault(field, {})[value] = chosen
    return phrases


def _greedy_cover(X: sparse.csr_array, gram_counts: Floats, base_rate: float, grams: Sequence[str]) -> list[str]:
    """Precise n-grams for one value, each covering as many as it can of the lines that earlier ones do not.

    `X` has the value's lines, which are `base_rate` of all lines. `gram_counts` are counted over all lines.
    """
    columns, hits = np.unique(X.indices, return_counts=True)
    precisions = hits / (gram_counts[columns] + 0.5)  # smoothed, so that a rare phrase must be right every time
    is_precise = precisions >= base_rate + _PRECISE * (1 - base_rate)
    columns, precisions = columns[is_precise], precisions[is_precise]
    if not len(columns):
        return []

    # Being right counts for more than being common. Of equals, the longest reads best.
    n_spaces = np.array([grams[column].count(" ") for column in columns])
    merits = precisions**4 * (1 + 0.01 * n_spaces)
    covers = X[:, columns].tocsc()
    uncovered = np.ones(X.shape[0])
    enough = max(_FEWEST_LINES, _LEAST_SHARE * X.shape[0])
    chosen: list[str] = []
    while len(chosen) < _MOST_PHRASES:
        newly_covered = uncovered @ covers
        best = int((newly_covered * merits).argmax())
        if newly_covered[best] < enough:
            break
        chosen.append(grams[columns[best]])
        uncovered[covers[:, [best]].indices] = 0
    return chosen
