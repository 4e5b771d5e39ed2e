"""The parts of a record that can account for a word, and the numbering of their slots, roles and cells.

A slot is of one of three kinds:

    LEARNT  a distribution over words that is learnt for a type, a value, or a word of free text
    COPY    a distribution over words that is fixed by how alike they are spelt to a value
    NUMBER  a distribution over the relations that a number in the text can have to a value

A role is (type, field, kind). A cell is a slot with a *column*, which is a word, or for a NUMBER slot a relation. A
cell's key is slot << 32 | column. Every array by cell that compiled code reads ends in one more entry, NO_CELL.
"""

from array import array
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import NamedTuple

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
NO_CELL = -1  # the entry for a slot and a word that never meet, whose probability is 0

# How a number in the text relates to a value. The first that holds counts.
EXACT, NEAREST_TEN, UP_TO_FIVE, DOWN_TO_FIVE = range(4)
REACH = 10  # then come the differences from −REACH to REACH, to the nearest whole number
NO_DIFFERENCE = 4 + REACH
RELATIONS = NO_DIFFERENCE + REACH + 1

_MOST_TERMS = 64  # of one free text
_YES, _NO = ("true", "yes"), ("false", "no")
_EMPTY = -1  # a free place in the hash table

Slot = tuple[int, Hashable]  # (kind, name)
Role = tuple[str, str, int]  # (type, field, kind)


class Part(NamedTuple):
    field: str  # "" for the type
    kind: int
    name: Hashable  # parts of one kind and one name have the same slot
    value: float = np.nan  # of a NUMBER
    share: float = 1.0  # of its role's weight: the words of one free text divide that between them


class Parts(NamedTuple):
    """The parts of every record, and an open-addressing hash table of the cells, as compiled code needs them."""

    starts: Ints  # by record
    slots: Ints  # by part
    roles: Ints  # by part
    values: Floats  # by part
    shares: Floats  # by part
    table_keys: Ints  # by place in the table: a cell's key, or _EMPTY
    table_cells: Ints  # by place in the table: that cell's number, or NO_CELL


def record_parts(facts: Facts, text_words: Container[str] | None) -> Iterator[Part]:
    """The parts of one record. Of the words of its free text, only `text_words` are learnt, unless that is None.

    A value's slots are shared by all types and fields, so a name is learnt once.
    """
    yield Part("", LEARNT, ("type", facts.type))
    yield Part("", COPY, facts.type)
    for field, value in facts.categories:
        # "Yes" and "no" mean nothing without their field, and a text says "yes" by naming the field.
        is_yes, is_no = value.lower() in _YES, value.lower() in _NO
        yield Part(field, LEARNT, (field, value) if is_yes or is_no else value)
        yield Part(field, COPY, field if is_yes else value)
    for field, number in facts.numbers:
        yield Part(field, NUMBER, (facts.type, field), value=number)
    for field, code in facts.codes:
        yield Part(field, COPY, code)
    for field, text in facts.texts:
        yield Part(field, COPY, text)
        words = _learnt_words(text, text_words)
        for word in words:
            yield Part(field, LEARNT, word, share=1 / len(words))


def _learnt_words(text: str, text_words: Container[str] | None) -> list[str]:
    distinct = dict.fromkeys(term for term in terms(text) if isinstance(term, str))
    words = list(distinct)[:_MOST_TERMS]
    if text_words is None:
        return words
    return [word for word in words if word in text_words]


