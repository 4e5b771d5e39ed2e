"""The user's own words: labels to add, drop, allow and merge, with no retraining."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.potentials import Potentials
from tuplet.errors import InputError
from tuplet.io.tables import read_table
from tuplet.photos.fields import Field, check_field, label_text, spellings
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import centred

_RIDGE = 0.3  # of the regression on text vectors, against their mean squared length
# Whoever names a label has photos of it. Withheld labels, added back without this, got a third of their share.
_WANTED = math.log(3)
_FAVOUR, _SELDOM_SEEN = 3.0, 10  # the same for a label that is there, but that fewer photos have taught
_NEIGHBOURS = 1000  # the commonest labels, which that regression rests on

Embed = Callable[[Mapping[str, Sequence[str]]], Mapping[str, Floats]]  # labels to text vectors, by field
Words = Mapping[str, str | Collection[str]]  # by field


class Wording(NamedTuple):
    """What a vocabulary file says of one field."""

    labels: dict[str, str]  # the label that each word counts as
    closed: bool  # whether all other words are left out


def by_field(words: Words | None, fields: Collection[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for name, some in (words or {}).items():
        found[check_field(name, fields)] += [label_text(word) for word in ([some] if isinstance(some, str) else some)]
    if not all(word for some in found.values() for word in some):
        raise InputError("A label cannot be blank.")
    return {name: some for name, some in found.items() if some}


def read_vocabulary(
    path: str | os.PathLike[str], fields: Collection[str], encoding: str = "utf-8-sig"
) -> dict[str, Wording]:
    """A row with a `label` merges its `word` into that. A row with none allows the word, and closes its field."""
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    closed = set()
    for line, cells, _ in read_table(Path(path), lambda keys: "word" in keys, encoding):
        name, word, label = (label_text(cells.get(key)) for key in ("field", "word", "label"))
        try:
            if not (name and word):
                raise InputError("A row needs a field and a word, and may have the label that the word counts as.")
            name = check_field(name, fields)
            if not label:
                closed.add(name)
            if labels[name].setdefault(word.lower(), label or word) != (label or word):
                raise InputError(f"{word!r} already counts as another label.")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not labels:
        raise InputError(f"{path} has no rows under a header of field, word and label.")
    for found in labels.values():
        for word, label in list(found.items()):
            if (onward := found.setdefault(label.lower(), label)) != label:
                raise InputError(f"{path} counts {word!r} as {label!r}, and that as {onward!r}. Give both one label.")
    return {name: Wording(found, name in closed) for name, found in labels.items()}


def with_labels(
    model: PhotoModel, words: Mapping[str, Sequence[str]], embed: Embed, bonus: float = _WANTED
) -> PhotoModel:
    """The model with a class for each of `words` that has none. `bonus` is added to their biases."""
    new = {}
    for name, some in words.items():
        labels = [_label(name, word) for word in some if model.fields[name].find(word) is None]
        new[name] = list({label.lower(): label for label in labels}.values())
    for name, text in embed(new).items() if any(new.values()) else ():
        if new[name]:
            model = _extended(model, model.fields[name], new[name], text, bonus)
    return model


def adding(model: PhotoModel, words: Mapping[str, Sequence[str]], embed: Embed) -> PhotoModel:
    """With these labels, also where they had been dropped."""
    model = with_labels(model, words, embed)
    for name, some in words.items():
        field = model.fields[name]
        numbers = [number for number in map(field.find, some) if number and not field.shown[number]]
        model = showing(model, field, {number: field.classes[number] for number in numbers})
    return model


def favouring(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> PhotoModel:
    """With more weight, once, for those of these labels that the model has but has hardly seen."""
    if "label_captions" not in model.training:  # only the built-in model holds down words that it has no photo of
        return model
    biases, favoured = [bias.copy() for bias in model.potentials.biases], dict(model.training.get("favoured", {}))
    for name, some in words.items():
        field, photos = model.fields[name], model.training["label_photos"][name]
        numbers = {number for number in map(field.find, some) if number}
        unseen = {number for number in numbers if sum(photos[number - 1 : number]) < _SELDOM_SEEN}
        new = sorted(unseen.difference(favoured.get(name, ())))
        biases[model.place(name)][new] += _FAVOUR
        favoured[name] = [*favoured.get(name, ()), *new]
    potentials = replace(model.potentials, biases=biases)
    return replace(model, potentials=potentials, training=model.training | {"favoured": favoured})


def dropping(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> PhotoModel:
    for name, some in words.items():
        field = model.fields[name]
        model = showing(model, field, {number: None for word in some for number in field.group(known(field, word))})
    return model


def reworded(model: PhotoModel, vocabulary: Mapping[str, Wording], embed: Embed) -> PhotoModel:
    """A label that no word of the model counts as is added, under the user's spelling."""
    for name, (labels, closed) in vocabulary.items():
        reached = {label for word, label in labels.items() if model.fields[name].find(word) is not None}
        model = with_labels(model, {name: [label for label in labels.values() if label not in reached]}, embed)
        field = model.fields[name]
        changes: dict[int, str | None] = dict.fromkeys(range(1, len(field.classes)) if closed else ())
        changes |= {
            n: label for word, label in labels.items() if (first := field.find(word)) for n in field.group(first)
        }
        model = showing(model, field, changes)
    return model


