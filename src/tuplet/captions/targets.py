"""Turn the tuples that someone wrote for a caption into the network's targets.

Words are matched by lemma, and a label that the caption lacks is left out. A *position* counts words from the
caption's start, across its sentences.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tuplet.captions.pieces import ACTOR, ANCHORS, NO_ANCHOR, NO_ROLE, ROLES, TACIT, VERB, Tags
from tuplet.text.lemmas import noun_lemma, verb_lemma

WrittenTuple: TypeAlias = Mapping[str, Any]  # as `CaptionTuple`, but any key may be missing, and a list may be a word


def role_values(written: WrittenTuple, role: str) -> list[str]:
    """A role's words, whether given as a list, one word, or nothing."""
    value = written.get(role) or []
    return [value] if isinstance(value, str) else list(value)


def targets(sentences: Sequence[Sequence[str]], tuples: Sequence[WrittenTuple]) -> list[Tags]:
    """The tags that would give these tuples, for each sentence of one caption."""
    words = [word for sentence in sentences for word in sentence]
    nouns = [noun_lemma(word) for word in words]
    anchors = np.full(len(words), NO_ANCHOR)
    roles = np.full((len(words), len(words)), NO_ROLE)
    for written in tuples:
        positions = _anchor_positions(words, nouns, written)
        if not positions:
            continue
        free = [position for position in positions if anchors[position] == NO_ANCHOR]
        anchor = (free or positions)[0]
        anchors[anchor] = VERB if written.get("predicate") else TACIT
        for role, name in enumerate(ROLES, start=ACTOR):
            for label in role_values(written, name):
                _mark_argument(roles[anchor], anchor, role, _mentions(nouns, label))

    tags, start = [], 0
    for sentence in sentences:
        span = slice(start, start + len(sentence))
        names = np.full(len(sentence), np.nan, dtype=np.float32)  # tuples don't say which words are names
        tags.append(Tags(_one_hot(anchors[span], ANCHORS), names, _one_hot(roles[span, span], 1 + len(ROLES))))
        start = span.stop
    return tags


def _anchor_positions(words: Sequence[str], nouns: Sequence[str], written: WrittenTuple) -> list[int]:
    """Where a tuple may hang, best first: on its predicate as written, on another form of it, or on its first actor."""
    predicate = written.get("predicate")
    if not predicate:
        actors = role_values(written, "actor")
        return _mentions(nouns, actors[0]) if actors else []
    lemma = verb_lemma(predicate)
    positions = [position for position, word in enumerate(words) if verb_lemma(word) == lemma]
    return sorted(positions, key=lambda position: words[position].lower() != predicate.lower())


def _mentions(nouns: Sequence[str], label: str) -> list[int]:
    """Where `label` stands. Of a phrase that is no single word, its last word counts."""
    last_word = re.split(r"[-_\s]+", label)[-1]
    for lemma in (noun_lemma(label), noun_lemma(last_word)):
        if lemma in nouns:
            return [position for position, noun in enumerate(nouns) if noun == lemma]
    return []


def _mark_argument(roles: NDArray[np.int64], anchor: int, role: int, mentions: Sequence[int]) -> None:
    """Give `role` to the nearest free mention, on the side where English puts that role if there is one."""

    def rank(position: int) -> tuple[bool, bool, int]:
        is_taken = roles[position] != NO_ROLE
        is_on_wrong_side = position > anchor if role == ACTOR else position <= anchor
        return is_taken, is_on_wrong_side, abs(position - anchor)

    if mentions:
        roles[min(mentions, key=rank)] = role


def _one_hot(classes: NDArray[np.int64], n_classes: int) -> NDArray[np.float32]:
    return np.eye(n_classes, dtype=np.float32)[classes]
