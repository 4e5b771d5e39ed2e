"""Remove from a fitted mixture what only one text has. It would teach nothing, and it may be private."""

from dataclasses import replace

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.records.corpus import ANY_NUMBER, START, Corpus
from tuplet.records.mixture.model import Mixture
from tuplet.records.mixture.slots import LEARNT, NUMBER, Slots
from tuplet.records.privacy import shared_keys

_LEAST_COUNT = 1e-3  # of a cell that is kept


def pruned(mixture: Mixture, corpus: Corpus, slots: Slots) -> Mixture:
    """The mixture that was fitted to `corpus`, with only the words and the slots that two texts or more share."""
    word_is_kept = _shared_words(corpus)
    slot_is_kept = _shared_slots(corpus, slots)
    kept_slots = [mixture.slots[slot] for slot in np.flatnonzero(slot_is_kept)]

    # The column of a NUMBER slot's cell is a relation. It keeps its number, and goes as START does, which is kept.
    is_relation = slots.cell_kinds == NUMBER
    cell_words = np.where(is_relation, START, slots.cell_columns)
    cell_counts = mixture.counts.cells[:-1]
    cell_is_kept = slot_is_kept[slots.cell_slots] & word_is_kept[cell_words] & (cell_counts > _LEAST_COUNT)
    new_columns = np.where(is_relation, slots.cell_columns, _new_numbers(word_is_kept)[cell_words])
    new_keys = _new_numbers(slot_is_kept)[slots.cell_slots] << 32 | new_columns

    kept_words = np.flatnonzero(word_is_kept)
    background = mixture.background._replace(
        words=[mixture.background.words[word] for word in kept_words],
        counts=mixture.background.counts[kept_words],
        contexts=mixture.background.contexts[kept_words],
    )
    text_words = mixture.text_words
    if text_words is not None:
        text_words = text_words.intersection(name for _, name in kept_slots)
    return replace(
        mixture,
        background=background,
        slots=kept_slots,
        text_words=text_words,
        cell_keys=new_keys[cell_is_kept],
        counts=mixture.counts._replace(cells=np.append(cell_counts[cell_is_kept], 0)),
        slot_totals=mixture.slot_totals[slot_is_kept],
        typical=mixture.typical[:, kept_words],
    )


def _shared_words(corpus: Corpus) -> Mask:
    token_texts = np.repeat(corpus.line_texts, np.diff(corpus.layout.token_starts))
    is_shared = shared_keys(token_texts, corpus.layout.words, len(corpus.words))
    is_shared[[START, ANY_NUMBER]] = True
    return is_shared


def _shared_slots(corpus: Corpus, slots: Slots) -> Mask:
    """A NUMBER slot names only a field, and is always kept. A COPY slot learns nothing, and never is."""
    by_line = slots.slots_by_group(corpus)[corpus.line_groups].tocoo()
    is_shared = shared_keys(corpus.line_texts[by_line.row], by_line.col, len(slots.slots))
    return (slots.kinds == NUMBER) | ((slots.kinds == LEARNT) & is_shared)


def _new_numbers(is_kept: Mask) -> Ints:
    """Each kept entry's place among the kept ones."""
    return np.cumsum(is_kept) - 1
