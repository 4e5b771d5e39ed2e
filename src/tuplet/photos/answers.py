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
from pathlib import Path
from typing import Any, Self, TypeAlias

from tuplet.errors import InputError
from tuplet.photos.fields import EMPTY
from tuplet.photos.files.finding import NameMatcher
from tuplet.photos.labelling import Labelling, ScoredLabel, ScoredTuple
from tuplet.photos.training.tuple_files import Written, read_tuples, written_in
from tuplet.progress import SILENT, Progress

AnswerRows: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_MOST_TUPLES = 1000


@dataclass
class Answer:
    labels: dict[str, list[str]] = field(default_factory=dict)  # by field. An empty list says that it has none.
    rejected: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> Self:
        """All that these rows say of one photo."""
        answer = cls()
        for row in rows:
            for written in written_in(row, "image"):
                answer.add(written)
        return answer

    def add(self, written: Written) -> None:
        """Where it disagrees with what was said before, it wins."""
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
        self.forget(name, label)
        self.labels.setdefault(name, []).append(label)

    def reject(self, name: str, label: str) -> None:
        self.forget(name, label)
        self.rejected.setdefault(name, []).append(label)

    def empty(self, name: str) -> None:
        self.labels[name] = []

    def forget(self, name: str, label: str) -> None:
        for by_field in (self.labels, self.rejected):
            if _among(label, by_field.get(name, ())):
                by_field[name] = [other for other in by_field[name] if not _among(other, [label])]
                if not by_field[name]:
                    del by_field[name]

    def check_fields(self, fields: Collection[str], image: str) -> None:
        for name in (*self.labels, *self.rejected):
            if name not in fields:
                raise InputError(
                    f"The answer for {image} has the field {name!r}, and the model has {', '.join(fields)}.\n"
                    "Name the model that the answers were given for with -m."
                )

    def applied_to(self, labelling: Labelling) -> Labelling:
        """The labelling with the user's labels at probability 1, and without those that they rule out."""
        has_labels = any(self.labels.values())
        # Labels make an uncertain photo certain, which must not let the model's guesses for its other fields through.
        is_guessed = not (labelling["uncertain"] and has_labels)

        def stands(name: str, guess: str | None) -> bool:
            if guess is None or name in self.labels:
                return False
            return is_guessed and not _among(guess, self.rejected.get(name, ()))

        fields: dict[str, list[ScoredLabel]] = {}
        for name, likeliest in labelling["fields"].items():
            own = [ScoredLabel(label=label, probability=1.0) for label in self.labels.get(name, ())]
            fields[name] = own + [scored for scored in likeliest if stands(name, scored["label"])]

        probabilities: dict[tuple[str | None, ...], float] = {}
        for scored in labelling["tuples"]:
            guesses = {name: [guess] for name, guess in scored["labels"].items() if stands(name, guess)}
            choices: list[Sequence[str | None]] = [
                self.labels.get(name) or guesses.get(name, [None]) for name in fields
            ]
            for labels in itertools.islice(itertools.product(*choices), _MOST_TUPLES):
                probabilities.setdefault(labels, scored["probability"] if guesses else 1.0)
        tuples = [
            ScoredTuple(labels=dict(zip(fields, labels, strict=True)), probability=probability)
            for labels, probability in probabilities.items()
            if any(labels) or len(probabilities) == 1
        ]
        uncertain = labelling["uncertain"] and not has_labels
        return Labelling(uncertain=uncertain, tuples=tuples, fields=fields, answered=list(self.labels))


def read_answers(
    rows: AnswerRows | None, photos: Sequence[str], fields: Collection[str], progress: Progress = SILENT
) -> dict[str, Answer]:
    """The answers for those of `photos` that have one, from a file or from dicts."""
    if isinstance(rows, str | os.PathLike):
        # Undoing the only answer leaves an empty file.
        said = read_tuples(rows) if Path(rows).stat().st_size else []
    else:
        said = [written for row in rows or () for written in written_in(row, "image")]
    photo_named = PhotoNames(photos)
    answers: dict[str, Answer] = defaultdict(Answer)
    for written in said:
        photo = photo_named(written.image)
        if photo is not None:
            answers[photo].add(written)
            answers[photo].check_fields(fields, written.image)
    if said and not answers:
        progress.note(f"No answer is for one of these photos. The first is for {said[0].image}.")
    return {photo: answer for photo, answer in answers.items() if answer}


class PhotoNames:
    """Finds the photo that an answer names. A name that leads to a file means that file, and no other of its name."""

    def __init__(self, photos: Sequence[str]) -> None:
        self._photos = photos
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        self._by_ending: NameMatcher | None = None

    def __call__(self, name: str) -> str | None:
        if not Path(name).is_file():
            self._by_ending = self._by_ending or NameMatcher(self._photos)
            return self._by_ending(name)
        if not self._by_file_name:
            for photo in self._photos:
                self._by_file_name[photo.rpartition("/")[2].casefold()].append(photo)
        namesakes = self._by_file_name.get(Path(name).name.casefold(), [])
        return next((photo for photo in namesakes if Path(photo).exists() and Path(photo).samefile(name)), None)


def _among(label: str, labels: Iterable[str]) -> bool:
    return label.casefold() in map(str.casefold, labels)


def _cells(by_field: Mapping[str, list[str]]) -> dict[str, str | list[str]]:
    return {name: labels[0] if len(labels) == 1 else labels for name, labels in by_field.items() if labels}
