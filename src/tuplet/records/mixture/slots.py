"""The parts of a record that can account for a word.

A *slot* has its own distribution over words: a learnt one for a type or a value, one given by spelling
for a copy of a value, or one over relations for a number. A *role* is the place that a slot holds in a
record: (type, field, kind). A *cell* is a slot with a word, or a relation, that meets it in some scenario.
"""

from array import array
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread, starts
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Corpus, Layout
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.spelling import similarity
from tuplet.text.terms import terms

LEARNT, COPY, NUMBER = range(3)
_MOST_TERMS = 64  # of one free text

# How a number in the text relates to a value. The first that holds counts.
EXACT, NEAREST_TEN, UP_TO_FIVE, DOWN_TO_FIVE = range(4)
REACH = 10  # then come the differences from −REACH to REACH, to the nearest whole number
NO_DIFFERENCE = 4 + REACH
RELATIONS = NO_DIFFERENCE + REACH + 1


class Part(NamedTuple):
    field: str
    kind: int
    key: Any  # names the slot, with the kind
    number: float = np.nan
    weight: float = 1.0


def parts(facts: Facts, text_words: Container[str] | None) -> Iterator[Part]:
    """A value's slots are shared by all types and fields, so a name is learnt once."""
    yield Part("", LEARNT, ("type", facts.type))
    yield Part("", COPY, facts.type)
    for field, value in facts.categories:
        flag = value.lower() in ("true", "false", "yes", "no")  # means nothing without its field
        yield Part(field, LEARNT, (field, value) if flag else value)
        yield Part(field, COPY, field if value.lower() in ("true", "yes") else value)
    for field, number in facts.numbers:
        yield Part(field, NUMBER, (facts.type, field), number)
    for field, code in facts.codes:
        yield Part(field, COPY, code)
    for field, text in facts.texts:
        yield Part(field, COPY, text)
        words = list(dict.fromkeys(word for word in terms(text) if isinstance(word, str)))[:_MOST_TERMS]
        if text_words is not None:
            words = [word for word in words if word in text_words]
        yield from (Part(field, LEARNT, word, weight=1 / len(words)) for word in words)


class Emitters(NamedTuple):
    """Every record's parts, and an open-addressing table from a cell's key to its number."""

    part_starts: Ints  # by record
    slots: Ints
    roles: Ints
    numbers: Floats
    weights: Floats
    keys: Ints
    cells: Ints


@compiled(inline="always")
def relation(said: float, value: float) -> int:
    """−1 if there is none, as when `said` is NaN."""
    difference = said - value
    if said == -value:  # "48.50" for a debit of −48.50
        return EXACT
    if not abs(difference) < REACH + 0.5:
        return -1
    if difference == 0:
        return EXACT
    if said % 10 == 0 and abs(difference) <= 5:
        return NEAREST_TEN
    if said % 5 == 0 and abs(difference) < 5:
        return UP_TO_FIVE if difference > 0 else DOWN_TO_FIVE
    return NO_DIFFERENCE + int(np.rint(difference))


@compiled(inline="always")
def _key(word: int, said: float, slot: int, value: float) -> int:
    column = word if np.isnan(value) else relation(said, value)
    return -1 if column < 0 else int(np.int64(slot) << 32) | column


@compiled(inline="always")
def _probe(keys: Ints, key: int) -> int:
    place = ((key * 0x1E3779B97F4A7C15) >> 33) & (len(keys) - 1)
    while keys[place] != key and keys[place] != -1:
        place = (place + 1) & (len(keys) - 1)
    return place


@compiled(inline="always")
def cell(keys: Ints, cells: Ints, word: int, said: float, slot: int, value: float) -> int:
    """The number of a cell. The last, which always holds zeros, stands for none."""
    key = _key(word, said, slot, value)
    return -1 if key < 0 else cells[_probe(keys, key)]


