"""The fields of a photo's tuple, and what a model knows of each."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
from tuplet.photos.calibration import calibrated
from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label, noun_lemma, verb_lemma

FIELDS = ("predicate", "actor", "locative")  # by default, and as results list them
CAPTION_FIELDS = (*FIELDS, "patient")  # all that a caption can fill
EMPTY = ""  # the label of a field that a caption leaves out. It is every field's first class.
OPTIONAL = "patient"  # a tuple is complete without one


def check_field(name: str, fields: Collection[str]) -> str:
    """The field that `name` spells, in any case."""
    if (key := column_key(name)) not in fields:
        raise InputError(f"There is no field {name!r}. Choose from {', '.join(fields)}.")
    return key


def label_text(cell: object) -> str:
    """Labels that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(cell_text(cell).split()))


def chain_order(fields: Sequence[str]) -> list[str]:
    """Each field is linked to its neighbours. A predicate has room for two, and a patient needs one of those."""
    usual = ["locative", "actor", "predicate", "patient"] if OPTIONAL in fields else ["locative", "predicate", "actor"]
    return [name for name in usual if name in fields] + [name for name in fields if name not in usual]


def spellings(name: str, word: str) -> Iterator[str]:
    """A word in lower case, then the lemmas that it might have in the field `name`."""
    yield (word := " ".join(word.lower().split()))
    *before, last = word.split() or [""]
    lemmas = (noun_label, noun_lemma, verb_lemma)
    for lemma in lemmas[2:] if name == "predicate" else lemmas[:2] if name in CAPTION_FIELDS else lemmas:
        yield " ".join([*before, lemma(last)])


@dataclass(frozen=True)
class Field:
    """The chain runs over `classes`, the commonest first.

    The user sees `shown`, where several may be one label, and None is dropped.
    """

    name: str
    classes: list[str]
    shown: list[str | None]
    text: Floats  # (classes, d): each one's prompts as a unit vector, and zeros for EMPTY
    strength: float  # of the prior
    calibration: Sequence[float]  # slope and intercept
    aliases: dict[str, str]  # other words for a class
    offsets: dict[str, float] = field(default_factory=dict)  # by class, added to the intercept
    broader: dict[str, str] = field(default_factory=dict)  # the class that each is a kind of
    specific: Collection[str] = ()  # the classes that also count as their broader one, as a macaw does as a bird

    @cached_property
    def members(self) -> dict[str, list[int]]:
        """Each label's own classes."""
        found = defaultdict(list)
        for number, label in enumerate(self.shown):
            if label:
                found[label].append(number)
        return dict(found)

    @cached_property
    def labels(self) -> list[str]:
        return list(self.members)

    @cached_property
    def first_classes(self) -> Ints:
        """A class to stand for each label."""
        return np.array([numbers[0] for numbers in self.members.values()], dtype=np.intp)

    @cached_property
    def merged(self) -> bool:
        return any(len(numbers) > 1 for numbers in self.members.values())

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.classes)}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The class of every word that the field knows, in lower case."""
        named = {word: self._class_numbers[label] for word, label in self.aliases.items()}
        named |= self._class_numbers
        named |= {label: numbers[0] for label, numbers in self.members.items()}
        return {word.lower(): number for word, number in named.items() if word}

    def find(self, word: str) -> int | None:
        """The class that `word` names, in any inflection."""
        return next((self.numbers[form] for form in spellings(self.name, word) if form in self.numbers), None)

    def group(self, number: int) -> list[int]:
        """A class, with those that are shown as the same label."""
        return self.members.get(self.shown[number] or EMPTY, [number])

    def meaning(self, word: str) -> list[int]:
        """The classes that someone who asks for `word` wants: its own, its synonyms', and all their kinds."""
        own = self.find(word)
        related: list[str] = []
        if self.name != "predicate":  # where a cook is no person, and to shop is not to store
            for form in [self.classes[own]] if own else spellings(self.name, word):
                related += [*lexicon.SYNONYMS.get(form, ()), *lexicon.KINDS.get(form, ())]
        named = [own, *map(self.numbers.get, related)]
        waiting = [number for first in named if first for number in self.group(first)]
        wanted: set[int] = set()
        while waiting:
            if (number := waiting.pop()) not in wanted:
                wanted.add(number)
                waiting += self._narrower.get(number, [])
        return sorted(wanted)

    @cached_property
    def _narrower(self) -> dict[int, list[int]]:
        kinds = defaultdict(list)
        for kind, broader in self.broader.items():
            kinds[self._class_numbers[broader]].append(self._class_numbers[kind])
        return dict(kinds)

    @cached_property
    def counted(self) -> dict[str, set[int]]:
        """For each label that has several, the classes that count as it: its own, and those of its specific kinds."""
        counted = {label: set(numbers) for label, numbers in self.members.items() if len(numbers) > 1}
        specific = set(self.specific)
        for kind in specific:
            above = kind
            while above in specific:
                above = self.broader[above]
                if label := self.shown[self._class_numbers[above]]:
                    if label not in counted:
                        counted[label] = set(self.members[label])
                    counted[label].add(self._class_numbers[kind])
        return counted

    @cached_property
    def _sums(self) -> tuple[list[int], Ints, Ints]:
        """The places of the labels that have several classes, those classes end to end, and where each's start."""
        places = [place for place, label in enumerate(self.labels) if label in self.counted]
        groups = [sorted(self.counted[self.labels[place]]) for place in places]
        return places, np.array(list(chain.from_iterable(groups))), starts(list(map(len, groups)))[:-1]

    @cached_property
    def _kind_pairs(self) -> Ints:
        """Each label that counts as another, as a number: its place × the number of labels + the other's place."""
        places = {number: place for place, number in enumerate(self.first_classes.tolist())}
        pairs = [
            places[number] * len(places) + place
            for place in self._sums[0]
            for number in self.counted[self.labels[place]]
            if number in places
        ]
        return np.sort([*pairs, len(places) ** 2])  # the last is past them all

    def counts_as(self, kinds: Ints, labels: Ints) -> Mask:
        """Whether each of `kinds` is its counterpart in `labels`, or a specific kind of it. Both are places."""
        pairs = kinds * len(self.labels) + labels
        return (kinds == labels) | (self._kind_pairs[np.searchsorted(self._kind_pairs, pairs)] == pairs)

    def shares(self, marginals: Floats) -> Floats:
        """(n, labels) from the classes' (n, classes)."""
        is_plain = len(self.labels) == len(self.classes) - 1  # each class but the empty one is a label
        shares = marginals[:, 1:].copy() if is_plain else marginals.take(self.first_classes, axis=1)
        places, classes, firsts = self._sums
        if places:
            shares[:, places] = np.add.reduceat(marginals.take(classes, axis=1), firsts, axis=1)
        return shares

    @cached_property
    def _offsets(self) -> Floats:
        return np.array([self.offsets.get(label, 0.0) for label in self.classes])

    def chances(self, shares: Floats, classes: Ints | int) -> Floats:
        """The chance that each label applies, from its share and the class that stands for it."""
        slope, intercept = self.calibration
        return calibrated(shares, slope, intercept + self._offsets[classes])
