"""Run photos through the encoder, and through a model, here or on a cluster.

A *task* turns a stream of photos into a stream of outcomes, one for each. It is all that a cluster's worker runs.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute
from tuplet.photos.encoder import PhotoEncoder, Source
from tuplet.photos.inputs import Inputs
from tuplet.photos.labelling import Labelling
from tuplet.photos.model import PhotoModel
from tuplet.progress import Progress

Value = TypeVar("Value")

_LABELLED_AT_ONCE = 128  # photos
_TUPLES_AT_ONCE = 5 * _LABELLED_AT_ONCE  # so a large k takes fewer photos at a time


class Outcome(NamedTuple, Generic[Value]):
    """What a task made of one photo, or the reason that the photo could not be read."""

    value: Value | None
    error: str | None
    is_new: bool  # whether the encoder's network ran for it


Task: TypeAlias = Callable[[Iterable[Source]], Iterator[Outcome[Value]]]


@dataclass(frozen=True)
class Encode:
    """The task that gives each photo's vector."""

    encoder: PhotoEncoder

    def __call__(self, sources: Iterable[Source]) -> Iterator[Outcome[Floats]]:
        for photo in self.encoder.encode(sources):
            yield Outcome(photo.vector, photo.error, photo.is_new)


@dataclass(frozen=True)
class Label:
    """The task that gives each photo's labelling. The last three are arguments of `PhotoModel.label`."""

    encoder: PhotoEncoder
    model: PhotoModel
    k: int
    given: Mapping[int, Mask]
    complete: bool

    def __call__(self, sources: Iterable[Source]) -> Iterator[Outcome[Labelling]]:
        batch_size = max(1, min(_LABELLED_AT_ONCE, _TUPLES_AT_ONCE // self.k))
        for photos in batched(self.encoder.encode(sources), batch_size):
            labellings = iter(self._label([photo.vector for photo in photos if photo.vector is not None]))
            for photo in photos:
                labelling = None if photo.vector is None else next(labellings)
                yield Outcome(labelling, photo.error, photo.is_new)

    def _label(self, vectors: list[Floats]) -> list[Labelling]:
        if not vectors:
            return []
        return self.model.label(stacked(vectors), self.k, self.given, self.complete)


def run(
    task: Task[Value], inputs: Inputs, cluster: Cluster, chunk: int, progress: Progress
) -> Iterator[tuple[str, Value]]:
    """The name and value of each readable photo, in order. The others go to `progress.skip`.

    A cluster's worker gets `chunk` photos at a time.
    """
    waiting: deque[str] = deque()  # the names of the photos that the task has drawn, and not yet answered for

    def sources() -> Iterator[Source]:
        for photo in inputs:
            waiting.append(photo.name)
            yield photo.source

    stage = "Opening photos"  # until the first outcome, which may take a whole batch's time
    progress.update(stage, 0, inputs.total)
    done = 0
    for done, outcome in enumerate(distribute(task, sources(), cluster, chunk), start=1):
        name = waiting.popleft()
        if done == 1:
            progress.update(stage, done, done)
            stage = "Reading the cache"
        if outcome.is_new:
            stage = "Encoding photos"
        progress.update(stage, done, inputs.total)
        if outcome.value is None:
            progress.skip(name, outcome.error or "")
        else:
            yield name, outcome.value
    if done != inputs.total:
        progress.update(stage, done, done)


def in_batches(vectors: Iterable[tuple[str, Floats]], size: int) -> Iterator[tuple[list[str], Floats]]:
    """Named vectors as batches: a list of names, and a matrix with a row for each."""
    for batch in batched(vectors, size):
        names = [name for name, _ in batch]
        yield names, stacked(vector for _, vector in batch)


def stacked(vectors: Iterable[Floats]) -> Floats:
    """The store's float16 vectors as one float32 matrix."""
    return np.array(list(vectors)).astype(np.float32)