def trained_with(model: PhotoModel, vocabulary: Mapping[str, Wording], embed: Embed) -> PhotoModel:
    """After a fit that merged words itself: remember those, and add the labels that no photo had."""
    model = with_labels(model, {name: list(labels.values()) for name, (labels, _) in vocabulary.items()}, embed)
    for name, (labels, _) in vocabulary.items():
        field = model.fields[name]
        aliases = {word: field.classes[known(field, label)] for word, label in labels.items()}
        model = _with_field(model, field, aliases=aliases)
    return model


def known(field: Field, word: str) -> int:
    """The class of `word`, or an error that lists the nearest."""
    if (number := field.find(word)) is None:
        near = get_close_matches(word, field.members) or list(field.members)[:5]
        raise InputError(f"This model has no {field.name} {word!r}. Its labels include: {', '.join(near)}.")
    return number


def _label(name: str, word: str) -> str:
    """A predicate is a lemma, since its prompts inflect it. Any other label stays as it was typed."""
    return list(spellings(name, word))[-1] if name == "predicate" else word


def _with_field(model: PhotoModel, field: Field, **changes: Any) -> PhotoModel:
    return replace(model, fields=model.fields | {field.name: replace(field, **changes)})


def showing(model: PhotoModel, field: Field, changes: Mapping[int, str | None]) -> PhotoModel:
    shown = [changes.get(number, label) for number, label in enumerate(field.shown)]
    return _with_field(model, field, shown=shown)


def _extended(model: PhotoModel, field: Field, labels: list[str], text: Floats, bonus: float) -> PhotoModel:
    """A new label is the blend of old ones whose text vector is nearest its own, plus the prior on what is left."""
    t, potentials = model.place(field.name), model.potentials
    weights, biases, pairwise = list(potentials.weights), list(potentials.biases), list(potentials.pairwise)
    old, new = centred(field.text)[: _NEIGHBOURS + 1], centred(text, among=field.text)
    kernel = old @ old.T
    blend = np.linalg.solve(kernel + (_RIDGE * np.trace(kernel) / len(old) + 1e-6) * np.eye(len(old)), old @ new.T)
    real = slice(1 if len(old) > 1 else 0, None)
    blend[real] += (1 - blend.sum(axis=0)) / len(blend[real])
    blend = blend.astype(np.float32)

    def blended(values: Floats) -> Floats:
        return values[..., : len(blend)] @ blend

    rest = field.strength * (new.T - old.T @ blend)
    weights[t] = np.hstack([weights[t], blended(weights[t]) + rest])
    biases[t] = np.append(biases[t], blended(biases[t]) - model.centre @ rest + bonus)
    if t > 0:
        pairwise[t - 1] = np.hstack([pairwise[t - 1], blended(pairwise[t - 1])])
    if t < len(pairwise):
        pairwise[t] = np.vstack([pairwise[t], blended(pairwise[t].T).T])
    model = replace(model, potentials=Potentials(weights, biases, pairwise))
    return _with_field(
        model, field, classes=field.classes + labels, shown=[*field.shown, *labels], text=np.vstack([field.text, text])
    )
