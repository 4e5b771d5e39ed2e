"""Turn the photos' captions and the user's tuples into the examples that a model is fitted to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tuplet.captions.decoding import CaptionTuple
from tuplet.errors import InputError
from tuplet.photos.calibration import CAPTIONS
from tuplet.photos.training.mentions import with_mentions
from tuplet.photos.training.report import data_report
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, UserTuples, Vocabulary, build_vocabulary


class Extractor(Protocol):
    """Anything that reads tuples from captions, as `TupleExtractor` does."""

    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]: ...


class Denial(NamedTuple):
    """What the user says that a photo is not. Both parts are words by field."""

    denied: Mapping[str, Sequence[str]]
    affirmed: Mapping[str, Sequence[str]]  # what they say that it is, which stands: not a dog, but a poodle


@dataclass(frozen=True)
class Archive:
    """The photos that there is something to learn from. Each list has an entry for each photo."""

    photos: list[str]
    vocabulary: Vocabulary
    denials: list[Denial | None]
    coverage: list[float]  # how fully it is described: 1 for five captions or a tuple of the user's
    groups: list[int]  # photos that share a caption share a group, and are held out together
    counts: dict[str, int]  # of captions and of tuples, for the model's record
    report: str

    def of_rows(self, rows: Sequence[int]) -> "Archive":
        """The archive of only these photos. Its labels, counts and report stay as they are."""
        return replace(
            self,
            photos=[self.photos[row] for row in rows],
            vocabulary=self.vocabulary.of_rows(rows),
            denials=[self.denials[row] for row in rows],
            coverage=[self.coverage[row] for row in rows],
            groups=[self.groups[row] for row in rows],
        )


def read_archive(photos: list[str], sources: Sources, extractor: Extractor, choices: Choices) -> Archive:
    """Extract the captions' tuples, choose the labels, and keep the photos that are left with a tuple or a denial."""
    described = [photo for photo in photos if sources.describes(photo)]
    captions = [sources.captions.get(photo, []) for photo in described]
    written = [sources.written.get(photo, []) for photo in described]
    denials = [_denial(sources, photo) for photo in described]

    all_captions = list(chain.from_iterable(captions))
    extracted = _extract(all_captions, extractor)
    vocabulary = build_vocabulary(_tuples_by_photo(captions, extracted, choices), choices, written)
    usable_rows = [row for row, example in enumerate(vocabulary.examples) if example or denials[row]]
    if not usable_rows:
        if all_captions and not any(extracted.values()):
            raise InputError(
                f"No caption gave a tuple. They should be English and say what is shown, unlike: {all_captions[0]!r}"
            )
        raise InputError("No photo is left with a label. Check the tuples, the vocabulary and what is dropped.")

    informative = [[caption for caption in own if extracted[caption]] for own in captions]
    n_extracted = sum(len(extracted[caption]) for caption in all_captions)
    without_tuples = [caption for caption in all_captions if not extracted[caption]]
    archive = Archive(
        photos=described,
        vocabulary=vocabulary,
        denials=denials,
        coverage=list(map(_coverage, informative, written)),
        groups=_groups(informative),
        counts={"captions": len(all_captions), "tuples": n_extracted + sum(map(len, written))},
        report=data_report(photos, sources, vocabulary, choices, n_extracted, without_tuples),
    )
    return archive.of_rows(usable_rows)


def _extract(captions: Sequence[str], extractor: Extractor) -> dict[str, list[CaptionTuple]]:
    """The tuples of each distinct caption."""
    distinct = list(dict.fromkeys(captions))
    if not distinct:
        return {}
    return dict(zip(distinct, extractor.predict(distinct), strict=True))


def _tuples_by_photo(
    captions: Sequence[Sequence[str]], extracted: Mapping[str, list[CaptionTuple]], choices: Choices
) -> list[list[CaptionTuple]]:
    """The tuples of all of each photo's captions, with their mentions of a starting model's actors."""
    known_actors = choices.known.get("actor", ())
    by_caption = {caption: with_mentions(caption, tuples, known_actors) for caption, tuples in extracted.items()}
    return [list(chain.from_iterable(by_caption[caption] for caption in own)) for own in captions]


def _denial(sources: Sources, photo: str) -> Denial | None:
    if photo not in sources.denied:
        return None
    return Denial(_merged(sources.denied[photo]), _merged(sources.written.get(photo, [])))


def _merged(rows: UserTuples) -> dict[str, list[str]]:
    """All the rows' words, by field."""
    merged: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for name, words in row.items():
            merged[name] += words
    return dict(merged)


def _coverage(captions: Sequence[str], written: UserTuples) -> float:
    return 1.0 if written else min(len(captions) / CAPTIONS, 1)


def _groups(captions: Sequence[Sequence[str]]) -> list[int]:
    """Each photo's connected component, in the graph that links photos that share a caption."""
    first_photos: dict[str, int] = {}
    starts, ends = [], []
    for photo, own in enumerate(captions):
        for caption in own:
            key = " ".join(caption.casefold().split())
            starts.append(photo)
            ends.append(first_photos.setdefault(key, photo))
    graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(len(captions), len(captions)))
    _, components = connected_components(graph, directed=False)
    return components.tolist()
