"""Sentences as the network sees them, and what it says of their words."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuplet.parallel.maps import ordered_map

ROLES = ("actor", "patient", "locative")  # role 0 is "none"
ANCHORS = 3
NO_ANCHOR, VERB, TACIT = range(ANCHORS)
SHAPES = 5
MAX_WORDS = 80  # a longer sentence is read in parts
_MAX_WORD_PIECES = 5  # with MAX_WORDS, keeps a sentence inside the encoder's 512 positions


class Pieces(NamedTuple):
    """One sentence: piece ids, the capitalisation at each piece, and each word's first piece."""

    ids: list[int]
    shapes: list[int]
    starts: list[int]


@dataclass
class Tags:
    """Probabilities over a sentence's w words: the network's answer, or the target that it learns."""

    anchors: NDArray[np.float32]  # (w, ANCHORS)
    names: NDArray[np.float32]  # (w,)
    roles: NDArray[np.float32]  # (w, w, 1 + roles), by anchor, then argument


def _shape(word: str) -> int:
    # The encoder ignores case, and case is the best sign of a name. 0 marks a piece that starts no word.
    if word.isupper() and len(word) > 1:
        return 1
    return 2 if word[0].isupper() else 3 if word[0].isalpha() else 4


class Splitter:
    """Cuts words into an encoder's pieces, given the text of its tokenizer.json."""

    def __init__(self, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._first, self._last = self._tokenizer.encode("").ids

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Pieces]:
        vocabulary = list(set(chain.from_iterable(sentences)))
        encoded = self._tokenizer.encode_batch_fast([f" {word}" for word in vocabulary], add_special_tokens=False)
        known = {}
        for word, encoding in zip(vocabulary, encoded, strict=True):
            ids = encoding.ids[:_MAX_WORD_PIECES] or [self._last]  # the tokenizer drops control characters
            known[word] = ids, [_shape(word)] + [0] * (len(ids) - 1)
        found = []
        for sentence in sentences:
            ids, shapes, starts = [self._first], [0], []
            for word in sentence:
                starts.append(len(ids))
                ids += known[word][0]
                shapes += known[word][1]
            found.append(Pieces([*ids, self._last], [*shapes, 0], starts))
        return found


def batches(pieces: Sequence[Pieces], budget: int, order: Sequence[int] | None = None) -> Iterator[list[int]]:
    """Indices of sentences of equal length, about `budget` pieces at a time."""
    by_length = defaultdict(list)
    for index in range(len(pieces)) if order is None else order:
        by_length[len(pieces[index].ids)].append(index)
    for length, indices in by_length.items():
        size = max(1, budget // length)
        for start in range(0, len(indices), size):
            yield indices[start : start + size]


def stack(pieces: Sequence[Pieces], batch: list[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The network's two inputs for one batch."""
    return (
        np.array([pieces[index].ids for index in batch], dtype=np.int64),
        np.array([pieces[index].shapes for index in batch], dtype=np.int64),
    )


def tag(pieces: Sequence[Pieces], network: Callable[..., list[NDArray[np.float32]]], streams: int = 1) -> list[Tags]:
    """Run `network` over every sentence."""
    groups = list(batches(pieces, budget=1024))
    found = {}
    outputs = ordered_map(lambda batch: network(*stack(pieces, batch)), groups, streams, 2 * streams + 1)
    for batch, (anchors, names, roles) in zip(groups, outputs, strict=True):
        for row, index in enumerate(batch):
            at = np.array(pieces[index].starts)
            found[index] = Tags(anchors[row, at], names[row, at], roles[row, at[:, None], at])
    return [found[index] for index in range(len(pieces))]
