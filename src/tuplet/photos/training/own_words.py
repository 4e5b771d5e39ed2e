"""Give a starting model an archive's words, before it learns from the archive's photos."""

from collections import Counter

from tuplet.photos import wording
from tuplet.photos.fields import Field
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.vocabulary import Vocabulary
from tuplet.text import lexicon

_UNASKED = -1.5  # the bias of a new word that only captions have, beside one like it
_OWN_WORD = 3  # photos, from which an archive's word replaces the synonyms that it never uses


def with_own_words(model: PhotoModel, vocabulary: Vocabulary, embed: wording.Embed) -> PhotoModel:
    """The model with all the archive's labels. Those take the place of synonyms that the archive does not use."""
    sizes = {name: len(field.classes) for name, field in model.fields.items()}
    labels = {name: list(some) for name, some in vocabulary.labels.items()}
    model = wording.with_labels(model, {name: vocabulary.answered(name) for name in labels}, embed)
    model = wording.adding(wording.with_labels(model, labels, embed, _UNASKED), labels, embed)
    for name, photos in vocabulary.labels.items():
        model = wording.showing(model, model.fields[name], _renamed(model.fields[name], photos, sizes[name]))
    return model


def _renamed(field: Field, photos: Counter[str], first_new: int) -> dict[int, str | None]:
    """The archive's label for each class that is new, that it calls by an alias, or that is an unused synonym."""
    used = {field.shown[wording.known(field, label)] for label in photos if label not in field.aliases}
    renamed: dict[int, str | None] = {}
    for label, count in reversed(photos.most_common()):
        own = wording.known(field, label)
        if field.name == "predicate" and own < first_new:
            continue  # a verb's other words are too loose to stand for it
        replaced = [own]
        if count >= _OWN_WORD and field.name != "predicate":
            replaced += filter(None, map(field.numbers.get, lexicon.SYNONYMS.get(label.lower(), ())))
        for number in replaced:
            if field.shown[number] not in {None, *used} or own == number >= first_new:
                renamed |= dict.fromkeys(field.group(number), label)
    return renamed
