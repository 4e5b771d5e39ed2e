"""Scenarios as flat arrays. A *link* is one line with one of its scenario's distinct candidates."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread, starts
from tuplet.records.scenario import Scenario
from tuplet.records.schema import Facts, Schema
from tuplet.text.terms import Term, terms

START, ANY_NUMBER = 0, 1  # the first two entries of every vocabulary of words

# Stands among the candidates for "none of them", so that small talk has words of its own to learn.
NOTHING = Facts("\0", (), (), ())

Explain = Callable[[Ints], dict[int, set[Term]]]  # from links to the terms that speak for each


class Index(dict[Any, int]):
    """Numbers its keys in the order that they are first looked up."""

    def __init__(self, keys: Iterable[Hashable] = ()) -> None:
        super().__init__((key, number) for number, key in enumerate(keys))

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = len(self)
        return number


class Layout(NamedTuple):
    """What the compiled loops need. Each `…_starts` has one more entry than there are of the thing."""

    line_starts: Ints  # by scenario
    candidate_starts: Ints  # by scenario
    token_starts: Ints  # by line
    link_starts: Ints  # by line
    records: Ints  # by candidate: its place in `Corpus.facts`
    words: Ints  # by token
    numbers: Floats  # by token, NaN for a word


class Corpus:
    """`words` continues a model's vocabulary, so that its numbers stay the same.

    With `or_nothing`, each scenario that has a candidate also has NOTHING, at place −1.
    """

    def __init__(
        self, scenarios: Sequence[Scenario], schema: Schema, words: Iterable[Any] = (), or_nothing: bool = False
    ) -> None:
        self.schema = schema
        self.words = Index(words or ["<start>", "<number>"])
        self.classes = Index()  # (type, the fields where a candidate holds its scenario's majority value)
        self.majorities: list[dict[tuple[str, str], int]] = []
        self.facts = [NOTHING] * or_nothing
        distinct, read = Index(self.facts), {}
        tokens, lengths, records, classes, places, sizes = (array("i") for _ in range(6))
        for scenario in scenarios:
            for line in scenario.lines:
                tokens.extend(map(self.words.__getitem__, found := terms(line)))
                lengths.append(len(found))
            nearest: dict[int, int] = {}
            distances = scenario.distances or range(len(scenario.records))
            for place in sorted(range(len(scenario.records)), key=distances.__getitem__):
                record = scenario.records[place]
                if id(record) not in read:
                    read[id(record)] = distinct[facts := schema.facts(record)]
                    if len(self.facts) < len(distinct):
                        self.facts.append(facts)
                nearest.setdefault(read[id(record)], place)
            if or_nothing and nearest:
                nearest[0] = -1
            candidates = [self.facts[number] for number in nearest]
            self.majorities.append(majority := _majority(candidates))
            classes.extend(
                self.classes[f.type, tuple([c[0] for c in f.categories if c in majority])] for f in candidates
            )
            records.extend(nearest)
            places.extend(nearest.values())
            sizes.append(len(nearest))

        self.candidate_classes, self.candidate_places = np.array(classes), np.array(places)
        self.is_number = np.array([isinstance(word, float) for word in self.words])
        values = np.array([word if isinstance(word, float) else np.nan for word in self.words])
        lines = np.array([len(scenario.lines) for scenario in scenarios], dtype=np.int64)
        self.line_scenarios = np.repeat(np.arange(len(scenarios)), lines)
        links = np.array(sizes, dtype=np.int64)[self.line_scenarios]
        numbers = np.array(tokens)
        self.layout = Layout(
            starts(lines), starts(sizes), starts(lengths), starts(links), np.array(records), numbers, values[numbers]
        )
        self.link_lines = np.repeat(np.arange(len(links), dtype=np.int32), links)
        self.link_candidates = spread(self.layout.candidate_starts[self.line_scenarios], links).astype(np.int32)
        self.types = Index()
        self.record_types = np.array([self.types[facts.type] for facts in self.facts], dtype=np.int32)

        # Tokens with every number alike, and what precedes each.
        self.shapes = np.where(self.is_number[numbers], ANY_NUMBER, numbers).astype(np.int64)
        self.previous = np.roll(self.shapes, 1)
        self.previous[self.layout.token_starts[:-1][np.array(lengths) > 0]] = START

    @property
    def n_lines(self) -> int:
        return len(self.line_scenarios)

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
        if count > 1 and count == counts[leaders.setdefault(pair[0], [pair])[0]]:
            leaders[pair[0]].append(pair)
    return {tied[0]: counts[tied[0]] for tied in leaders.values() if len(set(tied)) == 1}
