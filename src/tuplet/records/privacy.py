"""What a saved model may hold: only what two texts or more share. The rest teaches nothing, and may be private."""

from collections.abc import Hashable, Iterable

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.records.batch import Batch
from tuplet.records.matching.spelling import Frequencies, entry_rows
from tuplet.records.schema import Facts
from tuplet.text.terms import terms


def shared_keys(texts: Ints, keys: Ints, n_keys: int) -> Mask:
    """From (text, key) sightings, the keys that two texts or more have."""
    first, last = _first_and_last(texts, keys, n_keys)
    return first < last


def _first_and_last(texts: Ints, keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    first, last = np.full(n_keys, np.iinfo(np.int64).max), np.full(n_keys, -1)
    np.minimum.at(first, keys, texts.astype(np.int64))
    np.maximum.at(last, keys, texts.astype(np.int64))
    return first, last


def shared_frequencies(batch: Batch, frequencies: Frequencies) -> Frequencies:
    spelling = batch.spelling
    token_texts = batch.text_scenarios[entry_rows(spelling.line_terms)]
    shared = shared_keys(token_texts, spelling.line_terms.indices, len(spelling.vocabulary))
    kept = [place for place, word in enumerate(frequencies.words) if shared[spelling.vocabulary[word]]]
    kept.sort(key=lambda place: repr(frequencies.words[place]))
    return Frequencies([frequencies.words[place] for place in kept], frequencies.counts[kept], frequencies.lines)


class SharedValues:
    """The values, and the words of free text, that are among the candidates of two texts or more."""

    def __init__(self, batch: Batch) -> None:
        first, last = _first_and_last(batch.line_texts[batch.link_lines], batch.link_records, len(batch.facts))
        self._shared: set[Hashable] = set()
        seen_in: dict[Hashable, int] = {}
        for record in np.flatnonzero(last >= 0).tolist():
            text = int(first[record])
            for value in _values(batch.facts[record]):
                if text != last[record] or seen_in.setdefault(value, text) != text:
                    self._shared.add(value)

    def of(self, facts: Facts) -> Facts:
        """The facts, less every other value and word, and less their codes."""
        texts = [(name, [str(term) for term in terms(text) if term in self._shared]) for name, text in facts.texts]
        return Facts(
            facts.type if facts.type in self._shared else "",
            categories=tuple(pair for pair in facts.categories if pair[1] in self._shared),
            numbers=tuple(pair for pair in facts.numbers if pair[1] in self._shared),
            texts=tuple((name, " ".join(words)) for name, words in texts if words),
        )


def _values(facts: Facts) -> Iterable[Hashable]:
    yield facts.type
    yield from (value for _, value in (*facts.categories, *facts.numbers))
    yield from (term for _, text in facts.texts for term in terms(text))
