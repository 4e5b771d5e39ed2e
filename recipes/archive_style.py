"""Rewrite tagged captions as archives write them: with names, places, dates and headline case.

Each edit moves the tags with the words, so a rewritten caption needs no new labels. Faker draws the names.
"""

import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
from faker import Faker
from lemminflect import getInflection

from tuplet.captions.pieces import NO_ANCHOR, Tags
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import noun_lemma

_LOCALES = [
    "en_US",
    "en_US",
    "en_US",
    "en_GB",
    "en_IN",
    "en_KE",
    "es_MX",
    "de_DE",
    "fr_FR",
    "it_IT",
    "tr_TR",
    "pl_PL",
]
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
_SMALL = frozenset("""a an the and or of in on at to by for with from as""".split())
_ARTICLES = frozenset({"a", "an", "the", "is", "are"})


@dataclass
class Word:
    text: str
    source: int = -1  # the word of the original sentence whose tags this one takes
    name: bool = False


def mark_names(sentences: list[list[str]], tags: list[Tags]) -> None:
    """Call a word a name if it is capitalised inside a sentence and is seldom seen in lower case."""
    counts = Counter(word for words in sentences for word in words[1:])
    for words, tagged in zip(sentences, tags, strict=True):
        tagged.names = np.array(
            [
                place > 0 and word.istitle() and 3 * counts[word.lower()] < counts[word]
                for place, word in enumerate(words)
            ],
            dtype=np.float32,
        )


