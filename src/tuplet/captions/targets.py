"""Turn the tuples that someone wrote for a caption into the network's targets."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tuplet.captions.pieces import ANCHORS, NO_ANCHOR, ROLES, TACIT, VERB, Tags
from tuplet.text.lemmas import noun_lemma, verb_lemma


def role_values(written: Mapping[str, Any], role: str) -> list[str]:
    """A role's words, whether given as a list, one word, or nothing."""
    value = written.get(role) or []
    return [value] if isinstance(value, str) else list(value)


def _find(nouns: list[str], value: str) -> list[int]:
    """Where `value` stands. Of a phrase that is no single word, its last word counts."""
    for word in (value, re.split(r"[-_\s]+", value)[-1]):
        if places := [place for place, noun in enumerate(nouns) if noun == noun_lemma(word)]:
            return places
    return []


def targets(sentences: Sequence[Sequence[str]], tuples: Sequence[Mapping[str, Any]]) -> list[Tags]:
    """Targets for each sentence of one caption. Words are matched by lemma; those not found are left out."""
    words = [word for sentence in sentences for word in sentence]
    nouns, verbs = [noun_lemma(word) for word in words], [verb_lemma(word) for word in words]
    anchors = np.full(len(words), NO_ANCHOR)
    roles = np.zeros((len(words), len(words)), dtype=int)
    for written in tuples:
        predicate, actors = written.get("predicate"), role_values(written, "actor")
        if predicate:
            places = [place for place, verb in enumerate(verbs) if verb == verb_lemma(predicate)]
            places.sort(key=lambda place: words[place].lower() != predicate.lower())
        else:
            places = _find(nouns, actors[0]) if actors else []
        if not places:
            continue
        anchor = next((place for place in places if anchors[place] == NO_ANCHOR), places[0])
        anchors[anchor] = VERB if predicate else TACIT
        for number, role in enumerate(ROLES, start=1):
            for value in role_values(written, role):
                # The nearest free mention, on the side where English puts this role if there is one.
                ranked = [
                    (roles[anchor, at] > 0, (at > anchor) == (role == "actor"), abs(at - anchor), at)
                    for at in _find(nouns, value)
                ]
                if ranked:
                    roles[anchor, min(ranked)[-1]] = number
    ends = np.cumsum([len(sentence) for sentence in sentences])
    spans = [slice(end - len(sentence), end) for sentence, end in zip(sentences, ends, strict=True)]
    return [
        Tags(
            np.eye(ANCHORS, dtype=np.float32)[anchors[span]],
            np.full(span.stop - span.start, np.nan, dtype=np.float32),  # tuples don't say which words are names
            np.eye(len(ROLES) + 1, dtype=np.float32)[roles[span, span]],
        )
        for span in spans
    ]
