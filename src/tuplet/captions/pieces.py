"""Sentences as the network sees them, cut into the encoder's pieces, and the tags that it gives their words."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tuplet.parallel.maps import ordered_map

# What a word is to an anchor.
ROLES = ("actor", "patient", "locative")
NO_ROLE, ACTOR, PATIENT, LOCATIVE = range(1 + len(ROLES))

# Whether a word is an anchor: a tuple's verb, or its first actor when the predicate is tacit.
ANCHORS = 3
NO_ANCHOR, VERB, TACIT = range(ANCHORS)

# How a word is written. The encoder ignores case, and case is the best sign of a name.
SHAPES = 5
_STARTS_NO_WORD, _UPPER_CASE, _CAPITALISED, _LOWER_CASE, _NOT_A_LETTER = range(SHAPES)

MAX_WORDS = 80  # a longer sentence is read in parts
_MAX_WORD_PIECES = 5  # with MAX_WORDS, keeps a sentence inside the encoder's 512 positions
_BATCH_PIECES = 1024

# From a batch's ids and shapes to the probabilities of anchors, names and roles, as `Tagger.forward` gives them.
Network: TypeAlias = Callable[[NDArray[np.int64], NDArray[np.int64]], list[NDArray[np.float32]]]


class Pieces(NamedTuple):
    """One sentence."""

    ids: list[int]  # by piece
    shapes: list[int]  # by piece
    starts: list[int]  # by word: the index of its first piece


@dataclass
class Tags:
    """Probabilities over a sentence's w words: the network's answer, or the target that it learns."""

    anchors: NDArray[np.float32]  # (w, ANCHORS)
    names: NDArray[np.float32]  # (w,): that the word is a proper name
    roles: NDArray[np.float32]  # (w, w, 1 + roles), by anchor, then argument


class Splitter:
    """Cuts words into an encoder's pieces, given the text of its tokenizer.json."""

    def __init__(self, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._opening_id, self._closing_id = self._tokenizer.encode("").ids

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Pieces]:
        words = list(set(chain.from_iterable(sentences)))
        encodings = self._tokenizer.encode_batch_fast([f" {word}" for word in words], add_special_tokens=False)
        word_ids, word_shapes = {}, {}
        for word, encoding in zip(words, encodings, strict=True):
            # The tokenizer drops control characters, and every word needs a piece.
            word_ids[word] = encoding.ids[:_MAX_WORD_PIECES] or [self._closing_id]
            word_shapes[word] = [_shape(word)] + [_STARTS_NO_WORD] * (len(word_ids[word]) - 1)

        pieces = []
        for sentence in sentences:
            ids, shapes, starts = [self._opening_id], [_STARTS_NO_WORD], []
            for word in sentence:
                starts.append(len(ids))
                ids += word_ids[word]
                shapes += word_shapes[word]
            pieces.append(Pieces([*ids, self._closing_id], [*shapes, _STARTS_NO_WORD], starts))
        return pieces


def _shape(word: str) -> int:
    if word.isupper() and len(word) > 1:
        return _UPPER_CASE
    if word[0].isupper():
        return _CAPITALISED
    return _LOWER_CASE if word[0].isalpha() else _NOT_A_LETTER


def batches(pieces: Sequence[Pieces], budget: int, order: Sequence[int] | None = None) -> Iterator[list[int]]:
    """Indices of sentences of equal length, about `budget` pieces at a time, so that no batch needs padding."""
    if order is None:
        order = range(len(pieces))
    by_length = defaultdict(list)
    for index in order:
        by_length[len(pieces[index].ids)].append(index)
    for length, indices in by_length.items():
        size = max(1, budget // length)
        for start in range(0, len(indices), size):
            yield indices[start : start + size]


def stack(pieces: Sequence[Pieces], batch: list[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The network's two inputs for one batch: the ids and the shapes."""
    return (
        np.array([pieces[index].ids for index in batch], dtype=np.int64),
        np.array([pieces[index].shapes for index in batch], dtype=np.int64),
    )


def tag(pieces: Sequence[Pieces], network: Network, streams: int = 1) -> list[Tags]:
    """Each sentence's tags, with `streams` batches in the network at once. A word is read at its first piece."""
    all_batches = list(batches(pieces, _BATCH_PIECES))
    outputs = ordered_map(lambda batch: network(*stack(pieces, batch)), all_batches, streams, 2 * streams + 1)
    tags = {}
    for batch, (anchors, names, roles) in zip(all_batches, outputs, strict=True):
        for row, index in enumerate(batch):
            starts = np.array(pieces[index].starts)
            tags[index] = Tags(anchors[row, starts], names[row, starts], roles[row, starts[:, None], starts])
    return [tags[index] for index in range(len(pieces))]
