"""From the network's probabilities to a caption's tuples, with pronouns and places carried along."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from tuplet.captions.pieces import NO_ANCHOR, ROLES, TACIT, VERB, Tags
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, verb_lemma

_ANCHOR = 0.5
# An argument is worth giving below even odds, since leaving it out is a guess too.
_ARGUMENT = 0.4


class CaptionTuple(TypedDict):
    """Lemmas. The predicate is None when it is tacit, as in "A dog on the beach"."""

    predicate: str | None
    actor: list[str]
    patient: list[str]
    locative: list[str]
    probability: float  # that the caption states this predicate


def decode(sentences: Sequence[Sequence[str]], tags: Sequence[Tags]) -> list[CaptionTuple]:
    """The tuples of one caption."""
    found: list[CaptionTuple] = []
    for words, tagged in zip(sentences, tags, strict=True):
        earlier = list(found)
        chances = 1 - tagged.anchors[:, NO_ANCHOR]
        for anchor in np.flatnonzero(chances > min(_ANCHOR, max(0.1, chances.max() - 1e-6))).tolist():
            written, actors = _read(words, tagged, anchor)
            written["probability"] = round(float(chances[anchor]), 3)
            pronoun = next((word for word in actors if word in lexicon.REFERRING), None)
            if pronoun and not written["actor"]:
                written["actor"] = _antecedent(pronoun, earlier[::-1] or found)
            if not written["locative"]:
                written["locative"] = _carried_place(written["actor"], pronoun is not None, earlier)
            if any(content := _content(written)) and content not in map(_content, found):
                found.append(written)
    return found


def _content(written: CaptionTuple) -> tuple[object, ...]:
    return written["predicate"], written["actor"], written["patient"], written["locative"]


def _read(words: Sequence[str], tags: Tags, anchor: int) -> tuple[CaptionTuple, list[str]]:
    """The tuple that hangs on `anchor`, and its actors as written, pronouns and names included."""
    roles = tags.roles[anchor]
    best = roles[:, 1:].argmax(axis=1)
    places: list[list[int]] = [[] for _ in ROLES]
    for place in np.flatnonzero(roles[:, 1:].max(axis=1) > _ARGUMENT):
        places[best[place]].append(place)
    if not places[0] and roles[:, 1].max() > 0.1:  # nearly every tuple has an actor
        places[0].append(int(roles[:, 1].argmax()))

    def usable(place: int) -> bool:
        word = words[place].lower()
        return tags.names[place] < 0.5 and lexicon.is_word(word) and word not in lexicon.NEVER_LABELS

    def labels(places: list[int]) -> list[str]:
        nouns = (lexicon.STANDS_FOR.get(word := words[place].lower(), word) for place in places if usable(place))
        return list(dict.fromkeys(map(noun_label, nouns)))

    stated = tags.anchors[anchor, VERB] > tags.anchors[anchor, TACIT] and usable(anchor)
    actor, patient, locative = map(labels, places)
    predicate = verb_lemma(words[anchor]) if stated else None
    written = CaptionTuple(predicate=predicate, actor=actor, patient=patient, locative=locative, probability=0.0)
    return written, [words[place].lower() for place in places[0]]


def _antecedent(pronoun: str, before: list[CaptionTuple]) -> list[str]:
    """Whom a pronoun means: the first of `before`'s actors that it can stand for, else a patient that fits."""
    actors = [actor for written in before for actor in written["actor"]]
    mentioned = actors + [patient for written in before for patient in written["patient"]]
    if pronoun in ("he", "she"):
        same, other = (lexicon.MALE, lexicon.FEMALE) if pronoun == "he" else (lexicon.FEMALE, lexicon.MALE)
        return ([noun for noun in mentioned if noun in same] or [noun for noun in actors if noun not in other])[:1]
    if pronoun == "it":
        return [noun for noun in mentioned if noun not in lexicon.PEOPLE][:1]
    nearest = next((written["actor"] for written in before if written["actor"]), [])
    return list(nearest if pronoun in ("they", "both") else nearest[:1])


def _carried_place(actors: list[str], pronoun: bool, earlier: list[CaptionTuple]) -> list[str]:
    """Where an earlier sentence last put these actors. A pronoun may stand for a name, which left no actor."""
    for written in reversed(earlier):
        same = set(actors) & set(written["actor"]) or (pronoun and not actors and not written["actor"])
        if same and written["locative"]:
            return list(written["locative"])
    return []
