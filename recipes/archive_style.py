"""Rewrite tagged captions as archives write them: with names, places, dates and headline case.

Each edit moves the tags with the words, so a rewritten caption needs no new labels. Faker draws the names.
A *position* is a word's index in its sentence.
"""

import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

import numpy as np
from faker import Faker
from lemminflect import getInflection

from tuplet.captions.pieces import ACTOR, LOCATIVE, NO_ANCHOR, NO_ROLE, PATIENT, Tags
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import noun_lemma

_LOCALES = "en_US en_US en_US en_GB en_IN en_KE es_MX de_DE fr_FR it_IT tr_TR pl_PL".split()
_TITLES = """Dr. Mr. Mrs. Ms. Sgt. Gov. Sen. Capt. Rev. Prof. Sir Lt. Rep.""".split()
_OFFICES = """president mayor senator governor chancellor minister queen king prince princess pope bishop coach
    captain sergeant officer professor judge aunt uncle grandma grandpa chef director singer actor
    actress forward pitcher quarterback goalkeeper defender candidate astronaut""".split()
_CROWDS = """volunteer protester resident worker student firefighter soldier farmer tourist supporter villager
    refugee visitor shopper commuter nurse sailor fan miner pilgrim rescuer demonstrator mourner
    delegate guest pupil""".split()
_ANIMALS = """cow horse sheep goat llama alpaca elephant giraffe zebra heron pelican penguin otter fox deer
    bison tiger lion bear wolf eagle robin owl swan seal monkey donkey rabbit cat kitten tractor ferry
    tram""".split()
_SITES = """Park Beach Street Square Bridge Lake River Hall Stadium Station Bay Hill School Market Church
    Field Harbor""".split()
_EVENTS = """Festival Cup Parade Championship Fair Games Marathon Open Day Show""".split()
_OCCASIONS = [
    "a rally",
    "a ceremony",
    "a visit",
    "the first half",
    "a training exercise",
    "a protest",
    "practice",
    "a storm",
]
_SMALL_WORDS = frozenset("""a an the and or of in on at to by for with from as""".split())  # in a headline
_LEFT_OUT_OF_HEADLINES = frozenset({"a", "an", "the", "is", "are"})
_LAST_DATE = datetime(2025, 12, 31)  # Faker's dates otherwise run up to the present, and so differ at every run

Option = TypeVar("Option")


@dataclass
class Word:
    text: str
    source: int = -1  # the position in the original sentence whose tags this word takes, or -1 for none
    is_name: bool = False


def mark_names(sentences: list[list[str]], tags: list[Tags]) -> None:
    """Call a word a name if it is capitalised inside a sentence and is seldom seen in lower case."""
    counts = Counter(word for words in sentences for word in words[1:])
    for words, sentence_tags in zip(sentences, tags, strict=True):
        is_name = [word.istitle() and 3 * counts[word.lower()] < counts[word] for word in words[1:]]
        sentence_tags.names = np.array([False, *is_name], dtype=np.float32)


