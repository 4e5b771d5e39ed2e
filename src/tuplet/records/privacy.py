"""What a saved model may hold: only what two texts or more share. The rest teaches nothing, and may be private."""

from collections.abc import Hashable, Iterator

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.records.batch import Batch
from tuplet.records.matching.spelling import Frequencies, entry_rows
from tuplet.records.schema import Facts
from tuplet.text.terms import terms


def shared_keys(texts: Ints, keys: Ints, n_keys: int) -> Mask:
    """By key, whether two texts or more have it. Text texts[i] has key keys[i]."""
    first_text, last_text = _first_and_last_texts(texts, keys, n_keys)
    return first_text < last_text


def _first_and_last_texts(texts: Ints, keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """By key, the lowest and the highest number of a text that has it. The highest is −1 if none does."""
    first_text = np.full(n_keys, np.iinfo(np.int64).max)
    last_text = np.full(n_keys, -1)
    np.minimum.at(first_text, keys, texts.astype(np.int64))
    np.maximum.at(last_text, keys, texts.astype(np.int64))
    return first_text, last_text


def shared_frequencies(batch: Batch, frequencies: Frequencies) -> Frequencies:
    """The frequencies of the words that two texts or more have, sorted so that the input's order leaves no trace."""
    spelling = batch.spelling
    token_texts = batch.text_scenarios[entry_rows(spelling.line_terms)]
    is_shared = shared_keys(token_texts, spelling.line_terms.indices, len(spelling.vocabulary))
    kept = [place for place, word in enumerate(frequencies.words) if is_shared[spelling.vocabulary[word]]]
    kept.sort(key=lambda place: repr(frequencies.words[place]))
    return Frequencies([frequencies.words[place] for place in kept], frequencies.counts[kept], frequencies.lines)


class SharedValues:
    """The values, and the words of free text, that are among the candidates of two texts or more."""

    def __init__(self, batch: Batch) -> None:
        link_texts = batch.line_texts[batch.link_lines]
        first_text, last_text = _first_and_last_texts(link_texts, batch.link_records, len(batch.facts))
        self._shared: set[Hashable] = set()
        first_seen_in: dict[Hashable, int] = {}
        for record in np.flatnonzero(last_text >= 0).tolist():
            text = int(first_text[record])
            if text != last_text[record]:  # the whole record is shared
                self._shared.update(_values(batch.facts[record]))
                continue
            for value in _values(batch.facts[record]):
                if first_seen_in.setdefault(value, text) != text:
                    self._shared.add(value)

    def of(self, facts: Facts) -> Facts:
        """The facts with only their shared values and words, and without their codes."""
        texts = []
        for field, text in facts.texts:
            words = [str(term) for term in terms(text) if term in self._shared]
            if words:
                texts.append((field, " ".join(words)))
        return Facts(
            facts.type if facts.type in self._shared else "",
            categories=tuple((field, value) for field, value in facts.categories if value in self._shared),
            numbers=tuple((field, value) for field, value in facts.numbers if value in self._shared),
            texts=tuple(texts),
        )


def _values(facts: Facts) -> Iterator[Hashable]:
    yield facts.type
    for _, value in (*facts.categories, *facts.numbers):
        yield value
    for _, text in facts.texts:
        yield from terms(text)
