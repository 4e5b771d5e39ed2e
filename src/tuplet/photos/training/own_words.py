"""Give a starting model an archive's words, before it learns from the archive's photos."""

from collections import Counter

from tuplet.photos import wording
from tuplet.photos.fields import Field
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.vocabulary import Vocabulary
from tuplet.text import lexicon

_CAPTION_WORD_BIAS = -1.5  # of a new word that only captions have, beside a label that is like it
_PHOTOS_TO_REPLACE = 3  # with this many, an archive's word replaces the synonyms that the archive never uses


def with_own_words(model: PhotoModel, vocabulary: Vocabulary, embed: wording.Embed) -> PhotoModel:
    """The model with all the archive's labels. Those take the place of synonyms that the archive does not use."""
    n_classes_before = {name: len(field.classes) for name, field in model.fields.items()}
    answered = {name: vocabulary.answered(name) for name in vocabulary.labels}
    labels = {name: list(photos) for name, photos in vocabulary.labels.items()}

    model = wording.with_labels(model, answered, embed)
    model = wording.with_labels(model, labels, embed, _CAPTION_WORD_BIAS)
    model = wording.adding(model, labels, embed)  # brings back any that had been dropped
    for name, photos in vocabulary.labels.items():
        field = model.fields[name]
        model = wording.showing(model, field, _renamed(field, photos, n_classes_before[name]))
    return model


def _renamed(field: Field, photos: Counter[str], first_new: int) -> dict[int, str | None]:
    """The archive's label for each class that is new, that it calls by an alias, or that is an unused synonym.

    `photos` counts the archive's labels, and the classes from `first_new` on were added for them.
    """
    in_use = {field.shown[wording.known(field, label)] for label in photos if label not in field.aliases}
    renamed: dict[int, str | None] = {}
    for label, count in reversed(photos.most_common()):  # the commonest comes last, and so wins
        own_class = wording.known(field, label)
        is_new = own_class >= first_new
        if field.name == "predicate" and not is_new:
            continue  # a verb's other words are too loose to stand for it
        classes = [own_class]
        if count >= _PHOTOS_TO_REPLACE and field.name != "predicate":
            classes += _synonyms(field, label)
        for number in classes:
            is_unused = field.shown[number] is not None and field.shown[number] not in in_use
            if is_unused or (is_new and number == own_class):
                renamed |= dict.fromkeys(field.group(number), label)
    return renamed


def _synonyms(field: Field, label: str) -> list[int]:
    """The classes of the label's synonyms."""
    return [field.numbers[word] for word in lexicon.SYNONYMS.get(label.lower(), ()) if field.numbers.get(word)]
