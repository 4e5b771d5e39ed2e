"""Build each field's matrix of label vectors, from the kinds in `label_kinds` and from the caller's own vectors.

A field's setting is a list of *parts*, whose vectors are set side by side: "ind+text" is ["ind", "text"].
Every matrix has a row for each of the field's classes, and the first is the empty label's.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tuplet.core.arrays import Floats, Matrix
from tuplet.errors import InputError
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.fields import check_field
from tuplet.photos.prompts import centred, prompts, text_vectors
from tuplet.photos.storage import built_in_model
from tuplet.photos.training.label_kinds import (
    COMBO,
    DEFAULT_KIND,
    INDICATORS,
    KINDS,
    WORD_VECTORS,
    kind_choices,
    kind_names,
)
from tuplet.photos.training.vocabulary import Example, Vocabulary
from tuplet.photos.training.word_vectors import read_word_vectors

_MOST_SHARING = 1000  # labels. Past this the default is "ind", since dense vectors cost the cube of their number.
_INDICATOR_LENGTH = 0.5  # beside other parts, so that what labels share is cheaper to learn than what one has alone
_OTHER_FIELDS = ""  # in a setting by field, the key for every field that it does not name

Part: TypeAlias = str | Mapping[str, ArrayLike]  # the name of a kind, or the caller's vector for each label
Kind: TypeAlias = Part | Sequence[Part]


def parse_kinds(
    setting: Kind | Mapping[str, Kind] | None, fields: Sequence[str], have_word_vectors: bool
) -> dict[str, list[Part]]:
    """Each field's parts. A field that the setting leaves out has none, until `LabelVectors.check` gives it some."""
    kinds: dict[str, list[Part]] = {name: [] for name in fields}
    for name, kind in _by_field(setting, fields).items():
        parts = _parts(kind)
        if WORD_VECTORS in parts and not have_word_vectors:
            raise InputError(
                f"The label vectors {WORD_VECTORS} come from a word2vec file. Name it with --word-vectors FILE."
            )
        kinds[check_field(name, fields)] = parts
    return kinds


def _by_field(setting: Kind | Mapping[str, Kind] | None, fields: Sequence[str]) -> Mapping[str, object]:
    if setting is None:
        return {}
    if not isinstance(setting, Mapping):
        return dict.fromkeys(fields, setting)
    by_field: dict[str, object] = dict(setting)
    if _OTHER_FIELDS not in by_field:
        return by_field
    default = by_field.pop(_OTHER_FIELDS)
    return dict.fromkeys(fields, default) | by_field


def _parts(kind: object) -> list[Part]:
    """One field's setting as a list of parts, each of which exists."""
    parts: list[object]
    if isinstance(kind, str):
        parts = list(kind.lower().split("+"))
    elif isinstance(kind, Sequence) and kind:
        parts = list(kind)
    else:
        parts = [kind]
    names = [*kind_names(), COMBO] if len(parts) == 1 else kind_names()
    checked: list[Part] = []
    for part in parts:
        if isinstance(part, Mapping) or (isinstance(part, str) and part in names):
            checked.append(part)
        else:
            raise InputError(f"There are no label vectors called {part!r}. Choose from {kind_choices()}.")
    return checked


def describe(parts: Sequence[Part]) -> str:
    """The parts as a model's record names them, as in "ind+own"."""
    return "+".join(part if isinstance(part, str) else "own" for part in parts)


def semantic_equivalence(examples: Sequence[Example], place: int, classes: Sequence[str]) -> Floats:
    """The paper's SER: row i is how often each other label replaced i in an otherwise equal tuple of a photo."""
    numbers = {label: number for number, label in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes)))
    for example in examples:
        by_context = defaultdict(list)
        for labels in example:
            label = labels[place]
            if label and None not in labels:
                context = labels[:place] + labels[place + 1 :]
                by_context[context].append(numbers[label])
        for substitutes in by_context.values():
            counts[np.ix_(substitutes, substitutes)] += 1
    np.fill_diagonal(counts, 0)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


