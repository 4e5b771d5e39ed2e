"""Word n-grams, and bags of keys as matrices, for the ranker and the parser."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import starts
from tuplet.records.numbering import Index
from tuplet.text.terms import Term, terms

LINE_START = "^"


def gram_of(term: Term) -> str:
    """A word as it is, or a number in its shortest form."""
    return term if isinstance(term, str) else f"{term:g}"


def placed_ngrams(line_terms: Sequence[Term]) -> list[tuple[int, int, str]]:
    """A line's word 1–3-grams, as (place, size, n-gram). Place 0 is LINE_START, so the first word is at 1."""
    words = [LINE_START, *map(gram_of, line_terms)]
    placed = []
    for size in (1, 2, 3):
        for place in range(len(words) - size + 1):
            placed.append((place, size, " ".join(words[place : place + size])))
    return placed


def ngrams(line_terms: Sequence[Term]) -> set[str]:
    """A line's distinct word 1–3-grams."""
    return {gram for _, _, gram in placed_ngrams(line_terms)}


def commonest(rows: Iterable[Iterable[Any]], most: int) -> list[Any]:
    """The `most` commonest keys, in an order that does not depend on hashing."""
    counts = Counter(key for row in rows for key in row)
    return sorted(counts, key=lambda key: (-counts[key], key))[:most]


def shared_ngrams(lines: Sequence[str], texts: Iterable[int], most: int, public: Collection[str] = ()) -> list[str]:
    """The commonest n-grams that two texts or more have, or that are `public`. `texts` gives each line's text."""
    by_text: dict[int, set[str]] = defaultdict(set)
    for line, text in zip(lines, texts, strict=True):
        by_text[text] |= ngrams(terms(line))
    counts = Counter(gram for grams in by_text.values() for gram in grams)
    shared = [gram for gram, count in counts.items() if count > 1 or gram in public or gram == LINE_START]
    return sorted(shared, key=lambda gram: (-counts[gram], gram))[:most]


def indicators(rows: Iterable[Iterable[Hashable]], keys: Sequence[Hashable]) -> sparse.csr_array:
    """(rows, keys): a 1 wherever the row has the key. Other keys of a row are passed over."""
    key_columns = Index(keys)
    columns: list[int] = []
    row_sizes = []
    for row in rows:
        row_columns = {key_columns[key] for key in row if key in key_columns}
        columns += sorted(row_columns)
        row_sizes.append(len(row_columns))
    ones = np.ones(len(columns), np.float32)
    indices = np.array(columns, dtype=np.int32)
    return sparse.csr_array((ones, indices, starts(row_sizes)), shape=(len(row_sizes), len(keys)))
