"""The photos under review, with their vectors in memory. All that review asks of the photo model is here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.errors import InputError
from tuplet.parallel.maps import batched, ordered_map
from tuplet.photos import layouts
from tuplet.photos.annotator import Annotator
from tuplet.photos.answered_search import answered_matches
from tuplet.photos.answers import Answer
from tuplet.photos.labelling import Labelling
from tuplet.photos.search import Match
from tuplet.progress import Progress
from tuplet.text.lemmas import verb_lemma

_LABELLED_AT_ONCE, _SEARCHED_AT_ONCE = 256, 4096
_PER_THREAD = 12_000  # photos that are worth another thread in a search


class Question(NamedTuple):
    """As `Annotator.search` takes it, with photos by their numbers."""

    text: str
    like: list[int]
    without: list[str]
    where: dict[str, list[str]]


class Library:
    """`annotator` has the model in use. Learning always starts again from the first one."""

    def __init__(self, photos: list[str], model: Path | None, device: str, exact: bool, console: Progress) -> None:
        self.photos = photos
        self.numbers = {photo: number for number, photo in enumerate(photos)}
        self.annotator = self._first = Annotator(model, device=device, progress=console, exact=exact)
        self.fields = list(self.annotator.model.fields)
        self.vectors = np.zeros((len(photos), len(self.annotator.model.centre)), np.float32)
        self.has_vector = np.zeros(len(photos), bool)
        self.errors: dict[int, str] = {}
        self.done = 0  # photos that have a vector or an error
        self._is_built_in = model is None
        self._console = console
        self._new_annotator = partial(Annotator, device=device, exact=exact)

    def encode(self) -> None:
        for number, encoded in enumerate(self._first.encoder.encode(self.photos)):
            if encoded.vector is None:
                self.errors[number] = encoded.error or ""
                self._console.skip(self.photos[number], self.errors[number])
            else:
                self.vectors[number] = encoded.vector
                self.has_vector[number] = True
            self.done = number + 1
            self._console.update("Reading photos", self.done, len(self.photos))

    def warm_up(self) -> None:
        """Load now what the first search and the first Learn would wait for."""
        verb_lemma("running")
        import_module("tuplet.photos.training.plan")

    def resume(self, path: Path) -> bool:
        """Use a model that was learnt earlier, if it fits these vectors and fields."""
        learnt = self._new_annotator(path, progress=self._console)
        fits = learnt.model.encoder == self.annotator.model.encoder and list(learnt.model.fields) == self.fields
        if fits:
            self.annotator = learnt
        return fits

    def labellings(self, numbers: Sequence[int] | Ints, annotator: Annotator | None = None) -> list[Labelling]:
        model = (annotator or self.annotator).model
        batches = batched(numbers, _LABELLED_AT_ONCE)
        return [labelling for batch in batches for labelling in model.label(self.vectors[batch], 1)]

    def vocabulary(self) -> dict[str, list[str]]:
        return {name: field.labels for name, field in self.annotator.model.fields.items()}

    def open_text_tower(self) -> None:
        self.annotator.encoder.open_text_tower()

    def search(self, question: Question, answers: Mapping[int, Answer], k: int) -> tuple[str, dict[int, float]]:
        """What was asked, in words, and the best photos' probabilities."""
        if not self.has_vector[question.like].all():
            raise InputError("That photo has not been read, so there is no telling which are like it.")
        texts = [question.text] if question.text else []
        model, query = self.annotator.query(question.where, texts, list(self.vectors[question.like]), question.without)
        like = [self.photos[number] for number in question.like]
        asked = layouts.question(question.where, texts, like, question.without)
        by_name = {self.photos[number]: answer for number, answer in answers.items()}

        def search_part(starts: Ints) -> list[Match]:
            return answered_matches(model, query, self._batches(starts), k, by_name)

        starts = np.arange(0, self.done, _SEARCHED_AT_ONCE)
        threads = min(os.cpu_count() or 1, 1 + self.done // _PER_THREAD)
        parts = ordered_map(search_part, np.array_split(starts, threads), threads, threads)
        matches = sorted(chain.from_iterable(parts), key=lambda match: -match["probability"])[:k]
        return asked, {self.numbers[match["image"]]: match["probability"] for match in matches}

    def learn(self, answers: Mapping[int, Answer], progress: Progress) -> Annotator:
        """The first model, corrected by the answers."""
        rows = [answer.row(self.photos[number]) for number, answer in answers.items()]
        learnt = self._new_annotator(progress=progress)
        start = "auto" if self._is_built_in else self._first
        return learnt.fit([row["image"] for row in rows], captions=[], tuples=rows, start=start)

    def _batches(self, starts: Ints) -> Iterator[tuple[list[str], Floats]]:
        for start in starts.tolist():
            rows = slice(start, start + _SEARCHED_AT_ONCE)
            names, vectors, kept = self.photos[rows], self.vectors[rows], self.has_vector[rows].copy()
            if kept.all():
                yield names, vectors
            elif kept.any():
                yield list(compress(names, kept)), vectors[kept]
