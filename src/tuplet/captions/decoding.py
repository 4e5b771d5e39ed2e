"""From the network's probabilities to a caption's tuples, with pronouns and places carried along.

A tuple hangs on one *anchor* word: its verb, or its first actor when the predicate is tacit.
A *position* is a word's index in its sentence.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, TypedDict

import numpy as np

from tuplet.captions.pieces import ACTOR, LOCATIVE, NO_ANCHOR, PATIENT, TACIT, VERB, Tags
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, verb_lemma

# The probabilities above which a word is an anchor, a proper name, or an anchor's argument.
_ANCHOR = 0.5
_NAME = 0.5
_ARGUMENT = 0.4  # an argument is worth giving below even odds, since leaving it out is a guess too
_LAST_RESORT = 0.1  # nearly every sentence has an anchor and every tuple an actor, so the likeliest needs only this

_PLACE_PREPOSITIONS = frozenset("in at on near outside inside across along beside by of".split())
_PREPOSITIONS = _PLACE_PREPOSITIONS | {"with", "to", "from", "behind", "through", "over", "under", "among"}


class CaptionTuple(TypedDict):
    """One statement of a caption, in lemmas. The predicate is None when it is tacit, as in "A dog on the beach"."""

    predicate: str | None
    actor: list[str]
    patient: list[str]
    locative: list[str]
    probability: float  # that the caption states this predicate


class _Arguments(NamedTuple):
    """The positions of the words in each role of one anchor."""

    actor: list[int]
    patient: list[int]
    locative: list[int]


def words_in(extracted: CaptionTuple, field: str) -> list[str]:
    """A tuple's words in one of its four fields. The predicate comes as a list too, of one word or none."""
    value = extracted.get(field)
    if isinstance(value, list):
        return [word for word in value if word]
    return [str(value)] if value else []


def decode(sentences: Sequence[Sequence[str]], tags: Sequence[Tags]) -> list[CaptionTuple]:
    """The distinct tuples of one caption, given the words and the tags of each of its sentences."""
    tuples: list[CaptionTuple] = []
    for words, sentence_tags in zip(sentences, tags, strict=True):
        earlier = list(tuples)  # those of the sentences before this one
        for anchor in _anchors(sentence_tags):
            arguments = _arguments(words, sentence_tags, anchor)
            new = _tuple_at(words, sentence_tags, anchor, arguments)
            pronoun = _pronoun(words, arguments.actor)
            if pronoun and not new["actor"]:
                # In a caption's first sentence, a pronoun looks back within the sentence.
                new["actor"] = _antecedent(pronoun, earlier[::-1] or tuples)
            if not new["locative"]:
                new["locative"] = _named_site(words, anchor) or _carried_place(new["actor"], pronoun, earlier)
            labels = _labels(new)
            if any(labels) and labels not in map(_labels, tuples):
                tuples.append(new)
    return tuples


def _labels(extracted: CaptionTuple) -> tuple[object, ...]:
    return extracted["predicate"], extracted["actor"], extracted["patient"], extracted["locative"]


def _anchors(tags: Tags) -> list[int]:
    """The positions that are likely anchors, or else the likeliest one."""
    chances = 1 - tags.anchors[:, NO_ANCHOR]
    just_under_best = max(_LAST_RESORT, chances.max() - 1e-6)
    return np.flatnonzero(chances > min(_ANCHOR, just_under_best)).tolist()


def _arguments(words: Sequence[str], tags: Tags, anchor: int) -> _Arguments:
    roles = tags.roles[anchor]  # (words, 1 + roles), where role 0 is "none"
    best_roles = 1 + roles[:, 1:].argmax(axis=1)
    positions: dict[int, list[int]] = {ACTOR: [], PATIENT: [], LOCATIVE: []}
    for position in np.flatnonzero(roles[:, 1:].max(axis=1) > _ARGUMENT).tolist():
        positions[best_roles[position]].append(position)
    if not positions[ACTOR] and roles[:, ACTOR].max() > _LAST_RESORT:
        positions[ACTOR].append(int(roles[:, ACTOR].argmax()))
    return _Arguments(
        actor=_subjects(words, positions[ACTOR]),
        patient=positions[PATIENT],
        locative=[position for position in positions[LOCATIVE] if not _is_company(words, position)],
    )


