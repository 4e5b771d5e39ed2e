"""What the user has said of photos, which results obey whatever the model thinks.

The rows are those of `train --tuples`:

    {"image": "a.jpg", "actor": "dog", "not": {"locative": "beach"}, "none": ["predicate"]}

A field with labels has those alone, one under "none" has no label, and any other is left to the model.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

from tuplet.errors import InputError
from tuplet.photos.fields import EMPTY
from tuplet.photos.files.finding import NameMatcher
from tuplet.photos.labelling import Labelling, ScoredLabel, ScoredTuple
from tuplet.photos.training.tuple_files import Written, read_tuples, written_in
from tuplet.progress import SILENT, Progress

AnswerRows: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_MOST_TUPLES = 1000  # that the user's labels may make of one of the model's


@dataclass
class Answer:
    """All that the user has said of one photo. Labels are compared in any case."""

    labels: dict[str, list[str]] = field(default_factory=dict)  # by field. An empty list says that it has none.
    rejected: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> Self:
        """The answer that these rows add up to."""
        answer = cls()
        for row in rows:
            for written in written_in(row, "image"):
                answer.add(written)
        return answer

    def add(self, written: Written) -> None:
        """Take in one more row. Where it disagrees with an earlier one, it wins."""
        for name, labels in written.labels.items():
            for label in labels:
                if label == EMPTY:
                    self.empty(name)
                else:
                    self.accept(name, label)
        for name, labels in written.denied.items():
            for label in labels:
                self.reject(name, label)

    def row(self, image: str) -> dict[str, Any]:
        """The answer as one row of a file of answers."""
        row: dict[str, Any] = {"image": image} | _cells(self.labels)
        if self.rejected:
            row["not"] = _cells(self.rejected)
        empty = [name for name, labels in self.labels.items() if not labels]
        if empty:
            row["none"] = empty
        return row

    def __bool__(self) -> bool:
        return bool(self.labels or self.rejected)

    def accept(self, name: str, label: str) -> None:
        """Say that the field `name` has this label."""
        self.forget(name, label)
        self.labels.setdefault(name, []).append(label)

    def reject(self, name: str, label: str) -> None:
        """Say that the field `name` does not have this label."""
        self.forget(name, label)
        self.rejected.setdefault(name, []).append(label)

    def empty(self, name: str) -> None:
        """Say that the field `name` has no label at all."""
        self.labels[name] = []

    def forget(self, name: str, label: str) -> None:
        """Take back whatever was said of this label. A field with nothing left goes back to the model."""
        for by_field in (self.labels, self.rejected):
            labels = by_field.get(name, [])
            if not _among(label, labels):
                continue
            by_field[name] = [other for other in labels if other.casefold() != label.casefold()]
            if not by_field[name]:
                del by_field[name]

    def check_fields(self, fields: Collection[str], image: str) -> None:
        """Refuse an answer that speaks of a field that the model lacks. `image` is for the message."""
        for name in (*self.labels, *self.rejected):
            if name not in fields:
                raise InputError(
                    f"The answer for {image} has the field {name!r}, and the model has {', '.join(fields)}.\n"
                    "Name the model that the answers were given for with -m."
                )

    def applied_to(self, labelling: Labelling) -> Labelling:
        """The labelling with the user's labels at probability 1, and without those that they rule out."""
        has_labels = any(self.labels.values())
        is_overruled = labelling["uncertain"] and has_labels
        # Labels make an uncertain photo certain, which must not let the model's guesses for its other fields through.
        open_fields = [] if is_overruled else [name for name in labelling["fields"] if name not in self.labels]

        fields: dict[str, list[ScoredLabel]] = {}
        for name, guesses in labelling["fields"].items():
            if name in open_fields:
                fields[name] = [guess for guess in guesses if not self._rejects(name, guess["label"])]
            else:
                fields[name] = [ScoredLabel(label=label, probability=1.0) for label in self.labels.get(name, ())]
        return Labelling(
            uncertain=labelling["uncertain"] and not has_labels,
            tuples=self._obeying_tuples(labelling, open_fields),
            fields=fields,
            answered=list(self.labels),
        )

    def _obeying_tuples(self, labelling: Labelling, open_fields: Collection[str]) -> list[ScoredTuple]:
        """The model's tuples, with the user's labels in place of its guesses: a tuple for each combination of them."""
        names = list(labelling["fields"])
        probabilities: dict[tuple[str | None, ...], float] = {}
        for scored in labelling["tuples"]:
            guesses = self._standing_guesses(scored, open_fields)
            probability = scored["probability"] if guesses else 1.0
            choices: list[Sequence[str | None]] = [self.labels.get(name) or [guesses.get(name)] for name in names]
            for labels in itertools.islice(itertools.product(*choices), _MOST_TUPLES):
                probabilities.setdefault(labels, probability)

        tuples = []
        for labels, probability in probabilities.items():
            if any(labels) or len(probabilities) == 1:  # a tuple with no label is listed only if there is no other
                tuples.append(ScoredTuple(labels=dict(zip(names, labels, strict=True)), probability=probability))
        return tuples

    def _standing_guesses(self, scored: ScoredTuple, open_fields: Collection[str]) -> dict[str, str]:
        """By field, the labels of one of the model's tuples that the answer neither replaces nor rejects."""
        guesses = {}
        for name in open_fields:
            label = scored["labels"].get(name)
            if label is not None and not self._rejects(name, label):
                guesses[name] = label
        return guesses

    def _rejects(self, name: str, label: str) -> bool:
        return _among(label, self.rejected.get(name, ()))


