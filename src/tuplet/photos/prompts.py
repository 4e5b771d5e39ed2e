"""What the encoder's text tower makes of labels, of photos, and of other pictures."""

from collections.abc import Mapping, Sequence

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.photos.encoder import PhotoEncoder

# A predicate goes in as its -ing form. Two prompts gain nearly all that seven do.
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
    """With {} for the label."""
    title = "".join(char if char.isalnum() else " " for char in name)
    return _PROMPTS.get(name, ["a photo of a {}.", f"a photo where the {title} is {{}}."])


def text_vectors(encoder: PhotoEncoder, labels: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
    """By field, a unit vector for each label: the mean of its prompts'."""
    texts = [
        prompt.format(_in_prompt(name, label)) for name in labels for label in labels[name] for prompt in prompts(name)
    ]
    encoded = encoder.encode_text(texts)
    sums = encoded.reshape(-1, 2, encoded.shape[1]).sum(axis=1)
    units = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return dict(zip(labels, np.split(units, np.cumsum([len(found) for found in labels.values()])), strict=False))


def centred(text: Floats, among: Floats | None = None) -> Floats:
    """A field's text vectors less their mean, or that of `among`. The empty label keeps its zeros."""
    among = text if among is None else among
    return (text - among.sum(axis=0) / max(len(among) - 1, 1)) * text.any(axis=1, keepdims=True)


def _in_prompt(name: str, label: str) -> str:
    from lemminflect import getInflection

    verb, *rest = label.split() or [""]
    return " ".join([next(iter(getInflection(verb, "VBG")), verb), *rest]) if name == "predicate" else label
