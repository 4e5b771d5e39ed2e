"""From the network's probabilities to a caption's tuples, with pronouns and places carried along."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TypedDict

import numpy as np

from tuplet.captions.pieces import NO_ANCHOR, ROLES, TACIT, VERB, Tags
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, verb_lemma

_ANCHOR = 0.5
# An argument is worth giving below even odds, since leaving it out is a guess too.
_ARGUMENT = 0.4
_PLACE_PREPOSITIONS = frozenset("in at on near outside inside across along beside by of".split())
_PREPOSITIONS = _PLACE_PREPOSITIONS | {"with", "to", "from", "behind", "through", "over", "under", "among"}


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
                written["locative"] = _named_site(words, anchor)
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
    places[0] = _subjects(words, places[0])
    places[2] = [place for place in places[2] if not _is_company(words, place)]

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


def _subjects(words: Sequence[str], actors: list[int]) -> list[int]:
    """The actors, less words for the picture. In "Family portrait" and "Street view", the word before is the actor."""
    subjects = [place for place in actors if noun_label(words[place]) not in lexicon.PICTURES]
    if subjects:
        return subjects
    return [place - 1 for place in actors if place and noun_label(words[place - 1]) in lexicon.PEOPLE | lexicon.SITES]


def _is_company(words: Sequence[str], place: int) -> bool:
    """Whether the word is someone whom the actor is with, which is no place."""
    if noun_label(words[place]) not in lexicon.PEOPLE:
        return False
    before = (word.lower() for word in reversed(words[:place]))
    return next((word for word in before if word in _PREPOSITIONS), None) == "with"


def _named_site(words: Sequence[str], anchor: int) -> list[str]:
    """The kind of the first named place after the anchor: "in St. Luke's Church" is in a church."""
    for start in range(anchor + 1, len(words)):
        if words[start].lower() not in _PLACE_PREPOSITIONS:
            continue
        name = list(takewhile(_is_in_name, words[start + 1 :]))
        name = [word for word in name if word.lower() != "the"]
        if len(name) > 1:
            for word in (name[-1], name[0]):
                if noun_label(word) in lexicon.SITES:
                    return [noun_label(word)]
    return []


def _is_in_name(word: str) -> bool:
    return word.lower() not in _PREPOSITIONS and (word[0].isupper() or word in ("the", "'s", "'S"))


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