@dataclass
class LabelVectors:
    """What the kinds draw on, and the matrices that they give."""

    vocabulary: Vocabulary
    encoder: PhotoEncoder
    word_vectors: str | os.PathLike[str] | None
    examples: Sequence[Example] = ()  # those that a kind may learn from: none during `check`, and never held-out ones

    def matrix(self, name: str, parts: Sequence[Part]) -> Matrix:
        """The parts side by side, each scaled to length 1. A label that no part covers gets an indicator."""
        size = len(self.vocabulary.classes(name))
        blocks = [_unit_scale(self._block(name, part)) for part in parts if part != INDICATORS]
        if not blocks:
            return sparse.eye_array(size, format="csr")
        if INDICATORS in parts:
            indicators = _INDICATOR_LENGTH * np.eye(size)
        else:
            is_uncovered = ~np.hstack(blocks).any(axis=1)
            indicators = np.eye(size)[:, is_uncovered]
        return _unit_scale(np.hstack([*blocks, indicators]))

    def check(self, kinds: dict[str, list[Part]]) -> None:
        """Fill in each field's default, in place, and refuse now what would fail after the photos are encoded."""
        for name in kinds:
            if not kinds[name]:
                kinds[name] = self._default_parts(name)
            parts = [part for part in kinds[name] if part != COMBO]
            if self.words:
                parts.append(WORD_VECTORS)
            self.matrix(name, parts)

    def combo_candidates(self) -> list[list[Part]]:
        """What "combo" tries: the default, and then each kind alone."""
        names = [name for name in kind_names() if name != WORD_VECTORS]
        if self.words:
            names.append(WORD_VECTORS)
        return [_parts(kind) for kind in (DEFAULT_KIND, *names)]

    def substitutions(self, name: str) -> Floats:
        """A field's `semantic_equivalence`."""
        place = list(self.vocabulary.labels).index(name)
        return semantic_equivalence(self.examples, place, self.vocabulary.classes(name))

    def centred_text(self, name: str) -> Floats:
        """A field's text vectors, less their mean."""
        return centred(self.text[name])

    def looked_up(self, name: str, vectors: Mapping[str, ArrayLike]) -> Floats:
        """The vector of each of a field's classes, or zeros where `vectors` has none."""
        shapes = list({np.shape(vector) for vector in vectors.values()})
        if len(shapes) != 1 or len(shapes[0]) != 1:
            raise InputError(f"The {name} label vectors must map labels to vectors of one length.")
        zeros = np.zeros(shapes[0])
        return np.array([vectors.get(label, zeros) for label in self.vocabulary.classes(name)], dtype=float)

    @cached_property
    def text(self) -> dict[str, Floats]:
        """For each field, its labels' text vectors, rounded as a model file keeps them. The empty label has zeros."""
        vectors, missing = {}, {}
        for name, labels in self.vocabulary.labels.items():
            vectors[name] = self._built_in_text(name)
            missing[name] = [label for label in labels if label not in vectors[name]]
        if any(missing.values()):
            for name, rows in text_vectors(self.encoder, missing).items():
                vectors[name].update(zip(missing[name], rows.astype(np.float16), strict=True))

        any_vector = next(vector for by_label in vectors.values() for vector in by_label.values())
        matrices = {}
        for name, labels in self.vocabulary.labels.items():
            label_rows = [vectors[name][label] for label in labels]
            matrices[name] = np.array([np.zeros_like(any_vector), *label_rows], np.float32)
        return matrices

    @cached_property
    def words(self) -> dict[str, Floats]:
        """The word2vec file's vectors for the labels, at length 1. It is empty if there is no file."""
        if self.word_vectors is None:
            return {}
        labels = set().union(*self.vocabulary.labels.values())
        vectors = read_word_vectors(self.word_vectors, labels)
        if not vectors:
            raise InputError(f"{self.word_vectors} has none of the labels. Is it a word2vec file of English words?")
        return {word: vector / (np.linalg.norm(vector) or 1) for word, vector in vectors.items()}

    def _default_parts(self, name: str) -> list[Part]:
        if len(self.vocabulary.labels[name]) > _MOST_SHARING:
            return [INDICATORS]
        return _parts(DEFAULT_KIND)

    def _built_in_text(self, name: str) -> dict[str, Floats]:
        """The built-in model's text vectors, if the encoder would give the same. Each spares it two prompts."""
        model = built_in_model()
        if model.encoder != self.encoder.model or model.training["prompts"].get(name) != prompts(name):
            return {}
        return dict(zip(model.fields[name].classes, model.fields[name].text, strict=True))

    def _block(self, name: str, part: Part) -> Floats:
        if isinstance(part, str):
            return np.asarray(KINDS[part](self, name))
        return self.looked_up(name, part)


def _unit_scale(vectors: Floats) -> Floats:
    """The vectors, scaled so that the rows that are not zero have a mean squared length of 1."""
    squares = np.square(vectors).sum(axis=1)
    if not squares.any():
        return vectors
    return vectors / np.sqrt(squares.sum() / np.count_nonzero(squares))
