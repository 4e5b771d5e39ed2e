"""The user's own words: labels to add, drop, allow and merge, with no retraining.

A model is never changed. Each function that takes one returns a new one.
"""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tuplet.core.arrays import Floats
from tuplet.errors import InputError
from tuplet.io.table_files import read_table
from tuplet.photos.fields import Field, check_field, label_text, spellings
from tuplet.photos.model import PhotoModel
from tuplet.photos.new_classes import with_classes

# Whoever names a label has photos of it. Withheld labels, added back without this bonus, got a third of their share.
_NEW_LABEL_BONUS = math.log(3)
_RARE_LABEL_BONUS = 3.0  # the same, for a label that the model has but has hardly seen
_RARE_BELOW = 10  # photos

Embed: TypeAlias = Callable[[Mapping[str, Sequence[str]]], Mapping[str, Floats]]  # labels to text vectors, by field
Words: TypeAlias = Mapping[str, str | Collection[str]]  # by field, one word or several


class Wording(NamedTuple):
    """What a vocabulary file says of one field."""

    labels: dict[str, str]  # the label that each word counts as
    closed: bool  # whether all other words are left out


def by_field(words: Words | None, fields: Collection[str]) -> dict[str, list[str]]:
    """The user's words, checked and tidied: a list for each of `fields` that has any."""
    lists: dict[str, list[str]] = defaultdict(list)
    for name, given in (words or {}).items():
        field_words = [given] if isinstance(given, str) else given
        lists[check_field(name, fields)].extend(map(label_text, field_words))
    if any("" in field_words for field_words in lists.values()):
        raise InputError("A label cannot be blank.")
    return {name: field_words for name, field_words in lists.items() if field_words}


def known(field: Field, word: str) -> int:
    """The class of `word`. If the field has none, the error lists the nearest labels."""
    number = field.find(word)
    if number is None:
        nearest = get_close_matches(word, field.labels) or field.labels[:5]
        raise InputError(f"This model has no {field.name} {word!r}. Its labels include: {', '.join(nearest)}.")
    return number


# Vocabulary files


def read_vocabulary(
    path: str | os.PathLike[str], fields: Collection[str], encoding: str = "utf-8-sig"
) -> dict[str, Wording]:
    """Read a table of field, word and label.

    A row with a label merges its word into that label. A row with none allows the word, and closes its field.
    """
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    closed = set()
    for line, cells, _ in read_table(Path(path), lambda keys: "word" in keys, encoding):
        try:
            name, word, label = _vocabulary_row(cells, fields)
            if not label:
                closed.add(name)
                label = word
            if labels[name].setdefault(word.lower(), label) != label:
                raise InputError(f"{word!r} already counts as another label.")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not labels:
        raise InputError(f"{path} has no rows under a header of field, word and label.")
    return {name: Wording(_with_labels_as_words(words, path), name in closed) for name, words in labels.items()}


def _vocabulary_row(cells: Mapping[str, object], fields: Collection[str]) -> tuple[str, str, str]:
    """A row's field, word and label. Only the label may be blank."""
    name, word, label = (label_text(cells.get(key)) for key in ("field", "word", "label"))
    if not (name and word):
        raise InputError("A row needs a field and a word, and may have the label that the word counts as.")
    return check_field(name, fields), word, label


def _with_labels_as_words(labels: dict[str, str], path: str | os.PathLike[str]) -> dict[str, str]:
    """Each label also counts as itself, and so must not count as another."""
    completed = dict(labels)
    for word, label in labels.items():
        onward = completed.setdefault(label.lower(), label)
        if onward != label:
            raise InputError(f"{path} counts {word!r} as {label!r}, and that as {onward!r}. Give both one label.")
    return completed


def reworded(model: PhotoModel, vocabulary: Mapping[str, Wording], embed: Embed) -> PhotoModel:
    """The model with its classes shown as the vocabulary says. A label that none of them counts as is added."""
    for name, wording in vocabulary.items():
        field = model.fields[name]
        covered = {label for word, label in wording.labels.items() if field.find(word) is not None}
        missing = [label for label in wording.labels.values() if label not in covered]
        model = with_labels(model, {name: missing}, embed)
        model = showing(model, model.fields[name], _shown_by(wording, model.fields[name]))
    return model


