"""What an archive has to teach a starting model, in that model's classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, row_blocks
from tuplet.core.correction import Denials
from tuplet.core.likelihood import UNKNOWN, Tuples
from tuplet.photos import wording
from tuplet.photos.fields import EMPTY
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.archive import Archive, Denial
from tuplet.photos.training.vocabulary import Example

_CORRECTION_WEIGHT = 10.0  # of an answer that is news to the model, beside a caption's tuple
_DENIAL_WEIGHT = 100.0  # of a "not", which must push a label far down: a tenth of the share is still a keyword
_IN_PLAY = 0.003  # a class's marginal on some photo, past which the fit takes it into account
_EMPTY_SHARE = 0.85  # of the empty label, under which another may still be likely
_SAID, _SUBJECTS_SHARE = 0.3, 1 / 3  # a label's chance, and its marginal


@dataclass(frozen=True)
class Lessons:
    """Fields are in the chain's order, and each is narrowed to the classes that are `in_play` on these photos."""

    in_play: list[Ints]
    tuples: Tuples  # with labels as places in `in_play`
    denials: Denials
    corrections: Tuples  # the answers that are news to the model, with labels as its own classes

    @classmethod
    def of(cls, model: PhotoModel, vectors: Floats, archive: Archive) -> "Lessons":
        names = list(archive.vocabulary.labels)
        stated, answers = (
            _numbered(model, names, some) for some in (archive.vocabulary.examples, archive.vocabulary.answers)
        )
        denied = {row: _denied(model, denial) for row, denial in enumerate(archive.denials) if denial}
        _blank_denied(stated, denied)
        in_play, shares = _survey(model, vectors, stated, answers)
        corrections = _corrections(model, answers, shares)
        # A row that only denies still needs a tuple, which says nothing.
        rows, weights = np.array(list(denied), np.intp), np.full(len(denied), _DENIAL_WEIGHT)
        silent = Tuples(rows, np.full((len(rows), len(names)), UNKNOWN), weights)
        allowed = [np.ones((len(rows), len(classes)), bool) for classes in in_play]
        for at, by_field in enumerate(denied.values()):
            for mask, classes, ruled_out in zip(allowed, in_play, by_field, strict=True):
                mask[at] = ~np.isin(classes, ruled_out)
        tuples = _narrowed([stated, corrections, silent], in_play)
        return cls(in_play, tuples, Denials(rows, allowed, weights), corrections)


def photos_behind(model: PhotoModel, t: int) -> Floats:
    """For each class of a field, how many photos have taught it."""
    field = model.chain[t]
    photos = model.training["label_photos"][field.name]
    return np.pad(np.array(photos, np.float32), (1, len(field.classes) - 1 - len(photos)))


def _numbered(model: PhotoModel, names: list[str], examples: Sequence[Example]) -> Tuples:
    """`names` are the fields of the examples' labels."""
    written = [(row, labels, weight) for row, example in enumerate(examples) for labels, weight in example.items()]
    numbers = np.empty((len(written), len(names)), np.intp)
    for t, field in enumerate(model.chain):
        column = [labels[names.index(field.name)] for _, labels, _ in written]
        classes = {label: wording.known(field, label) for label in set(column) if label} | {None: UNKNOWN, EMPTY: 0}
        numbers[:, t] = [classes[label] for label in column]
    rows, weights = np.array([row for row, _, _ in written], np.intp), np.array([weight for _, _, weight in written])
    return Tuples(rows, numbers, weights)


def _denied(model: PhotoModel, denial: Denial) -> list[list[int]]:
    """For each field, the classes that a photo is not. A "not" covers a word's kinds and synonyms."""
    classes = []
    for field in model.chain:
        meant = {number for word in denial.words.get(field.name, ()) for number in field.meaning(word)}
        classes.append(sorted(meant.difference(map(field.find, denial.but.get(field.name, ())))))
    return classes


def _blank_denied(tuples: Tuples, denied: dict[int, list[list[int]]]) -> None:
    """Where a caption says what its photo is not, that field becomes unknown."""
    for row, by_field in denied.items():
        labels = tuples.labels[slice(*np.searchsorted(tuples.rows, [row, row + 1]))]
        for t, classes in enumerate(by_field):
            labels[np.isin(labels[:, t], classes), t] = UNKNOWN


def _survey(model: PhotoModel, vectors: Floats, stated: Tuples, answers: Tuples) -> tuple[list[Ints], Floats]:
    """The classes that are stated or are likely on some photo, and the marginal of each label of the answers."""
    wanted: list[Mask] = [np.arange(len(field.classes)) == 0 for field in model.chain]
    shares = np.zeros(answers.labels.shape)
    for rows in row_blocks(len(vectors), sum(map(len, wanted))):
        mine = slice(*np.searchsorted(answers.rows, [rows.start, rows.stop]))
        for t, marginals in enumerate(model.distributions(vectors[rows]).marginals()):
            wanted[t] |= marginals.max(axis=0) > _IN_PLAY
            shares[mine, t] = marginals[answers.rows[mine] - rows.start, answers.labels[mine, t]]
    for mask, named in zip(wanted, np.vstack([stated.labels, answers.labels]).T, strict=True):
        mask[named[named != UNKNOWN]] = True
    return list(map(np.flatnonzero, wanted)), shares


def _corrections(model: PhotoModel, answers: Tuples, shares: Floats) -> Tuples:
    """The answers, less what the model already says. To insist on that would make it too sure.

    A photo's only actor is meant as its subject, though, so it is news unless it already has much of the field.
    """
    labels = answers.labels.copy()
    for t, field in enumerate(model.chain):
        is_said = field.chances(shares[:, t], labels[:, t]) >= _SAID
        if field.name == "actor":
            rows_of_actors = np.unique(np.stack([answers.rows, labels[:, t]]), axis=1)[0]
            is_alone = np.bincount(rows_of_actors)[answers.rows] == 1
            is_said &= ~is_alone | (shares[:, t] > _SUBJECTS_SHARE)
        is_said &= (labels[:, t] != 0) | (shares[:, t] > _EMPTY_SHARE)
        labels[is_said, t] = UNKNOWN
    kept = (labels != UNKNOWN).any(axis=1)
    return Tuples(answers.rows[kept], labels[kept], _CORRECTION_WEIGHT * answers.weights[kept])


def _narrowed(parts: Sequence[Tuples], in_play: Sequence[Ints]) -> Tuples:
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows, kind="stable")
    labels = np.vstack([part.labels for part in parts])[order]
    for t, classes in enumerate(in_play):
        labels[:, t] = np.where(labels[:, t] == UNKNOWN, UNKNOWN, np.searchsorted(classes, labels[:, t]))
    return Tuples(rows[order], labels, np.concatenate([part.weights for part in parts])[order])
