"""What a correction is fitted to: an archive's tuples and denials, in a starting model's classes.

Fields are in the order of the model's chain, and t is a field's place in it. Class 0 is the empty label.
To keep the fit small, it sees only the *active* classes: those that a tuple names, or that are likely on some photo.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Ints, row_blocks
from tuplet.core.correction import Denials
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.photos import wording
from tuplet.photos.fields import EMPTY
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.examples import Archive, Denial
from tuplet.photos.training.vocabulary import Example

# Weights beside a caption's tuple.
_CORRECTION_WEIGHT = 10.0  # of an answer that the model does not give yet
_DENIAL_WEIGHT = 100.0  # of a "not", which must push a label far down: a tenth of the marginal is still a keyword

_ACTIVE_MARGINAL = 0.003  # a class is active if its marginal on some photo is above this

# The model already gives a label whose chance reaches the first of these. Two kinds of label need a marginal too.
_GIVEN_CHANCE = 0.3
_GIVEN_EMPTY_MARGINAL = 0.85  # below this, another label may still be likely
_GIVEN_SUBJECT_MARGINAL = 1 / 3  # of a photo's only actor

_DeniedClasses: TypeAlias = Mapping[int, list[list[int]]]  # by photo's row, and then by field


@dataclass(frozen=True)
class Targets:
    active: list[Ints]  # each field's active classes, in order
    tuples: Tuples  # all that the fit learns, with labels as places in `active`
    denials: Denials  # with masks over `active`
    corrections: Tuples  # the user's answers that the model does not give yet, with labels as its own classes

    @classmethod
    def of(cls, model: PhotoModel, vectors: Floats, archive: Archive) -> "Targets":
        names = list(archive.vocabulary.labels)
        examples = _numbered(model, names, archive.vocabulary.examples)
        answers = _numbered(model, names, archive.vocabulary.answers)
        denied = {row: _denied_classes(model, denial) for row, denial in enumerate(archive.denials) if denial}
        _blank_denied(examples, denied)

        peaks, answer_marginals = _marginals(model, vectors, answers)
        active = _active_classes(peaks, np.vstack([examples.labels, answers.labels]))
        corrections = _corrections(model, answers, answer_marginals)
        denials = _denials(denied, active)
        # A photo that only has a denial still needs a tuple, in which every field is unknown.
        unknown = Tuples(denials.rows, np.full((len(denied), len(names)), UNKNOWN), denials.weights)
        return cls(active, _joined([examples, corrections, unknown], active), denials, corrections)


def _numbered(model: PhotoModel, names: list[str], examples: Sequence[Example]) -> Tuples:
    """The examples' tuples in the model's classes. `names` are the fields of their labels, in order."""
    rows, tuples, weights = [], [], []
    for row, example in enumerate(examples):
        for labels, weight in example.items():
            rows.append(row)
            tuples.append(labels)
            weights.append(weight)
    numbers = np.empty((len(tuples), len(names)), np.intp)
    for t, field in enumerate(model.chain):
        place = names.index(field.name)
        column = [labels[place] for labels in tuples]
        classes: dict[str | None, int] = {None: UNKNOWN, EMPTY: 0}
        classes.update((label, wording.known(field, label)) for label in set(column) if label)
        numbers[:, t] = [classes[label] for label in column]
    return Tuples(np.array(rows, np.intp), numbers, np.array(weights))


def _denied_classes(model: PhotoModel, denial: Denial) -> list[list[int]]:
    """For each field, the classes that a photo is not. A "not" covers a word's kinds and synonyms."""
    classes = []
    for field in model.chain:
        denied = {number for word in denial.denied.get(field.name, ()) for number in field.meaning(word)}
        affirmed = [field.find(word) for word in denial.affirmed.get(field.name, ())]
        classes.append(sorted(denied.difference(affirmed)))
    return classes


def _blank_denied(tuples: Tuples, denied: _DeniedClasses) -> None:
    """Where a caption says what its photo is not, make that field unknown, in place."""
    for row, by_field in denied.items():
        labels = tuples.labels[_of_rows(tuples, row, row + 1)]
        for t, classes in enumerate(by_field):
            labels[np.isin(labels[:, t], classes), t] = UNKNOWN


