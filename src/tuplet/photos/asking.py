"""From the words of one call, such as `given` or a search's `text`, to the model's classes.

A word that the model lacks becomes a label for that call alone. So each function also returns the model to use.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.errors import InputError
from tuplet.photos import wording
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.fields import label_text
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import text_vectors
from tuplet.photos.search import Query, in_any_role, in_roles, is_tacit, labels_in
from tuplet.progress import Progress

Phrases: TypeAlias = str | Sequence[str] | None


def phrases(given: Phrases) -> list[str]:
    """One phrase, several or none as a list, tidied and with no repeats."""
    if isinstance(given, str):
        given = [given]
    tidied = [label_text(phrase) for phrase in given or ()]
    if not all(tidied):
        raise InputError("A text or a word to search by cannot be blank.")
    return list(dict.fromkeys(tidied))


def given_masks(
    model: PhotoModel, given: Mapping[str, Sequence[str]], encoder: PhotoEncoder, progress: Progress
) -> tuple[PhotoModel, dict[int, Mask]]:
    """The classes that each fixed field may take, by the field's place in the chain."""
    model = _knowing(model, given, encoder, progress)
    masks = {}
    for name, words in given.items():
        field = model.fields[name]
        allowed = np.zeros(len(field.classes), dtype=bool)
        for word in words:
            allowed[field.group(wording.known(field, word))] = True
        masks[model.place(name)] = allowed
    return model, masks


def build_query(
    model: PhotoModel,
    where: Mapping[str, Sequence[str]],
    texts: Sequence[str],
    likes: Sequence[Floats],
    without: Sequence[str],
    encoder: PhotoEncoder,
    progress: Progress,
) -> tuple[PhotoModel, Query]:
    """A search as `Scorer` takes it. A text that names a label is a word, and any other text is a sentence."""
    if not (where or texts or without or len(likes)):
        fields = ", ".join(model.fields)
        raise InputError(f"Ask by a text, by a photo that they are like, or by one field or more of {fields}.")
    model = _knowing(model, _labels_needed(model, where, without), encoder, progress)

    words = []
    sentences = []
    hints = []
    for text in texts:
        word = in_any_role(model, text)
        if word:
            words.append(word)
        else:
            sentences.append(text)
            hints += labels_in(model, text)
    query = Query(
        roles=in_roles(model, where),
        words=words,
        without=[in_any_role(model, word) for word in without],
        hints=hints,
        sentences=list(encoder.encode_text(sentences)),
        texts=sentences,
        likes=likes,
    )
    return model, query


def _labels_needed(
    model: PhotoModel, where: Mapping[str, Sequence[str]], without: Sequence[str]
) -> dict[str, list[str]]:
    """By field, the words of a search that must be labels. An unwanted word that no field knows is taken as a noun."""
    labels = {}
    for name, words in where.items():
        labels[name] = [word for word in words if not is_tacit(model, name, word)]
    noun_field = "actor" if "actor" in model.fields else next(iter(model.fields))
    unknown = [word for word in without if not in_any_role(model, word)]
    labels.setdefault(noun_field, []).extend(unknown)
    return labels


def _knowing(
    model: PhotoModel, words: Mapping[str, Sequence[str]], encoder: PhotoEncoder, progress: Progress
) -> PhotoModel:
    """The model with these labels. A new one may be a typing error, so the user is told of it."""
    extended = wording.adding(model, words, partial(text_vectors, encoder))
    for name, field in extended.fields.items():
        first_new = len(model.fields[name].classes)
        for label in field.classes[first_new:]:
            progress.note(f"The model never learnt the {name} {label!r}, so it goes by the word's meaning.")
    return extended
