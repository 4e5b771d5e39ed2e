"""Search that obeys the user: an answer settles the parts of a query that it speaks to, and the model the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.photos.answers import Answer
from tuplet.photos.fields import spellings
from tuplet.photos.labelling import Match, rounded
from tuplet.photos.model import PhotoModel
from tuplet.photos.search import Batch, Query, Role, Scorer, Word, best_matches


class _Remainder(NamedTuple):
    """What an answer leaves of a query for the model to score. Photos with the same remainder are scored together."""

    roles: tuple[Role, ...]
    words: tuple[Word, ...]
    without: tuple[Word, ...]
    hints: tuple[Word, ...]
    sentences: tuple[int, ...]  # their places in the query

    def as_query(self, whole: Query) -> Query:
        return Query(
            roles=self.roles,
            words=self.words,
            without=self.without,
            hints=self.hints,
            sentences=[whole.sentences[place] for place in self.sentences],
            likes=whole.likes,
        )


def answered_matches(
    model: PhotoModel, query: Query, batches: Iterable[Batch], k: int, answers: Mapping[str, Answer]
) -> list[Match]:
    """The k best matches, where a photo is certain to have what the user said, and to lack what they ruled out."""
    answered_vectors: dict[str, Floats] = {}
    unanswered = best_matches(model, query, _set_aside(batches, answers, answered_vectors), k)

    by_remainder: dict[_Remainder, list[str]] = defaultdict(list)
    for name in answered_vectors:
        remainder = _Verdicts(model, answers[name]).remainder(query)
        if remainder is not None:
            by_remainder[remainder].append(name)

    answered = []
    for remainder, names in by_remainder.items():
        vectors = np.array([answered_vectors[name] for name in names])
        chances = Scorer(model, remainder.as_query(query))(vectors)
        for name, chance in zip(names, chances.tolist(), strict=True):
            if chance > 0:
                answered.append(Match(image=name, probability=rounded(chance)))
    return sorted(answered + unanswered, key=lambda match: -match["probability"])[:k]


def _set_aside(batches: Iterable[Batch], answers: Mapping[str, Answer], aside: dict[str, Floats]) -> Iterator[Batch]:
    """The batches without the photos that have an answer, whose vectors go into `aside`."""
    for names, vectors in batches:
        rows = [row for row, name in enumerate(names) if name in answers]
        for row in rows:
            aside[names[row]] = vectors[row].copy()  # a view would keep the whole batch in memory
        if not rows:
            yield names, vectors
        elif len(rows) < len(names):
            yield [name for name in names if name not in answers], np.delete(vectors, rows, axis=0)


@dataclass(frozen=True)
class _Verdicts:
    """What the answer for one photo says of each part of a query."""

    model: PhotoModel
    answer: Answer

    def remainder(self, query: Query) -> _Remainder | None:
        """The parts of the query that the answer does not settle, or None if it rules the photo out."""
        if self._rules_out(query):
            return None
        # A label that the model has yet to learn comes as a sentence, which the answer may have word for word.
        sentences = [place for place, text in enumerate(query.texts) if not _is_among(text, self.answer.labels)]
        return _Remainder(
            roles=tuple(role for role in query.roles if not self._confirms(role)),
            words=self._undecided(query.words),
            without=self._undecided(query.without),
            hints=self._undecided(query.hints) if sentences else (),
            sentences=tuple(sentences),
        )

    def _rules_out(self, query: Query) -> bool:
        wanted = [[role] for role in query.roles] + [list(word) for word in query.words]
        return (
            any(self._is_false(word) for word in wanted)
            or any(self._is_true(word) for word in query.without)
            or any(self._is_rejected(word) for word in query.hints)
            or any(_is_among(text, self.answer.rejected) for text in query.texts)
        )

    def _undecided(self, words: Iterable[Word]) -> tuple[Word, ...]:
        """The words that are neither true nor false, each in the roles that it may still have."""
        return tuple(self._open_roles(word) for word in words if not self._is_true(word) and not self._is_false(word))

    def _is_true(self, word: Word) -> bool:
        return any(self._confirms(role) for role in word)

    def _is_false(self, word: Word) -> bool:
        """One rejected role is enough: "not a dog" is not overruled by a guess that the photo is at a dog."""
        if self._is_true(word):
            return False
        return self._is_rejected(word) or not self._open_roles(word)

    def _is_rejected(self, word: Word) -> bool:
        return any(self._rejects(role) for role in word)

    def _open_roles(self, word: Word) -> Word:
        """The word's roles in the fields that the answer leaves to the model."""
        return tuple(role for role in word if self.model.chain[role.t].name not in self.answer.labels)

    def _confirms(self, role: Role) -> bool:
        field = self.model.chain[role.t]
        return any(field.find(label) in role.classes for label in self.answer.labels.get(field.name, ()))

    def _rejects(self, role: Role) -> bool:
        if self._confirms(role):
            return False
        field = self.model.chain[role.t]
        return any(role.own in field.meaning(label) for label in self.answer.rejected.get(field.name, ()))


def _is_among(text: str, labels_by_field: Mapping[str, list[str]]) -> bool:
    """Whether `text` is one of these labels, in any inflection."""
    for name, labels in labels_by_field.items():
        if any(label.lower() in spellings(name, text) for label in labels):
            return True
    return False