def read_answers(
    rows: AnswerRows, photos: Sequence[str], fields: Collection[str], progress: Progress = SILENT
) -> dict[str, Answer]:
    """By photo, the answers for those of `photos` that have one. `rows` is a file of answers, or its rows as dicts."""
    statements = _statements(rows)
    photo_named = PhotoNames(photos)
    answers: dict[str, Answer] = defaultdict(Answer)
    for written in statements:
        photo = photo_named(written.image)
        if photo is not None:
            answers[photo].add(written)
            answers[photo].check_fields(fields, written.image)
    if statements and not answers:
        progress.note(f"No answer is for one of these photos. The first is for {statements[0].image}.")
    return {photo: answer for photo, answer in answers.items() if answer}


def _statements(rows: AnswerRows) -> list[Written]:
    if isinstance(rows, str | os.PathLike):
        if Path(rows).stat().st_size == 0:  # undoing the only answer leaves an empty file
            return []
        return read_tuples(rows)
    return [written for row in rows for written in written_in(row, "image")]


class PhotoNames:
    """Finds the photo that an answer names. A name that leads to a file means that file, and no other of its name."""

    def __init__(self, photos: Sequence[str]) -> None:
        self._photos = photos

    def __call__(self, name: str) -> str | None:
        if not Path(name).is_file():
            return self._by_ending(name)
        for photo in self._by_file_name.get(Path(name).name.casefold(), []):
            if Path(photo).exists() and Path(photo).samefile(name):
                return photo
        return None

    @cached_property
    def _by_ending(self) -> NameMatcher:
        return NameMatcher(self._photos)

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        photos = defaultdict(list)
        for photo in self._photos:
            file_name = photo.rpartition("/")[2]
            photos[file_name.casefold()].append(photo)
        return photos


def _among(label: str, labels: Iterable[str]) -> bool:
    return label.casefold() in map(str.casefold, labels)


def _cells(by_field: Mapping[str, list[str]]) -> dict[str, str | list[str]]:
    """A cell for each field that has labels: the one label, or a list of several."""
    return {name: labels[0] if len(labels) == 1 else labels for name, labels in by_field.items() if labels}
