"""A batch as the methods that learn words need it: lines as tokens, and candidates with their classes.

Groups, lines, candidates and links are numbered as in `batch`. A *token* is one word or number of one line.
"""

from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, spread, starts
from tuplet.records.batch import Batch
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.terms import Term

START, ANY_NUMBER = 0, 1  # the first two entries of every vocabulary of words

# The null record. It stands among the candidates for "none of them", so that small talk has words of its own to learn.
NOTHING = Facts("\0", (), (), ())


class Layout(NamedTuple):
    """The arrays that the compiled loops read. Each `…_starts` has one more entry, for the end."""

    line_starts: Ints  # by group
    candidate_starts: Ints  # by group
    token_starts: Ints  # by line
    link_starts: Ints  # by line
    records: Ints  # by candidate: its number in `Corpus.facts`
    words: Ints  # by token: its number in `Corpus.words`
    numbers: Floats  # by token: its value, or NaN for a word


class Corpus:
    """The tokens and candidates of a batch. Beside `layout`, it has:

        by word       is_number
        by token      shapes (its word, or ANY_NUMBER), previous (the shape before it, or START)
        by group      majorities (see `_majority_values`)
        by facts      record_types (a number in `types`)
        by candidate  candidate_classes (a number in `classes`)
        by link       link_lines, link_candidates, real (False for a link to NOTHING)

    facts: what to read in place of the batch's own facts, under the same numbers.
    words: a model's vocabulary to continue, so that its words keep their numbers.
    or_nothing: whether to add NOTHING to each group that has a candidate.
    """

    def __init__(self, batch: Batch, facts: list[Facts], words: Iterable[Term] = (), or_nothing: bool = False) -> None:
        self.line_groups = batch.line_groups
        self.line_texts = batch.line_texts
        self.value_terms = batch.schema.value_terms

        self.words = Index(words or ["<start>", "<number>"])
        tokens, tokens_per_line = _tokenised(batch, self.words)
        self.is_number = np.array([isinstance(word, float) for word in self.words])
        word_values = np.array([word if isinstance(word, float) else np.nan for word in self.words])

        self.facts = facts
        records = batch.records
        candidates_per_group = np.diff(batch.candidate_starts)
        if or_nothing:
            self.facts = [*facts, NOTHING]
            has_candidates = candidates_per_group > 0
            records = np.insert(records, batch.candidate_starts[1:][has_candidates], len(facts))
            candidates_per_group = candidates_per_group + has_candidates
        links_per_line = candidates_per_group[self.line_groups]

        self.layout = layout = Layout(
            line_starts=batch.line_starts,
            candidate_starts=starts(candidates_per_group),
            token_starts=starts(tokens_per_line),
            link_starts=starts(links_per_line),
            records=records,
            words=tokens,
            numbers=word_values[tokens],
        )
        self.link_lines = np.repeat(np.arange(self.n_lines, dtype=np.int32), links_per_line)
        self.link_candidates = spread(layout.candidate_starts[self.line_groups], links_per_line).astype(np.int32)
        self.real: Mask = self.link_records < len(facts)

        self.shapes = np.where(self.is_number[tokens], ANY_NUMBER, tokens).astype(np.int64)
        self.previous = np.roll(self.shapes, 1)
        first_tokens = layout.token_starts[:-1][tokens_per_line > 0]
        self.previous[first_tokens] = START

        self.types = Index()
        self.record_types = np.array([self.types[record.type] for record in self.facts], dtype=np.int32)
        self._classify_candidates()

    def _classify_candidates(self) -> None:
        """A candidate's class is its type, with the fields in which it holds its group's majority value."""
        self.classes = Index()
        self.majorities: list[dict[tuple[str, str], int]] = []
        classes = array("i")
        records = self.layout.records.tolist()
        for start, stop in pairwise(self.layout.candidate_starts.tolist()):
            candidates = [self.facts[record] for record in records[start:stop]]
            majority = _majority_values(candidates)
            self.majorities.append(majority)
            for facts in candidates:
                agreeing_fields = [pair[0] for pair in facts.categories if pair in majority]
                classes.append(self.classes[facts.type, tuple(agreeing_fields)])
        self.candidate_classes = np.array(classes)

    @property
    def n_lines(self) -> int:
        return len(self.line_groups)

    @property
    def n_groups(self) -> int:
        return len(self.layout.line_starts) - 1

    @property
    def link_records(self) -> Ints:
        """By link: its record's number in `facts`."""
        return self.layout.records[self.link_candidates]

    def by_type(self, values: Floats) -> sparse.csr_array:
        """(lines, types): a value for each link, summed over the links of each line and type."""
        link_types = self.record_types[self.link_records]
        return sparse.csr_array((values, (self.link_lines, link_types)), shape=(self.n_lines, len(self.types)))

    def at_links(self, by_type: sparse.csr_array) -> Floats:
        """For each link, the entry of a (lines, types) table for its line and its record's type."""
        return by_type[self.link_lines, self.record_types[self.link_records]]


def _tokenised(batch: Batch, words: Index) -> tuple[Ints, Ints]:
    """Each token's number in `words`, which grows as needed, and the number of tokens in each line."""
    tokens = array("i")
    tokens_per_line = []
    for line in batch.lines:
        line_terms = batch.schema.line_terms(line)
        tokens.extend(map(words.__getitem__, line_terms))
        tokens_per_line.append(len(line_terms))
    return np.array(tokens), np.array(tokens_per_line, dtype=np.int64)


def _majority_values(candidates: list[Facts]) -> dict[tuple[str, str], int]:
    """{(field, value): count} for each field's commonest value, if several candidates hold it and it is not tied."""
    counts = Counter([pair for facts in candidates for pair in facts.categories])
    leaders: dict[str, tuple[str, str]] = {}
    tied_fields = set()
    for pair, count in counts.most_common():
        if count < 2:
            break
        field = pair[0]
        if field not in leaders:
            leaders[field] = pair
        elif count == counts[leaders[field]]:
            tied_fields.add(field)
    return {pair: counts[pair] for field, pair in leaders.items() if field not in tied_fields}
