"""A caption's tuples as the built-in model learns them: whatever a caption names may be what the photo is of."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import CaptionTuple
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, verb_lemma

# Beside a tuple that the caption states. They are low enough that "A man throws a frisbee" is still of a man.
_PATIENT_WEIGHT, _MENTION_WEIGHT = 0.4, 0.2
_NO_SUBJECTS = lexicon.COLOURS | lexicon.BEARINGS | {"silver", "gold", "light"}  # "an orange cat" has no orange
_COMMON_WORD = re.compile(r"\b[a-z]+\b|^[A-Z][a-z]+\b")  # and so no name, as in "with Robin Hill"


def with_phrases(caption: str, tuples: Sequence[CaptionTuple], labels: Collection[str]) -> list[CaptionTuple]:
    """A noun becomes the two words that end in it, where those are among `labels`: the "dog" of "hot dog"."""
    pairs = [(first, noun_label(last)) for first, last in pairwise(_words(caption))]
    phrases = {noun: f"{first} {noun}" for first, noun in pairs if f"{first} {noun}" in labels}

    def whole(nouns: list[str]) -> list[str]:
        return [phrases.get(noun, noun) for noun in nouns]

    return [
        said | {"actor": whole(said["actor"]), "patient": whole(said["patient"]), "locative": whole(said["locative"])}
        for said in tuples
    ]


def with_mentions(caption: str, tuples: Sequence[CaptionTuple], actors: Collection[str]) -> list[CaptionTuple]:
    """The tuples, and a bare one of little weight for each of `actors` that is a patient, or in no tuple at all."""
    if not (actors and tuples):
        return list(tuples)
    stated = with_phrases(caption, tuples, actors)
    mentioned = [
        _bare(noun, _PATIENT_WEIGHT * said["probability"])
        for said in stated
        for noun in said["patient"]
        if noun in actors
    ]
    used = {*_NO_SUBJECTS, *(said["predicate"] for said in stated)}
    for said in stated:
        used.update(" ".join([*said["actor"], *said["patient"], *said["locative"]]).split())
    for word in dict.fromkeys(_words(caption)):
        if (noun := noun_label(word)) in actors and noun not in used and verb_lemma(word) not in used:
            mentioned.append(_bare(noun, _MENTION_WEIGHT))
    return stated + mentioned


def _words(caption: str) -> list[str]:
    return [word.lower() for word in _COMMON_WORD.findall(strip_boilerplate(caption))]


def _bare(actor: str, weight: float) -> CaptionTuple:
    return CaptionTuple(predicate=None, actor=[actor], patient=[], locative=[], probability=weight)