class ArchiveStyle:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.fakers = [Faker(locale) for locale in _LOCALES]
        for number, faker in enumerate(self.fakers):
            faker.seed_instance(seed + number)

    def __call__(self, sentence: list[str], tags: Tags) -> tuple[list[str], Tags]:
        words = [Word(text, place, bool(tags.names[place])) for place, text in enumerate(sentence)]
        if words[0].text.istitle():
            words[0].text = words[0].text.lower()
        weighted = tags.roles * (1 - tags.anchors[:, NO_ANCHOR, None, None])
        place = int(weighted[:, :, 3].max(axis=0).argmax())
        patient = int(weighted[:, :, 2].max(axis=0).argmax())
        actor = int((weighted[:, :, 1].max(axis=0) > 0.6).argmax())
        if weighted[:, place, 3].max() > 0.7 and self._chance(0.15):
            self._replace(words, place, self._site() if self._chance(0.6) else self._town())
        elif (
            noun_lemma(sentence[patient]) in lexicon.PEOPLE
            and weighted[:, patient, 2].max() > 0.7
            and self._chance(0.5)
        ):
            self._replace(words, patient, self._person())
        if 0 < actor <= 4 and actor < min(len(words), place or len(words)) and words[actor].source == actor:
            words[: actor + 1] = self._subject(words[: actor + 1])
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 3])):
            words += self._tail()
        if self._chance(0.12):
            words = self._head() + words
        if self._chance(0.15):
            words = [word for word in words if word.text.lower() not in _ARTICLES] or words
        return self._cased(words), _moved(tags, words)

    def _chance(self, chance: float) -> bool:
        return self.random.random() < chance

    def _name(self, text: str) -> list[Word]:
        return [Word(word, name=word[0].isupper()) for word in tokens.words(text)]

    def _plain(self, text: str) -> list[Word]:
        return [Word(word) for word in tokens.words(text)]

    def _person(self, full: bool = False) -> list[Word]:
        faker = self.random.choice(self.fakers)
        first, last = faker.first_name(), faker.last_name()
        forms = (
            [f"{first} {last}"] * 4
            + [f"{first} {faker.last_name()[0]}. {last}"]
            + [first] * 3 * (not full)
            + [last] * (not full)
        )
        return self._name(self.random.choice(forms))

    def _town(self) -> list[Word]:
        faker = self.fakers[0]
        return self._name(
            self.random.choice(
                [faker.location_on_land()[2], faker.location_on_land()[2], faker.country(), faker.state()]
            )
        )

    def _site(self, kinds: list[str] = _SITES) -> list[Word]:
        return (self._town() if self._chance(0.5) else self._person()) + self._name(self.random.choice(kinds))

    def _date(self) -> list[Word]:
        faker = self.fakers[0]
        day, month, number, year = (
            faker.day_of_week(),
            faker.month_name(),
            self.random.randint(1, 28),
            self.random.randint(1890, 2025),
        )
        forms = [
            f"{day}, {month} {number}, {year}",
            f"{month} {number}, {year}",
            f"{number} {month} {year}",
            f"{month} {year}",
            f"{year}",
            day,
        ]
        return self._name(self.random.choice(forms))

    def _replace(self, words: list[Word], place: int, name: list[Word]) -> None:
        """Put `name` in place of the noun at `place`, its article and what stands between them."""
        for start in range(place - 1, max(place - 4, 1), -1):
            if words[start].text in ("a", "an", "the"):
                name[-1].source = place
                words[start : place + 1] = name
                return

    def _subject(self, phrase: list[Word]) -> list[Word]:
        head = phrase[-1]
        noun = noun_lemma(head.text)
        if self._chance(0.03):
            site = self._site()
            site[-1].source = head.source
            return self._plain(self.random.choice(["the", ""])) + site
        if noun not in lexicon.PEOPLE and noun != "dog":
            return phrase
        plural = noun != head.text.lower() or noun == "people"
        job = self.fakers[0].job().split(",")[0].split()[-1].lower().strip("()")
        kind = self.random.choice(_ANIMALS if noun == "dog" else [job, self.random.choice(_CROWDS)])
        common = Word(getInflection(kind, "NNS")[0] if plural else kind, head.source)
        draw = self.random.random()
        if draw < 0.1:
            return phrase
        if draw < 0.4 or (noun == "dog" and draw < 0.8):  # other nouns, so that not every rare word is a name
            if plural and self._chance(0.2):
                return [*self._town(), common]
            return [*self.random.choice([[], phrase[:-1]]), common]
        name = self._person()
        if plural:
            other = self._person()
            name[-1].source = other[-1].source = head.source
            return [*name, *self._plain(self.random.choice(["and", "and", ", left, and"])), *other]
        if draw < 0.55:
            office = Word(self.random.choice(_OFFICES).title(), head.source) if self._chance(0.6) else common
            return [*self.random.choice([[], [], self._town(), self._plain("former")]), office, *name]
        if draw < 0.6:
            return [
                *self._person(full=True),
                *self._plain(", a"),
                common,
                Word("from"),
                *self._town(),
                Word(","),
            ]
        name[-1].source = head.source
        if draw < 0.65:
            return self._name(self.random.choice(_TITLES)) + name
        aside = self.random.choice(
            ["", "", "", "", "", f", {self.random.randint(3, 90)},", ", left,", ", right,", ", center,", "of"]
        )
        if aside == "of":
            return [
                *name,
                *self._plain(self.random.choice(["of", f", {self.random.randint(3, 90)}, of"])),
                *self._town(),
                *self._plain(self.random.choice(["", ","])),
            ]
        return name + self._plain(aside)

    def _tail(self) -> list[Word]:
        comma = self._plain(",")
        return self.random.choice(
            [
                lambda: self._plain(self.random.choice(["in", "in", "near", ","])) + self._town(),
                lambda: self._plain(self.random.choice(["in", ","])) + self._town() + comma + self._town(),
                lambda: self._plain(self.random.choice(["at", "at the", "in", "on", "outside"])) + self._site(),
                lambda: (
                    self._plain(self.random.choice(["on", ", on", ",", ",", "in", ", ca.", ", circa", ""]))
                    + self._date()
                ),
                lambda: self._plain(self.random.choice(["on", ","])) + self._date(),
                lambda: (
                    self._plain(self.random.choice(["during the", "at the", "at the annual"])) + self._site(_EVENTS)
                ),
                lambda: self._plain(f"during {self.random.choice(_OCCASIONS)}"),
                lambda: self._plain(
                    self.random.choice(["last week", ", summer 1987", "this morning", "last year", ", spring 2004"])
                ),
                lambda: self._plain("with") + self._person(),
            ]
        )()

    def _head(self) -> list[Word]:
        opening = self.random.choice([self._town, self._date, self._site, lambda: self._plain("on") + self._date()])
        return opening() + self._plain(self.random.choice([",", ":", "-"]))

    def _cased(self, words: list[Word]) -> list[str]:
        texts = [word.text for word in words]
        draw = self.random.random()
        if draw < 0.05:
            return [text.upper() for text in texts]
        if draw < 0.1:
            return [text.lower() for text in texts]
        small = _SMALL if draw < 0.16 else ()
        return [
            text[0].upper() + text[1:] if place == 0 or (draw < 0.2 and text not in small) else text
            for place, text in enumerate(texts)
        ]


def _moved(tags: Tags, words: list[Word]) -> Tags:
    """The original's tags on the new words. New words play no part, and an anchor is never doubled."""
    source = np.array([word.source for word in words])
    anchors, roles = tags.anchors[source], tags.roles[source[:, None], source]
    repeated = np.array([word.source in source[:place] for place, word in enumerate(words)])
    anchors[(source < 0) | repeated] = np.eye(anchors.shape[1])[NO_ANCHOR]
    roles[:, source < 0] = np.eye(roles.shape[2])[0]
    return Tags(anchors, np.array([word.name for word in words], dtype=np.float32), roles)
