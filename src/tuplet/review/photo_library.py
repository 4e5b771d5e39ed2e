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

_LABELLED_AT_ONCE = 256  # photos
_SEARCHED_AT_ONCE = 4096
_PER_THREAD = 12_000  # photos that are worth another thread in a search


class Question(NamedTuple):
    """A search, as `Annotator.search` takes it, but with photos by their numbers."""

    text: str
    like: list[int]
    without: list[str]
    where: dict[str, list[str]]


class PhotoLibrary:
    """A photo's number is its position in `photos`, and its row of `vectors`, which `encode` fills in that order.

    `annotator` has the model in use. Learning always starts again from the one that review started with.
    """

    def __init__(self, photos: list[str], model: Path | None, device: str, exact: bool, progress: Progress) -> None:
        self.photos = photos
        self.numbers = {photo: number for number, photo in enumerate(photos)}
        self._new_annotator = partial(Annotator, device=device, exact=exact)
        self._original = self._new_annotator(model, progress=progress)
        self._is_built_in = model is None
        self._progress = progress
        self.annotator = self._original
        self.fields = list(self.annotator.model.fields)
        self.vectors = np.zeros((len(photos), len(self.annotator.model.centre)), np.float32)
        self.has_vector = np.zeros(len(photos), bool)
        self.errors: dict[int, str] = {}
        self.n_read = 0  # photos that have a vector or an error

    def encode(self) -> None:
        """Read every photo. Meanwhile, other threads may use those that have been read."""
        for number, encoded in enumerate(self._original.encoder.encode(self.photos)):
            if encoded.vector is None:
                self.errors[number] = encoded.error or ""
                self._progress.skip(self.photos[number], self.errors[number])
            else:
                self.vectors[number] = encoded.vector
                self.has_vector[number] = True
            self.n_read = number + 1
            self._progress.update("Reading photos", self.n_read, len(self.photos))

    def warm_up(self) -> None:
        """Load now what the first search and the first Learn would wait for."""
        verb_lemma("running")
        import_module("tuplet.photos.training.trainer")

    def resume(self, path: Path) -> bool:
        """Use a model that was learnt earlier, if it fits these vectors and fields, and say whether it does."""
        learnt = self._new_annotator(path, progress=self._progress)
        fits = learnt.model.encoder == self.annotator.model.encoder and list(learnt.model.fields) == self.fields
        if fits:
            self.annotator = learnt
        return fits

    def labellings(self, numbers: Sequence[int] | Ints, annotator: Annotator | None = None) -> list[Labelling]:
        """The labels of these photos, by `annotator` or else by the one in use."""
        model = (annotator or self.annotator).model
        labellings: list[Labelling] = []
        for batch in batched(numbers, _LABELLED_AT_ONCE):
            labellings += model.label(self.vectors[batch], 1)
        return labellings

    def vocabulary(self) -> dict[str, list[str]]:
        return {name: field.labels for name, field in self.annotator.model.fields.items()}

    def open_text_tower(self) -> None:
        self.annotator.encoder.open_text_tower()

    def search(self, question: Question, answers: Mapping[int, Answer], k: int) -> tuple[str, dict[int, float]]:
        """What was asked, in words, and by number the probabilities of the `k` best photos, the best first."""
        if not self.has_vector[question.like].all():
            raise InputError("That photo has not been read, so there is no telling which are like it.")
        texts = [question.text] if question.text else []
        model, query = self.annotator.query(question.where, texts, list(self.vectors[question.like]), question.without)
        like = [self.photos[number] for number in question.like]
        asked = layouts.question(question.where, texts, like, question.without)
        by_name = {self.photos[number]: answer for number, answer in answers.items()}

        def search_part(starts: Ints) -> list[Match]:
            return answered_matches(model, query, self._batches(starts), k, by_name)

        starts = np.arange(0, self.n_read, _SEARCHED_AT_ONCE)
        threads = min(os.cpu_count() or 1, 1 + self.n_read // _PER_THREAD)
        parts = ordered_map(search_part, np.array_split(starts, threads), workers=threads, ahead=threads)
        matches = sorted(chain.from_iterable(parts), key=lambda match: -match["probability"])[:k]
        return asked, {self.numbers[match["image"]]: match["probability"] for match in matches}

    def learn(self, answers: Mapping[int, Answer], progress: Progress) -> Annotator:
        """The original model, corrected by the answers."""
        rows = [answer.row(self.photos[number]) for number, answer in answers.items()]
        learnt = self._new_annotator(progress=progress)
        start = "auto" if self._is_built_in else self._original
        return learnt.fit([row["image"] for row in rows], captions=[], tuples=rows, start=start)

    def _batches(self, starts: Ints) -> Iterator[tuple[list[str], Floats]]:
        """For the batch at each start, the names and vectors of its photos that have a vector."""
        for start in starts.tolist():
            rows = slice(start, start + _SEARCHED_AT_ONCE)
            has_vector = self.has_vector[rows].copy()  # since `encode` may be changing it
            if has_vector.all():
                yield self.photos[rows], self.vectors[rows]
            elif has_vector.any():
                yield list(compress(self.photos[rows], has_vector)), self.vectors[rows][has_vector]
