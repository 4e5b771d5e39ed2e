"""Vectors for a field's labels: the papers' kinds, the encoder's own, and the caller's."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Matrix
from tuplet.errors import InputError
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.fields import check_field
from tuplet.photos.prompts import centred, prompts, text_vectors
from tuplet.photos.storage import built_in_model
from tuplet.photos.training.vocabulary import Example, Vocabulary
from tuplet.photos.training.word_vectors import read_word_vectors

KINDS = ("ind", "ser", "scwr", "text")
COMBO = "combo"
DEFAULT_KIND = "ind+text"
_MOST_SHARING = 1000  # labels. Past this the default is "ind", since dense vectors cost the cube of their number.
_INDICATOR_LENGTH = 0.5  # beside other parts, so that what labels share is cheaper to learn than what one has alone

Part: TypeAlias = str | Mapping[str, Any]  # one of KINDS, or the caller's vector for each label
Kind: TypeAlias = Part | Sequence[Part]


def parse_kinds(
    setting: Kind | Mapping[str, Kind] | None, fields: Sequence[str], have_word_vectors: bool
) -> dict[str, list[Part]]:
    """Each field's parts, or none for the default. "ind+text" is ["ind", "text"]."""
    given: Any = {} if setting is None else dict(setting) if isinstance(setting, Mapping) else {"": setting}
    found: dict[str, list[Part]] = {name: [] for name in fields}
    for name, kind in (dict.fromkeys(fields if "" in given else (), given.pop("", None)) | given).items():
        parts: list[Any] = (
            kind.lower().split("+") if isinstance(kind, str) else [kind] if isinstance(kind, Mapping) else list(kind)
        )
        for part in parts or [""]:
            if not (isinstance(part, Mapping) or (isinstance(part, str) and (part in KINDS or parts == [COMBO]))):
                raise InputError(
                    f"There are no label vectors called {part!r}. "
                    f"Choose from {', '.join(KINDS)}, several joined by +, or {COMBO}."
                )
            if part == "scwr" and not have_word_vectors:
                raise InputError("The label vectors scwr come from a word2vec file. Name it with --word-vectors FILE.")
        found[check_field(name, fields)] = parts
    return found


def describe(parts: Sequence[Part]) -> str:
    return "+".join(part if isinstance(part, str) else "own" for part in parts)


def semantic_equivalence(examples: Sequence[Example], place: int, classes: Sequence[str]) -> Floats:
    """The paper's SER: row i is how often each other label replaced i in an otherwise equal tuple of a photo."""
    numbers = {label: number for number, label in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes)))
    for example in examples:
        alike = defaultdict(list)
        for labels in example:
            if (label := labels[place]) and None not in labels:
                alike[labels[:place] + labels[place + 1 :]].append(numbers[label])
        for group in alike.values():
            counts[np.ix_(group, group)] += 1
    np.fill_diagonal(counts, 0)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


@dataclass
class LabelVectors:
    """Builds the matrices, with a row for each of a field's classes. SER is counted on `examples`."""

    vocabulary: Vocabulary
    encoder: PhotoEncoder
    word_vectors: str | os.PathLike[str] | None
    examples: Sequence[Example] = ()

    def matrix(self, name: str, parts: Sequence[Part]) -> Matrix:
        """The parts side by side, each scaled to length 1. A label that no part covers gets an indicator."""
        size = len(self.vocabulary.classes(name))
        blocks = [_unit_scale(self._part(name, part)) for part in parts if part != "ind"]
        if not blocks:
            return sparse.eye_array(size, format="csr")
        bare = ~np.hstack(blocks).any(axis=1)
        blocks.append(_INDICATOR_LENGTH * np.eye(size) if "ind" in parts else np.eye(size)[:, bare])
        return _unit_scale(np.hstack(blocks))

    def check(self, kinds: dict[str, list[Part]]) -> None:
        """Fill in each field's default, and refuse now what would fail later."""
        for name, parts in kinds.items():
            if not parts:
                parts += DEFAULT_KIND.split("+") if len(self.vocabulary.labels[name]) <= _MOST_SHARING else ["ind"]
            self.matrix(name, [part for part in parts if part != COMBO] + ["scwr"] * bool(self.words))

    @cached_property
    def text(self) -> dict[str, Floats]:
        """For each field, its labels' text vectors, rounded as a model file keeps them. The empty label has zeros."""
        known = {name: self._ready_made(name) for name in self.vocabulary.labels}
        new = {name: [w for w in labels if w not in known[name]] for name, labels in self.vocabulary.labels.items()}
        for name, rows in text_vectors(self.encoder, new).items() if any(new.values()) else ():
            known[name] |= zip(new[name], rows.astype(np.float16), strict=True)
        zeros = np.zeros_like(next(row for rows in known.values() for row in rows.values()))
        return {
            name: np.array([zeros, *map(known[name].get, labels)], np.float32)
            for name, labels in self.vocabulary.labels.items()
        }

    def _ready_made(self, name: str) -> dict[str, Floats]:
        """The built-in model's text vectors, if the encoder would give the same. Each spares it two prompts."""
        model = built_in_model()
        if model.encoder != self.encoder.model or model.training["prompts"].get(name) != prompts(name):
            return {}
        return dict(zip(model.fields[name].classes, model.fields[name].text, strict=True))

    @cached_property
    def words(self) -> dict[str, Any]:
        """The word2vec file's vectors for the labels, at length 1."""
        if self.word_vectors is None:
            return {}
        found = read_word_vectors(
            self.word_vectors, {label for labels in self.vocabulary.labels.values() for label in labels}
        )
        if not found:
            raise InputError(f"{self.word_vectors} has none of the labels. Is it a word2vec file of English words?")
        return {word: vector / (np.linalg.norm(vector) or 1) for word, vector in found.items()}

    def _part(self, name: str, part: Part) -> Floats:
        classes = self.vocabulary.classes(name)
        if part == "text":
            return centred(self.text[name])
        if part == "ser":
            return semantic_equivalence(self.examples, list(self.vocabulary.labels).index(name), classes)
        given = self.words if isinstance(part, str) else part
        if len(shapes := {np.shape(vector) for vector in given.values()}) != 1 or len(shape := shapes.pop()) != 1:
            raise InputError(f"The {name} label vectors must map labels to vectors of one length.")
        return np.array([given.get(label, np.zeros(shape)) for label in classes], dtype=float)


def _unit_scale(vectors: Floats) -> Floats:
    """Scaled so that the rows that are not zero have a mean squared length of 1."""
    squares = np.square(vectors).sum(axis=1)
    return vectors / np.sqrt(squares.sum() / np.count_nonzero(squares)) if squares.any() else vectors
