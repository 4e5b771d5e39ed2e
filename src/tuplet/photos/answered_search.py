"""Search that obeys the user: an answer settles the parts of a query that it speaks to, and the model the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.photos.answers import Answer
from tuplet.photos.fields import spellings
from tuplet.photos.labelling import rounded
from tuplet.photos.model import PhotoModel
from tuplet.photos.search import Match, Query, Role, Scorer, Word, best_matches

Batch = tuple[list[str], Floats]  # photos' names, and their vectors


class _Open(NamedTuple):
    """What an answer leaves of a query."""

    roles: tuple[Role, ...]
    words: tuple[Word, ...]
    without: tuple[Word, ...]
    hints: tuple[Word, ...]
    sentences: tuple[int, ...]  # their places in the query


def answered_matches(
    model: PhotoModel, query: Query, batches: Iterable[Batch], k: int, answers: Mapping[str, Answer]
) -> list[Match]:
    """`best_matches`, where a photo is certain to have what the user said, and to lack what they ruled out."""
    set_aside: dict[_Open, dict[str, Floats]] = defaultdict(dict)

    def unanswered() -> Iterator[Batch]:
        for names, vectors in batches:
            rows = [row for row, name in enumerate(names) if name in answers]
            for row in rows:
                still_open = _left_open(model, query, answers[names[row]])
                if still_open is not None:
                    set_aside[still_open][names[row]] = vectors[row].copy()
            if not rows:
                yield names, vectors
            elif len(rows) < len(names):
                yield [name for name in names if name not in answers], np.delete(vectors, rows, axis=0)

    guessed = best_matches(model, query, unanswered(), k)
    answered = []
    for still_open, vectors in set_aside.items():
        rest = replace(
            query,
            roles=still_open.roles,
            words=still_open.words,
            without=still_open.without,
            hints=still_open.hints,
            sentences=[query.sentences[place] for place in still_open.sentences],
        )
        chances = Scorer(model, rest)(np.array(list(vectors.values()))).tolist()
        answered += [
            Match(image=name, probability=rounded(chance))
            for name, chance in zip(vectors, chances, strict=True)
            if chance
        ]
    return sorted(answered + guessed, key=lambda match: -match["probability"])[:k]


def _left_open(model: PhotoModel, query: Query, answer: Answer) -> _Open | None:
    """None if the answer rules the photo out."""

    def is_true(role: Role) -> bool:
        field = model.chain[role.t]
        return any(field.find(label) in role.classes for label in answer.labels.get(field.name, ()))

    def is_rejected(role: Role) -> bool:
        field = model.chain[role.t]
        return not is_true(role) and any(role.own in field.meaning(w) for w in answer.rejected.get(field.name, ()))

    def open_roles(word: Word) -> Word:
        if any(map(is_rejected, word)):  # "not a dog" is not overruled by a guess that it is at a dog
            return ()
        return tuple(role for role in word if model.chain[role.t].name not in answer.labels)

    def unsettled(words: Iterable[Word]) -> list[Word]:
        return [open_roles(word) for word in words if not any(map(is_true, word))]

    def is_said(text: str, by_field: Mapping[str, list[str]]) -> bool:
        return any(label.lower() in spellings(name, text) for name in by_field for label in by_field[name])

    roles, words = unsettled([role] for role in query.roles), unsettled(query.words)
    if not all(roles + words) or any(is_true(role) for word in query.without for role in word):
        return None
    if any(is_rejected(role) for word in query.hints for role in word):
        return None
    if any(is_said(text, answer.rejected) for text in query.texts):
        return None
    # A label that the model has yet to learn comes as a sentence.
    sentences = tuple(place for place, text in enumerate(query.texts) if not is_said(text, answer.labels))
    hints = filter(None, unsettled(query.hints) if sentences else ())
    without = filter(None, unsettled(query.without))
    return _Open(tuple(role for (role,) in roles), tuple(words), tuple(without), tuple(hints), sentences)