def _tuple_at(words: Sequence[str], tags: Tags, anchor: int, arguments: _Arguments) -> CaptionTuple:
    """The tuple that hangs on `anchor`. Names and pronouns give no label."""
    is_verb = tags.anchors[anchor, VERB] > tags.anchors[anchor, TACIT]
    has_predicate = is_verb and _may_be_label(words, tags, anchor)
    return CaptionTuple(
        predicate=verb_lemma(words[anchor]) if has_predicate else None,
        actor=_noun_labels(words, tags, arguments.actor),
        patient=_noun_labels(words, tags, arguments.patient),
        locative=_noun_labels(words, tags, arguments.locative),
        probability=round(float(1 - tags.anchors[anchor, NO_ANCHOR]), 3),
    )


def _may_be_label(words: Sequence[str], tags: Tags, position: int) -> bool:
    word = words[position].lower()
    return tags.names[position] < _NAME and lexicon.is_word(word) and word not in lexicon.NEVER_LABELS


def _noun_labels(words: Sequence[str], tags: Tags, positions: Sequence[int]) -> list[str]:
    labels = []
    for position in positions:
        if _may_be_label(words, tags, position):
            word = words[position].lower()
            labels.append(noun_label(lexicon.STANDS_FOR.get(word, word)))
    return list(dict.fromkeys(labels))


def _subjects(words: Sequence[str], actors: list[int]) -> list[int]:
    """The actors, less words for the picture. In "Family portrait" and "Street view", the word before is the actor."""
    subjects = [position for position in actors if noun_label(words[position]) not in lexicon.PICTURES]
    if subjects:
        return subjects
    before = [position - 1 for position in actors if position > 0]
    return [position for position in before if noun_label(words[position]) in lexicon.PEOPLE | lexicon.SITES]


def _is_company(words: Sequence[str], position: int) -> bool:
    """Whether the word is someone whom the actor is with, which is no place."""
    if noun_label(words[position]) not in lexicon.PEOPLE:
        return False
    for word in reversed(words[:position]):
        if word.lower() in _PREPOSITIONS:
            return word.lower() == "with"
    return False


def _pronoun(words: Sequence[str], actors: Sequence[int]) -> str | None:
    """The first of the actors that refers back to someone."""
    for position in actors:
        if words[position].lower() in lexicon.REFERRING:
            return words[position].lower()
    return None


def _antecedent(pronoun: str, tuples: Sequence[CaptionTuple]) -> list[str]:
    """Whom a pronoun means: the first of the tuples' actors that it can stand for, or else a patient that fits."""
    actors = [actor for extracted in tuples for actor in extracted["actor"]]
    patients = [patient for extracted in tuples for patient in extracted["patient"]]
    if pronoun in ("he", "she"):
        same_sex, other_sex = (lexicon.MALE, lexicon.FEMALE) if pronoun == "he" else (lexicon.FEMALE, lexicon.MALE)
        certain = [noun for noun in actors + patients if noun in same_sex]
        possible = [noun for noun in actors if noun not in other_sex]
        return (certain or possible)[:1]
    if pronoun == "it":
        things = [noun for noun in actors + patients if noun not in lexicon.PEOPLE]
        return things[:1]
    if pronoun in ("they", "both"):
        return next((list(extracted["actor"]) for extracted in tuples if extracted["actor"]), [])
    return actors[:1]


def _named_site(words: Sequence[str], anchor: int) -> list[str]:
    """The kind of the first named place after the anchor: "in St. Luke's Church" is in a church."""
    for start in range(anchor + 1, len(words)):
        if words[start].lower() not in _PLACE_PREPOSITIONS:
            continue
        name = [word for word in takewhile(_is_in_name, words[start + 1 :]) if word.lower() != "the"]
        if len(name) < 2:
            continue
        for word in (name[-1], name[0]):  # as in "Hyde Park", and in "Lake Como"
            if noun_label(word) in lexicon.SITES:
                return [noun_label(word)]
    return []


def _is_in_name(word: str) -> bool:
    return word.lower() not in _PREPOSITIONS and (word[0].isupper() or word in ("the", "'s", "'S"))


def _carried_place(actors: list[str], pronoun: str | None, earlier: Sequence[CaptionTuple]) -> list[str]:
    """Where an earlier sentence last put these actors."""
    for extracted in reversed(earlier):
        shares_an_actor = not set(actors).isdisjoint(extracted["actor"])
        refers_to_a_name = pronoun and not actors and not extracted["actor"]  # a name leaves no actor
        if (shares_an_actor or refers_to_a_name) and extracted["locative"]:
            return list(extracted["locative"])
    return []