@compiled(nogil=True)
def _meet(layout: Layout, part_starts: Ints, slots: Ints, values: Floats, keys: Ints) -> bool:
    """Put every cell's key in the empty table `keys`. False if that would make it more than half full."""
    line_starts, candidate_starts, token_starts, _, records, words, numbers = layout
    room = len(keys) // 2
    for scenario in range(len(line_starts) - 1):
        for token in range(token_starts[line_starts[scenario]], token_starts[line_starts[scenario + 1]]):
            for record in records[candidate_starts[scenario] : candidate_starts[scenario + 1]]:
                for part in range(part_starts[record], part_starts[record + 1]):
                    key = _key(words[token], numbers[token], slots[part], values[part])
                    if key >= 0 and keys[_probe(keys, key)] < 0:
                        keys[_probe(keys, key)] = key
                        room -= 1
                        if room == 0:
                            return False
    return True


class Slots:
    """The slots, roles and cells of a corpus. `slots` and `roles` continue a model's, keeping their numbers."""

    def __init__(
        self,
        corpus: Corpus,
        parts_of: Callable[[Facts], Iterable[Part]],
        slots: Iterable[Any] = (),
        roles: Iterable[Any] = (),
    ) -> None:
        self.slots, self.roles = Index(slots), Index(roles)
        sizes, columns = [], array("d")
        for facts in corpus.facts:
            before = len(columns)
            for field, kind, key, number, weight in parts_of(facts):
                columns.extend((self.slots[kind, key], self.roles[facts.type, field, kind], number, weight))
            sizes.append((len(columns) - before) // 4)
        slot, role, numbers, weights = np.array(columns).reshape(-1, 4).T.copy()
        part_starts, slot, role = starts(sizes), slot.astype(np.int32), role.astype(np.int32)
        table = np.full(1 << 16, -1)
        while not _meet(corpus.layout, part_starts, slot, numbers, table):
            table = np.full(4 * len(table), -1)
        self.keys = np.sort(table[table >= 0])  # slot << 32 | word or relation
        cells = np.where(table >= 0, np.searchsorted(self.keys, table), -1).astype(np.int32)
        self.emitters = Emitters(part_starts, slot, role, numbers, weights, table, cells)
        self.kinds = np.array([kind for kind, _ in self.slots], dtype=np.int8)
        self.cell_slots, self.cell_columns = self.keys >> 32, self.keys & 0xFFFFFFFF
        self.copies = self._copies(corpus)

    def _copies(self, corpus: Corpus) -> Floats:
        """For each cell of a copy, the chance of its word: the mean of its likeness to the value's terms."""
        words, names = Index(corpus.words), list(self.slots)
        used, slot = np.unique(self.cell_slots, return_inverse=True)
        spelt = [
            corpus.value_terms(names[number][1])[:_MOST_TERMS] if names[number][0] == COPY else () for number in used
        ]
        lengths = np.array([len(found) for found in spelt], dtype=np.int64)
        flat = np.array([words[term] for found in spelt for term in found], dtype=np.int64)
        owners = np.repeat(np.arange(len(slot)), lengths[slot])
        pairs = self.cell_columns[owners] << 32 | flat[spread(starts(lengths)[slot], lengths[slot])]
        pairs, inverse = np.unique(pairs, return_inverse=True)
        likeness = similarity(list(words), pairs >> 32, pairs & 0xFFFFFFFF)[inverse]
        return np.bincount(owners, likeness, len(slot)) / np.maximum(lengths[slot], 1)

    def occurrences(self, corpus: Corpus, of_parts: Ints, width: int) -> sparse.csr_array:
        """(scenarios, width): how often each slot or each role is among a scenario's candidates."""
        layout, emitters = corpus.layout, self.emitters
        by_record = sparse.csr_array(
            (emitters.weights, of_parts, emitters.part_starts), shape=(len(corpus.facts), width)
        )
        candidates = np.ones(len(layout.records)), layout.records, layout.candidate_starts
        return sparse.csr_array(candidates, shape=(len(layout.candidate_starts) - 1, len(corpus.facts))) @ by_record