def _of_rows(tuples: Tuples, start: int, stop: int) -> slice:
    """Where the tuples of these photos are. Tuples are sorted by photo."""
    first, last = np.searchsorted(tuples.rows, [start, stop])
    return slice(first, last)


def _marginals(model: PhotoModel, vectors: Floats, answers: Tuples) -> tuple[list[Floats], Floats]:
    """In one pass over the photos: each class's highest marginal, and the marginal of each label of the answers."""
    peaks: list[Floats] = [np.zeros(len(field.classes), np.float32) for field in model.chain]
    answer_marginals = np.zeros(answers.labels.shape)
    for rows in row_blocks(len(vectors), sum(map(len, peaks))):
        block = _of_rows(answers, rows.start, rows.stop)
        for t, marginals in enumerate(model.distributions(vectors[rows]).marginals()):
            peaks[t] = np.maximum(peaks[t], marginals.max(axis=0))
            answer_marginals[block, t] = marginals[answers.rows[block] - rows.start, answers.labels[block, t]]
    return peaks, answer_marginals


def _active_classes(peaks: Sequence[Floats], labels: Ints) -> list[Ints]:
    """For each field, the empty label, the classes that are likely on some photo, and those in `labels`."""
    active: list[Ints] = []
    for peak, named in zip(peaks, labels.T, strict=True):
        is_active = peak > _ACTIVE_MARGINAL
        is_active[0] = True
        is_active[named[named != UNKNOWN]] = True
        active.append(np.flatnonzero(is_active))
    return active


def _corrections(model: PhotoModel, answers: Tuples, marginals: Floats) -> Tuples:
    """The answers, less the labels that the model already gives. To insist on those would make it too sure.

    A photo's only actor is meant as its subject, though, so it is kept unless it already has much of the field.
    """
    labels = answers.labels.copy()
    for t, field in enumerate(model.chain):
        is_given = field.chances(marginals[:, t], labels[:, t]) >= _GIVEN_CHANCE
        is_given &= (labels[:, t] != 0) | (marginals[:, t] > _GIVEN_EMPTY_MARGINAL)
        if field.name == "actor":
            has_company = _labels_per_photo(answers.rows, labels[:, t]) > 1
            is_given &= has_company | (marginals[:, t] > _GIVEN_SUBJECT_MARGINAL)
        labels[is_given, t] = UNKNOWN
    kept = (labels != UNKNOWN).any(axis=1)
    return Tuples(answers.rows[kept], labels[kept], _CORRECTION_WEIGHT * answers.weights[kept])


def _labels_per_photo(rows: Ints, labels: Ints) -> Ints:
    """For each tuple, how many different labels its photo has in this field."""
    rows_of_distinct_labels, _ = np.unique(np.stack([rows, labels]), axis=1)
    return np.bincount(rows_of_distinct_labels)[rows]


def _denials(denied: _DeniedClasses, active: Sequence[Ints]) -> Denials:
    allowed = [np.ones((len(denied), len(classes)), bool) for classes in active]
    for at, by_field in enumerate(denied.values()):
        for t, ruled_out in enumerate(by_field):
            allowed[t][at] = ~np.isin(active[t], ruled_out)
    return Denials(np.array(list(denied), np.intp), allowed, np.full(len(denied), _DENIAL_WEIGHT))


def _joined(parts: Sequence[Tuples], active: Sequence[Ints]) -> Tuples:
    """All the parts' tuples, sorted by photo, with labels as places in `active`."""
    rows = np.concatenate([part.rows for part in parts])
    labels = np.vstack([part.labels for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    for t, classes in enumerate(active):
        is_known = labels[:, t] != UNKNOWN
        labels[is_known, t] = np.searchsorted(classes, labels[is_known, t])
    order = np.argsort(rows, kind="stable")
    return Tuples(rows[order], labels[order], weights[order])
