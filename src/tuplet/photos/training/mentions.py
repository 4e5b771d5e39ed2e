"""Add to a caption's tuples the other things that it names, since any of them may be what the photo is of.

The built-in model learnt its captions in this way, so a correction to it does too.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import CaptionTuple
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, verb_lemma

# Weights beside a tuple that the caption states. They are low enough that "A man throws a frisbee" is still of a man.
_PATIENT_WEIGHT, _MENTION_WEIGHT = 0.4, 0.2
_NEVER_SUBJECTS = lexicon.COLOURS | lexicon.BEARINGS | {"silver", "gold", "light"}  # "an orange cat" has no orange
_COMMON_WORD = re.compile(r"\b[a-z]+\b|^[A-Z][a-z]+\b")  # and so no name, as in "with Robin Hill"


def with_phrases(caption: str, tuples: Sequence[CaptionTuple], labels: Collection[str]) -> list[CaptionTuple]:
    """The tuples, with a noun replaced by the two words that end in it where those are a label: "dog" by "hot dog"."""
    phrases = {}
    for first, second in pairwise(_common_words(caption)):
        noun = noun_label(second)
        if f"{first} {noun}" in labels:
            phrases[noun] = f"{first} {noun}"

    def as_phrases(nouns: list[str]) -> list[str]:
        return [phrases.get(noun, noun) for noun in nouns]

    return [
        CaptionTuple(
            predicate=extracted["predicate"],
            actor=as_phrases(extracted["actor"]),
            patient=as_phrases(extracted["patient"]),
            locative=as_phrases(extracted["locative"]),
            probability=extracted["probability"],
        )
        for extracted in tuples
    ]


def with_mentions(caption: str, tuples: Sequence[CaptionTuple], actors: Collection[str]) -> list[CaptionTuple]:
    """The tuples, and one of little weight for each of `actors` that is a patient, or is named but in no tuple."""
    if not (actors and tuples):
        return list(tuples)
    stated = with_phrases(caption, tuples, actors)
    mentions = []
    for extracted in stated:
        for noun in extracted["patient"]:
            if noun in actors:
                mentions.append(_actor_alone(noun, _PATIENT_WEIGHT * extracted["probability"]))

    passed_over = _words_used(stated) | _NEVER_SUBJECTS
    for word in dict.fromkeys(_common_words(caption)):
        noun = noun_label(word)
        if noun in actors and noun not in passed_over and verb_lemma(word) not in passed_over:
            mentions.append(_actor_alone(noun, _MENTION_WEIGHT))
    return stated + mentions


def _words_used(tuples: Sequence[CaptionTuple]) -> set[str]:
    """The tuples' predicates, and each word of their other labels."""
    words = set()
    for extracted in tuples:
        if extracted["predicate"]:
            words.add(extracted["predicate"])
        for label in (*extracted["actor"], *extracted["patient"], *extracted["locative"]):
            words.update(label.split())
    return words


def _common_words(caption: str) -> list[str]:
    return [word.lower() for word in _COMMON_WORD.findall(strip_boilerplate(caption))]


def _actor_alone(actor: str, weight: float) -> CaptionTuple:
    return CaptionTuple(predicate=None, actor=[actor], patient=[], locative=[], probability=weight)