class Slots:
    """The slots, roles and cells of a corpus.

    `parts_of` takes a record apart. The `slots` and `roles` of a model may be given, which then keep their numbers.
    """

    def __init__(
        self,
        corpus: Corpus,
        parts_of: Callable[[Facts], Iterable[Part]],
        slots: Iterable[Slot] = (),
        roles: Iterable[Role] = (),
    ) -> None:
        self.slots = Index(slots)
        self.roles = Index(roles)
        parts = self._numbered_parts(corpus.facts, parts_of)

        table = _table_of_keys(corpus.layout, parts)
        self.cell_keys = np.sort(table[table != _EMPTY])
        table_cells = np.where(table != _EMPTY, np.searchsorted(self.cell_keys, table), NO_CELL)
        self.parts = parts._replace(table_keys=table, table_cells=table_cells.astype(np.int32))

        self.kinds = np.array([kind for kind, _ in self.slots], dtype=np.int8)  # by slot
        self.cell_slots = self.cell_keys >> 32
        self.cell_columns = self.cell_keys & 0xFFFFFFFF
        self.cell_kinds = self.kinds[self.cell_slots]
        self.copy_probabilities = self._copy_probabilities(corpus)  # by cell

    def totals(self, cell_counts: Floats) -> Floats:
        """The sum of these counts for each slot."""
        return np.bincount(self.cell_slots, cell_counts, len(self.slots))

    def slots_by_group(self, corpus: Corpus) -> sparse.csr_array:
        """(groups, slots): how often each slot is among the parts of a group's candidates."""
        return self._by_group(corpus, self.parts.slots, len(self.slots))

    def roles_by_group(self, corpus: Corpus) -> sparse.csr_array:
        """(groups, roles): how often each role is among the parts of a group's candidates."""
        return self._by_group(corpus, self.parts.roles, len(self.roles))

    def _by_group(self, corpus: Corpus, part_columns: Ints, width: int) -> sparse.csr_array:
        layout, n_records = corpus.layout, len(corpus.facts)
        by_record = sparse.csr_array((self.parts.shares, part_columns, self.parts.starts), shape=(n_records, width))
        ones = np.ones(len(layout.records))
        offered = sparse.csr_array((ones, layout.records, layout.candidate_starts), shape=(corpus.n_groups, n_records))
        return offered @ by_record

    def _numbered_parts(self, records: Iterable[Facts], parts_of: Callable[[Facts], Iterable[Part]]) -> Parts:
        """The parts of these records, as yet with no table. New slots and roles get their numbers here."""
        sizes = []
        rows = array("d")  # four numbers for each part
        for facts in records:
            before = len(rows)
            for field, kind, name, value, share in parts_of(facts):
                rows.extend((self.slots[kind, name], self.roles[facts.type, field, kind], value, share))
            sizes.append((len(rows) - before) // 4)
        slots, roles, values, shares = np.array(rows).reshape(-1, 4).T.copy()
        no_table = np.zeros(0, np.int64), np.zeros(0, np.int32)
        return Parts(starts(sizes), slots.astype(np.int32), roles.astype(np.int32), values, shares, *no_table)

    def _copy_probabilities(self, corpus: Corpus) -> Floats:
        """p(word | slot) for each cell of a COPY, which is the word's mean similarity to the terms of the value."""
        words = Index(corpus.words)
        all_slots = list(self.slots)
        used_slots, cell_places = np.unique(self.cell_slots, return_inverse=True)
        slot_terms = []
        for slot in used_slots:
            kind, name = all_slots[slot]
            slot_terms.append(corpus.value_terms(name)[:_MOST_TERMS] if kind == COPY else ())
        slot_lengths = np.array([len(value_terms) for value_terms in slot_terms], dtype=np.int64)
        flat_terms = np.array([words[term] for value_terms in slot_terms for term in value_terms], dtype=np.int64)

        # Each cell's word is paired with every term of its slot. Most pairs recur, and are compared only once.
        lengths = slot_lengths[cell_places]
        pair_cells = np.repeat(np.arange(len(lengths)), lengths)
        pair_terms = flat_terms[spread(starts(slot_lengths)[cell_places], lengths)]
        distinct, pair_places = np.unique(self.cell_columns[pair_cells] << 32 | pair_terms, return_inverse=True)
        similarities = similarity(list(words), distinct >> 32, distinct & 0xFFFFFFFF)[pair_places]
        return np.bincount(pair_cells, similarities, len(lengths)) / np.maximum(lengths, 1)


@compiled(inline="always")
def relation(number: float, value: float) -> int:
    """How a number in the text relates to a record's value. It is −1 if they are far apart, or `number` is NaN."""
    difference = number - value
    if number == -value:  # "48.50" for a debit of −48.50
        return EXACT
    if not abs(difference) < REACH + 0.5:
        return -1
    if difference == 0:
        return EXACT
    if number % 10 == 0 and abs(difference) <= 5:
        return NEAREST_TEN
    if number % 5 == 0 and abs(difference) < 5:
        return UP_TO_FIVE if difference > 0 else DOWN_TO_FIVE
    return NO_DIFFERENCE + int(np.rint(difference))


@compiled(inline="always")
def find_cell(table_keys: Ints, table_cells: Ints, word: int, number: float, slot: int, value: float) -> int:
    """The cell in which a token (its word and number) meets a part (its slot and value), or NO_CELL."""
    key = _cell_key(word, number, slot, value)
    return NO_CELL if key < 0 else table_cells[_place_of(table_keys, key)]


@compiled(inline="always")
def _cell_key(word: int, number: float, slot: int, value: float) -> int:
    """The key of the cell in which a token meets a part, or −1 if the part is a number that it has no relation to."""
    column = word if np.isnan(value) else relation(number, value)
    return -1 if column < 0 else int(np.int64(slot) << 32) | column


@compiled(inline="always")
def _place_of(table: Ints, key: int) -> int:
    """Where a key is in the table, or where it would go: a multiplicative hash, and then linear probing."""
    place = ((key * 0x1E3779B97F4A7C15) >> 33) & (len(table) - 1)
    while table[place] != key and table[place] != _EMPTY:
        place = (place + 1) & (len(table) - 1)
    return place


def _table_of_keys(layout: Layout, parts: Parts) -> Ints:
    """A hash table that holds the key of every cell, and is less than half full."""
    table = np.full(1 << 16, _EMPTY)
    while not _fill_table(layout, parts, table):
        table = np.full(4 * len(table), _EMPTY)
    return table


@compiled(nogil=True)
def _fill_table(layout: Layout, parts: Parts, table: Ints) -> bool:
    """Put the key of every cell in an empty table. Give up, and return False, if it gets half full."""
    line_starts, candidate_starts, token_starts, _, records, words, numbers = layout
    part_starts, slots, values = parts.starts, parts.slots, parts.values
    room = len(table) // 2
    for group in range(len(line_starts) - 1):
        for token in range(token_starts[line_starts[group]], token_starts[line_starts[group + 1]]):
            for record in records[candidate_starts[group] : candidate_starts[group + 1]]:
                for part in range(part_starts[record], part_starts[record + 1]):
                    key = _cell_key(words[token], numbers[token], slots[part], values[part])
                    if key >= 0 and table[_place_of(table, key)] == _EMPTY:
                        table[_place_of(table, key)] = key
                        room -= 1
                        if room == 0:
                            return False
    return True
