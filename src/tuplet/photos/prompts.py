"""The prompts that stand for labels, for photos and for other pictures, and their vectors from the text tower."""

from collections.abc import Mapping, Sequence

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.photos.encoder import PhotoEncoder

# A predicate goes in as its -ing form. Two prompts gain nearly all that seven do.
_PROMPTS_PER_LABEL = 2
_PROMPTS = {
    "predicate": ["a photo of someone {}.", "{} something ."],
    "actor": ["a photo of a {}.", "a {} is seen in the picture ."],
    "locative": ["a photo taken at the {}.", "someone near a {} ."],
    "patient": ["a photo of someone with a {}.", "a {} is seen in the picture ."],
}

NON_PHOTOS = [
    *(f"a screenshot of {what}." for what in ("an app", "a web page", "text messages", "source code")),
    *(f"a {what}." for what in ("spreadsheet", "chart", "graph of data", "diagram")),
    *(f"a {what}." for what in ("scanned document", "page of text", "receipt")),
    *(f"a {what}." for what in ("blank image", "completely black image", "plain background", "smooth gradient")),
]
_SUBJECTS = """a person, people, a child, an animal, a bird, an insect, a fish, a plant, a flower, food, a drink,
    an object, a tool, a machine, a device, clothing, furniture, a toy, a vehicle, a building, a room, a street, a sign,
    a shop, a landscape, mountains, a forest, the sea, the sky, clouds, the night sky, snow, an artwork, a sport"""
PHOTOS = [f"a photo of {subject.strip()}." for subject in _SUBJECTS.split(",")]


def prompts(name: str) -> list[str]:
    """The prompts of the field `name`, with {} for the label."""
    if name in _PROMPTS:
        return _PROMPTS[name]
    title = "".join(char if char.isalnum() else " " for char in name)
    return ["a photo of a {}.", f"a photo where the {title} is {{}}."]


def text_vectors(encoder: PhotoEncoder, labels: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
    """By field, a unit vector for each label: the direction of the mean of its prompts' vectors."""
    texts = []
    for name, field_labels in labels.items():
        for label in field_labels:
            word = _ing_form(label) if name == "predicate" else label
            texts += [prompt.format(word) for prompt in prompts(name)]
    encoded = encoder.encode_text(texts)
    sums = encoded.reshape(-1, _PROMPTS_PER_LABEL, encoded.shape[1]).sum(axis=1)
    units = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    ends = np.cumsum([len(field_labels) for field_labels in labels.values()])
    return dict(zip(labels, np.split(units, ends[:-1]), strict=True))


def centred(text: Floats, among: Floats | None = None) -> Floats:
    """A field's text vectors less their mean, or less the mean of `among`.

    The empty class has a row of zeros, which stays so, and is left out of the mean.
    """
    if among is None:
        among = text
    mean = among.sum(axis=0) / max(len(among) - 1, 1)
    is_label = text.any(axis=1, keepdims=True)
    return (text - mean) * is_label


def _ing_form(predicate: str) -> str:
    """The predicate with its verb inflected, as in "jumping over"."""
    from lemminflect import getInflection

    verb, *rest = predicate.split() or [""]
    inflections = getInflection(verb, "VBG") or [verb]
    return " ".join([inflections[0], *rest])
