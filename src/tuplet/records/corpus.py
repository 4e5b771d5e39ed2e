"""A batch as the methods that learn words need it: lines as tokens, and candidates with their classes."""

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

# Stands among the candidates for "none of them", so that small talk has words of its own to learn.
NOTHING = Facts("\0", (), (), ())


class Layout(NamedTuple):
    """What the compiled loops need. Each `…_starts` has one more entry than there are of the thing."""

    line_starts: Ints  # by group
    candidate_starts: Ints  # by group
    token_starts: Ints  # by line
    link_starts: Ints  # by line
    records: Ints  # by candidate: its place in `Corpus.facts`
    words: Ints  # by token
    numbers: Floats  # by token, NaN for a word


class Corpus:
    """`facts` stand for the batch's own. `words` continues a model's vocabulary, so that its numbers stay the same.

    With `or_nothing`, each group that has a candidate also has NOTHING, and `real` marks the batch's own links.
    """

    def __init__(self, batch: Batch, facts: list[Facts], words: Iterable[Term] = (), or_nothing: bool = False) -> None:
        self.facts = [*facts, NOTHING] if or_nothing else facts
        self.line_groups, self.line_texts = batch.line_groups, batch.line_texts
        self.value_terms = batch.schema.value_terms
        self.words = Index(words or ["<start>", "<number>"])
        tokens, lengths = array("i"), []
        for line in batch.lines:
            line_terms = batch.schema.line_terms(line)
            tokens.extend(map(self.words.__getitem__, line_terms))
            lengths.append(len(line_terms))
        self.is_number = np.array([isinstance(word, float) for word in self.words])
        values = np.array([word if isinstance(word, float) else np.nan for word in self.words])
        token_words = np.array(tokens)

        sizes, records = np.diff(batch.candidate_starts), batch.records
        if or_nothing:
            records = np.insert(records, batch.candidate_starts[1:][sizes > 0], len(facts))
            sizes = sizes + (sizes > 0)
        links = sizes[self.line_groups]
        self.layout = Layout(
            batch.line_starts, starts(sizes), starts(lengths), starts(links), records, token_words, values[token_words]
        )
        self.link_lines = np.repeat(np.arange(len(links), dtype=np.int32), links)
        self.link_candidates = spread(self.layout.candidate_starts[self.line_groups], links).astype(np.int32)
        self.real: Mask = self.link_records < len(facts)
        self.types = Index()
        self.record_types = np.array([self.types[facts.type] for facts in self.facts], dtype=np.int32)
        self._classify()

        # Tokens with every number alike, and what precedes each.
        self.shapes = np.where(self.is_number[token_words], ANY_NUMBER, token_words).astype(np.int64)
        self.previous = np.roll(self.shapes, 1)
        self.previous[self.layout.token_starts[:-1][np.array(lengths, dtype=np.int64) > 0]] = START

    def _classify(self) -> None:
        """A candidate's class is its type, and the fields where it holds its group's majority value."""
        self.classes = Index()
        self.majorities: list[dict[tuple[str, str], int]] = []
        classes = array("i")
        bounds, records = self.layout.candidate_starts.tolist(), self.layout.records.tolist()
        for start, stop in pairwise(bounds):
            candidates = [self.facts[record] for record in records[start:stop]]
            majority = _majority(candidates)
            self.majorities.append(majority)
            for facts in candidates:
                agreeing = tuple([pair[0] for pair in facts.categories if pair in majority])
                classes.append(self.classes[facts.type, agreeing])
        self.candidate_classes = np.array(classes)

    @property
    def n_lines(self) -> int:
        return len(self.line_groups)

    @property
    def n_groups(self) -> int:
        return len(self.layout.line_starts) - 1

    @property
    def link_records(self) -> Ints:
        return self.layout.records[self.link_candidates]

    def by_type(self, values: Floats) -> sparse.csr_array:
        """Values of links, summed for each line and type."""
        where = self.link_lines, self.record_types[self.link_records]
        return sparse.csr_array((values, where), shape=(self.n_lines, len(self.types)))

    def at_links(self, by_type: sparse.csr_array) -> Floats:
        return by_type[self.link_lines, self.record_types[self.link_records]]


def _majority(candidates: list[Facts]) -> dict[tuple[str, str], int]:
    """Each (field, value) that several candidates hold, and more than hold any other value, with their number."""
    counts = Counter([pair for facts in candidates for pair in facts.categories])
    leaders: dict[str, list[tuple[str, str]]] = {}
    for pair, count in counts.most_common():
        if count < 2:
            break
        tied = leaders.setdefault(pair[0], [])
        if not tied or count == counts[tied[0]]:
            tied.append(pair)
    return {tied[0]: counts[tied[0]] for tied in leaders.values() if len(tied) == 1}