class ArchiveStyle:
    """Call it with a sentence and its tags, to get one random rewriting of both."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._fakers = [Faker(locale) for locale in _LOCALES]
        for number, faker in enumerate(self._fakers):
            faker.seed_instance(seed + number)
        self._english = self._fakers[0]

    def __call__(self, sentence: list[str], tags: Tags) -> tuple[list[str], Tags]:
        words = [Word(text, position, bool(tags.names[position])) for position, text in enumerate(sentence)]
        if words[0].text.istitle():
            words[0].text = words[0].text.lower()
        self._name_arguments(words, sentence, tags)
        for _ in range(self._pick(0, 0, 1, 1, 2, 3)):
            words += self._ending()
        if self._chance(0.12):
            words = self._dateline() + words
        if self._chance(0.15):
            words = [word for word in words if word.text.lower() not in _LEFT_OUT_OF_HEADLINES] or words
        return self._cased(words), _moved_tags(tags, words)

    def _name_arguments(self, words: list[Word], sentence: list[str], tags: Tags) -> None:
        """Now and then put a name for the locative or the patient, and rewrite an actor that opens the sentence."""
        anchor_chances = 1 - tags.anchors[:, NO_ANCHOR, None, None]
        chances = (tags.roles * anchor_chances).max(axis=0)  # (words, 1 + roles), for whichever anchor
        locative = int(chances[:, LOCATIVE].argmax())
        patient = int(chances[:, PATIENT].argmax())
        actor = int((chances[:, ACTOR] > 0.6).argmax())  # the first

        patient_is_a_person = noun_lemma(sentence[patient]) in lexicon.PEOPLE and chances[patient, PATIENT] > 0.7
        if chances[locative, LOCATIVE] > 0.7 and self._chance(0.15):
            _replace_noun(words, locative, self._site() if self._chance(0.6) else self._town())
        elif patient_is_a_person and self._chance(0.5):
            _replace_noun(words, patient, self._person())

        opens_the_sentence = 0 < actor <= 4 and (locative == 0 or actor < locative)
        if opens_the_sentence and actor < len(words) and words[actor].source == actor:
            words[: actor + 1] = self._subject(words[: actor + 1])

    def _subject(self, phrase: list[Word]) -> list[Word]:
        """Another subject in place of a phrase such as "a young man", whose last word is the actor."""
        actor = phrase[-1]
        if self._chance(0.03):
            site = _standing_for(actor, self._site())
            return self._any_of("the", "") + site
        noun = noun_lemma(actor.text)
        if noun not in lexicon.PEOPLE and noun != "dog":
            return phrase

        is_plural = noun != actor.text.lower() or noun == "people"
        other_noun = Word(self._noun_like(noun, is_plural), actor.source)
        draw = self._random.random()
        if draw < 0.1:
            return phrase
        if draw < 0.4 or (noun == "dog" and draw < 0.8):  # other nouns, so that not every rare word is a name
            if is_plural and self._chance(0.2):
                return [*self._town(), other_noun]
            return [*self._pick([], phrase[:-1]), other_noun]

        name = self._person()
        if is_plural:  # Ann Lee and Bo Diaz
            second = _standing_for(actor, self._person())
            return _standing_for(actor, name) + self._any_of("and", "and", ", left, and") + second
        if draw < 0.55:  # former Mayor Ann Lee
            office = Word(self._pick(*_OFFICES).title(), actor.source) if self._chance(0.6) else other_noun
            return [*self._pick([], [], self._town(), _plain("former")), office, *name]
        if draw < 0.6:  # Ann Lee, a nurse from Leeds,
            return [*self._person(full=True), *_plain(", a"), other_noun, Word("from"), *self._town(), Word(",")]
        if draw < 0.65:  # Dr. Ann Lee
            return _name(self._pick(*_TITLES)) + _standing_for(actor, name)
        return _standing_for(actor, name) + self._aside()

    def _noun_like(self, noun: str, is_plural: bool) -> str:
        """Another animal for a dog, and an occupation for a person."""
        job = self._english.job().split(",")[0].split()[-1].lower().strip("()")
        other = self._pick(*_ANIMALS) if noun == "dog" else self._pick(job, self._pick(*_CROWDS))
        return getInflection(other, "NNS")[0] if is_plural else other

    def _aside(self) -> list[Word]:
        """What may follow a name: an age, a place in the picture, or a home town."""
        aside = self._pick("", "", "", "", "", f", {self._age()},", ", left,", ", right,", ", center,", "of")
        if aside == "of":
            return self._any_of("of", f", {self._age()}, of") + self._town() + self._any_of("", ",")
        return _plain(aside)

    def _ending(self) -> list[Word]:
        """Words that may follow a caption, and add nothing to its tuples."""
        ending = self._pick(
            lambda: self._any_of("in", "in", "near", ",") + self._town(),
            lambda: self._any_of("in", ",") + self._town() + _plain(",") + self._town(),
            lambda: self._any_of("at", "at the", "in", "on", "outside") + self._site(),
            lambda: self._any_of("on", ", on", ",", ",", "in", ", ca.", ", circa", "") + self._date(),
            lambda: self._any_of("on", ",") + self._date(),
            lambda: self._any_of("during the", "at the", "at the annual") + self._site(_EVENTS),
            lambda: _plain("during") + self._any_of(*_OCCASIONS),
            lambda: self._any_of("last week", ", summer 1987", "this morning", "last year", ", spring 2004"),
            lambda: _plain("with") + self._person(),
        )
        return ending()

    def _dateline(self) -> list[Word]:
        opening = self._pick(self._town, self._date, self._site, lambda: _plain("on") + self._date())
        return opening() + self._any_of(",", ":", "-")

    def _cased(self, words: list[Word]) -> list[str]:
        """Mostly a sentence's case, and sometimes all capitals, none, or a headline's."""
        texts = [word.text for word in words]
        draw = self._random.random()
        if draw < 0.05:
            return [text.upper() for text in texts]
        if draw < 0.1:
            return [text.lower() for text in texts]
        if draw < 0.16:
            texts = [text if text in _SMALL_WORDS else _capitalised(text) for text in texts]
        elif draw < 0.2:
            texts = [_capitalised(text) for text in texts]
        return [_capitalised(texts[0]), *texts[1:]]

    def _person(self, full: bool = False) -> list[Word]:
        faker = self._pick(*self._fakers)
        first, last, initial = faker.first_name(), faker.last_name(), faker.last_name()[0]
        forms = [f"{first} {last}"] * 4 + [f"{first} {initial}. {last}"]
        if not full:
            forms += [first, first, first, last]
        return _name(self._pick(*forms))

    def _town(self) -> list[Word]:
        faker = self._english
        towns = [faker.location_on_land()[2] for _ in range(2)]
        return _name(self._pick(*towns, faker.country(), faker.state()))

    def _site(self, kinds: list[str] = _SITES) -> list[Word]:
        namesake = self._town() if self._chance(0.5) else self._person()
        return namesake + _name(self._pick(*kinds))

    def _date(self) -> list[Word]:
        weekday = self._english.date("%A", _LAST_DATE)
        month = self._english.date("%B", _LAST_DATE)
        day = self._random.randint(1, 28)
        year = self._random.randint(1890, 2025)
        date = self._pick(
            f"{weekday}, {month} {day}, {year}",
            f"{month} {day}, {year}",
            f"{day} {month} {year}",
            f"{month} {year}",
            f"{year}",
            weekday,
        )
        return _name(date)

    def _age(self) -> int:
        return self._random.randint(3, 90)

    def _any_of(self, *phrases: str) -> list[Word]:
        return _plain(self._pick(*phrases))

    def _pick(self, *options: Option) -> Option:
        """One of the options. One that is listed twice is twice as likely."""
        return self._random.choice(options)

    def _chance(self, chance: float) -> bool:
        return self._random.random() < chance


def _plain(text: str) -> list[Word]:
    return [Word(word) for word in tokens.words(text)]


def _name(text: str) -> list[Word]:
    return [Word(word, is_name=word[0].isupper()) for word in tokens.words(text)]


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _standing_for(original: Word, name: list[Word]) -> list[Word]:
    """The name, whose last word now takes the tags of `original`."""
    return [*name[:-1], replace(name[-1], source=original.source)]


def _replace_noun(words: list[Word], position: int, name: list[Word]) -> None:
    """Put `name` in place of the noun at `position`, its article and what stands between them."""
    for start in range(position - 1, max(position - 4, 1), -1):
        if words[start].text in ("a", "an", "the"):
            words[start : position + 1] = _standing_for(words[position], name)
            return


def _moved_tags(tags: Tags, words: list[Word]) -> Tags:
    """The original's tags on the new words. New words play no part, and an anchor is never doubled."""
    sources = np.array([word.source for word in words])
    is_new = sources < 0
    is_repeat = np.array([word.source in sources[:position] for position, word in enumerate(words)])

    anchors = tags.anchors[sources]
    anchors[is_new | is_repeat] = np.eye(anchors.shape[1])[NO_ANCHOR]
    roles = tags.roles[sources[:, None], sources]
    roles[:, is_new] = np.eye(roles.shape[2])[NO_ROLE]
    return Tags(anchors, np.array([word.is_name for word in words], dtype=np.float32), roles)
