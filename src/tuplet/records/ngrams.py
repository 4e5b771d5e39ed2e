"""Word n-grams, and bags of keys as matrices, for the ranker and the parser."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import starts
from tuplet.records.numbering import Index
from tuplet.text.terms import Term, terms

LINE_START = "^"


def gram_of(term: Term) -> str:
    return term if isinstance(term, str) else f"{term:g}"


def placed_ngrams(line_terms: Sequence[Term]) -> list[tuple[int, int, str]]:
    """Word 1–3-grams, each with its place and size. Place 0 is a mark for the start of the line."""
    words = [LINE_START, *map(gram_of, line_terms)]
    return [(at, size, " ".join(words[at : at + size])) for size in (1, 2, 3) for at in range(len(words) - size + 1)]


def ngrams(line_terms: Sequence[Term]) -> set[str]:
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


def indicators(rows: Iterable[Iterable[Any]], keys: Sequence[Any]) -> sparse.csr_array:
    """A row for each collection, with a 1 for each of `keys` that it has."""
    columns = Index(keys)
    held = [sorted({columns[key] for key in row if key in columns}) for row in rows]
    indices = np.array([column for row in held for column in row], dtype=np.int32)
    row_starts = starts([len(row) for row in held])
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, row_starts), shape=(len(held), len(keys)))