def _shown_by(wording: Wording, field: Field) -> dict[int, str | None]:
    """The label of each class that the wording speaks of. A closed one drops all the others."""
    shown: dict[int, str | None] = {}
    if wording.closed:
        shown = dict.fromkeys(range(1, len(field.classes)))
    for word, label in wording.labels.items():
        number = field.find(word)
        if number is not None:
            shown |= dict.fromkeys(field.group(number), label)
    return shown


def trained_with(model: PhotoModel, vocabulary: Mapping[str, Wording], embed: Embed) -> PhotoModel:
    """Finish a model that was fitted to merged words: keep them as aliases, and add the labels that no photo had."""
    labels = {name: list(wording.labels.values()) for name, wording in vocabulary.items()}
    model = with_labels(model, labels, embed)
    for name, wording in vocabulary.items():
        field = model.fields[name]
        aliases = {word: field.classes[known(field, label)] for word, label in wording.labels.items()}
        model = model.with_field(replace(field, aliases=aliases))
    return model


# Adding and dropping labels


def with_labels(
    model: PhotoModel, words: Mapping[str, Sequence[str]], embed: Embed, bonus: float = _NEW_LABEL_BONUS
) -> PhotoModel:
    """The model with a class for each of `words` that has none. `bonus` is added to the new classes' biases."""
    new = {name: _new_labels(model.fields[name], field_words) for name, field_words in words.items()}
    if not any(new.values()):
        return model
    for name, text in embed(new).items():
        if new[name]:
            model = with_classes(model, name, new[name], text, bonus)
    return model


def _new_labels(field: Field, words: Sequence[str]) -> list[str]:
    """The words that the field lacks, each once. A predicate becomes its lemma, since its prompts inflect it."""
    labels = {}
    for word in words:
        if field.find(word) is not None:
            continue
        label = word
        if field.name == "predicate":
            *_, label = spellings(field.name, word)
        labels[label.lower()] = label
    return list(labels.values())


def adding(model: PhotoModel, words: Mapping[str, Sequence[str]], embed: Embed) -> PhotoModel:
    """The model with all these labels: those that it lacks are made, and those that were dropped come back."""
    model = with_labels(model, words, embed)
    for name, field_words in words.items():
        field = model.fields[name]
        dropped = [number for number in _classes_of(field, field_words) if not field.shown[number]]
        model = showing(model, field, {number: field.classes[number] for number in dropped})
    return model


def favouring(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> PhotoModel:
    """The model with more weight for those of these labels that it has hardly seen. A label gains it only once."""
    if "label_captions" not in model.training:  # only the built-in model holds down words that it has no photo of
        return model
    biases = [bias.copy() for bias in model.potentials.biases]
    favoured = dict(model.training.get("favoured", {}))
    for name, field_words in words.items():
        photo_counts = dict(enumerate(model.training["label_photos"][name], start=1))  # EMPTY has no count
        classes = _classes_of(model.fields[name], field_words)
        rare = {number for number in classes if photo_counts.get(number, 0) < _RARE_BELOW}
        earlier = favoured.get(name, [])
        new = sorted(rare.difference(earlier))
        biases[model.place(name)][new] += _RARE_LABEL_BONUS
        favoured[name] = [*earlier, *new]
    potentials = replace(model.potentials, biases=biases)
    return replace(model, potentials=potentials, training=model.training | {"favoured": favoured})


def dropping(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> PhotoModel:
    """The model that never shows these labels. Their classes stay, so no other label's probability changes."""
    for name, field_words in words.items():
        field = model.fields[name]
        dropped = []
        for word in field_words:
            dropped += field.group(known(field, word))
        model = showing(model, field, dict.fromkeys(dropped))
    return model


def showing(model: PhotoModel, field: Field, changes: Mapping[int, str | None]) -> PhotoModel:
    """The model with these classes of `field` shown as these labels. None drops a class."""
    shown = [changes.get(number, label) for number, label in enumerate(field.shown)]
    return model.with_field(replace(field, shown=shown))


def _classes_of(field: Field, words: Sequence[str]) -> list[int]:
    """The classes of those of the words that the field knows."""
    return [number for number in map(field.find, words) if number is not None]
