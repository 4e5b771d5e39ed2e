"""The fields of a photo's tuple, and what a model knows of each.

A field has *classes*, which the chain runs over, and *labels*, which the user sees. Mostly they are the same, but the
user may merge several classes into one label, or drop a class. A class is known by its *number* in `Field.classes`,
and a label by its *place* in `Field.labels`. Class 0 is always EMPTY, which is no label.

A label's *share* of a photo is the sum of its classes' marginals. Its *chance* is that share, calibrated.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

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

# A field is linked to its neighbours in the chain. A predicate has room for two, and a patient needs one of those.
_CHAIN = ("locative", "predicate", "actor")
_CHAIN_WITH_PATIENT = ("locative", "actor", "predicate", "patient")


def check_field(name: str, fields: Collection[str]) -> str:
    """The one of `fields` that `name` spells, in any case."""
    key = column_key(name)
    if key not in fields:
        raise InputError(f"There is no field {name!r}. Choose from {', '.join(fields)}.")
    return key


def label_text(cell: object) -> str:
    """A cell as a label, with its spaces and accents normalised, so that labels that look the same are equal."""
    words = cell_text(cell).split()
    return unicodedata.normalize("NFC", " ".join(words))


def chain_order(fields: Sequence[str]) -> list[str]:
    """The order in which the chain links these fields. The user's own come last."""
    usual = _CHAIN_WITH_PATIENT if OPTIONAL in fields else _CHAIN
    own = [name for name in fields if name not in usual]
    return [name for name in usual if name in fields] + own


def spellings(name: str, word: str) -> Iterator[str]:
    """A word in lower case, then the lemmas that it might have in the field `name`. Only a phrase's end inflects."""
    parts = word.lower().split() or [""]
    yield " ".join(parts)
    for lemma in _lemmatisers(name):
        yield " ".join([*parts[:-1], lemma(parts[-1])])


def _lemmatisers(name: str) -> list[Callable[[str], str]]:
    if name == "predicate":
        return [verb_lemma]
    if name in CAPTION_FIELDS:
        return [noun_label, noun_lemma]
    return [noun_label, noun_lemma, verb_lemma]  # a field of the user's own may hold either


class _Sums(NamedTuple):
    """The labels whose share is a sum over several classes, laid out for `np.add.reduceat`."""

    places: list[int]  # of those labels
    classes: Ints  # all their classes, end to end
    starts: Ints  # where each label's classes begin


@dataclass(frozen=True, repr=False)
class Field:
    """One field of a model: its classes, the labels that they show as, and how they are related."""

    name: str
    classes: list[str]  # EMPTY, and then the commonest first
    shown: list[str | None]  # each class's label. Several may have the same one, and a dropped class has None.
    text: Floats  # (classes, d): each one's prompts as a unit vector, and zeros for EMPTY
    strength: float  # of the prior
    calibration: Sequence[float]  # slope and intercept
    aliases: dict[str, str]  # other words for a class
    offsets: dict[str, float] = field(default_factory=dict)  # by class, added to the intercept
    broader: dict[str, str] = field(default_factory=dict)  # the class that each is a kind of
    specific: Collection[str] = ()  # the classes that also count as their broader one, as a macaw does as a bird

    def __repr__(self) -> str:
        return f"<Field {self.name!r}: {len(self.labels):,} labels, starting with {self.labels[:3]}>"

    # Labels and their classes

    @cached_property
    def members(self) -> dict[str, list[int]]:
        """By label, the classes that show as it."""
        members = defaultdict(list)
        for number, label in enumerate(self.shown):
            if label:
                members[label].append(number)
        return dict(members)

    @cached_property
    def labels(self) -> list[str]:
        return list(self.members)

    @cached_property
    def first_classes(self) -> Ints:
        """By place, the class that stands for each label."""
        return np.array([numbers[0] for numbers in self.members.values()], dtype=np.intp)

    @cached_property
    def merged(self) -> bool:
        """Whether any label has several classes."""
        return any(len(numbers) > 1 for numbers in self.members.values())

    def group(self, number: int) -> list[int]:
        """The classes that show as the same label as this one, itself included."""
        label = self.shown[number]
        return self.members[label] if label else [number]

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}

    # From the user's words to classes

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The class of each word that the field knows, in lower case. A label beats a class, and that an alias."""
        numbers = {word: self._class_numbers[name] for word, name in self.aliases.items()}
        numbers |= self._class_numbers
        numbers |= {label: members[0] for label, members in self.members.items()}
        return {word.lower(): number for word, number in numbers.items() if word}

    def find(self, word: str) -> int | None:
        """The class that `word` names, in any inflection. It is never 0, since no word names EMPTY."""
        for form in spellings(self.name, word):
            if form in self.numbers:
                return self.numbers[form]
        return None

    def meaning(self, word: str) -> list[int]:
        """The classes that someone who asks for `word` wants: its own, its synonyms', and all their kinds."""
        own = self.find(word)
        related = [self.numbers.get(other) for other in self._related_words(word, own)]
        waiting = []
        for number in filter(None, [own, *related]):
            waiting += self.group(number)

        wanted: set[int] = set()
        while waiting:
            number = waiting.pop()
            if number not in wanted:
                wanted.add(number)
                waiting += self._narrower.get(number, [])
        return sorted(wanted)

    def _related_words(self, word: str, own: int | None) -> list[str]:
        """The lexicon's synonyms and kinds for a word, whose class is `own` if it has one."""
        if self.name == "predicate":  # the lexicon is of nouns: to cook is no kind of person, nor to shop to store
            return []
        forms = [self.classes[own]] if own else spellings(self.name, word)
        related: list[str] = []
        for form in forms:
            related += lexicon.SYNONYMS.get(form, ())
            related += lexicon.KINDS.get(form, ())
        return related

    # Kinds

    def counts_as(self, kinds: Ints, labels: Ints) -> Mask:
        """Whether each of `kinds` is its counterpart in `labels`, or a specific kind of it. Both hold places."""
        codes = kinds * len(self.labels) + labels
        nearest = self._kind_codes[np.searchsorted(self._kind_codes, codes)]
        return (kinds == labels) | (nearest == codes)

    @cached_property
    def _narrower(self) -> dict[int, list[int]]:
        """By class, its immediate kinds."""
        kinds = defaultdict(list)
        for kind, broader in self.broader.items():
            kinds[self._class_numbers[broader]].append(self._class_numbers[kind])
        return dict(kinds)

    @cached_property
    def _counted_classes(self) -> dict[str, set[int]]:
        """For each label that has several, the classes that count as it: its own, and those of its specific kinds."""
        counted = {label: set(numbers) for label, numbers in self.members.items() if len(numbers) > 1}
        specific = set(self.specific)
        for kind in specific:
            ancestor = kind
            while ancestor in specific:
                ancestor = self.broader[ancestor]
                label = self.shown[self._class_numbers[ancestor]]
                if not label:
                    continue
                if label not in counted:
                    counted[label] = set(self.members[label])
                counted[label].add(self._class_numbers[kind])
        return counted

    @cached_property
    def _kind_codes(self) -> Ints:
        """Each pair of a label and one that it counts as, coded as kind's place × labels + other's place, sorted."""
        size = len(self.labels)
        place_of_class = {number: place for place, number in enumerate(self.first_classes.tolist())}
        codes = [size * size]  # past them all, so that a search always lands on a code
        for place in self._sums.places:
            for number in self._counted_classes[self.labels[place]]:
                if number in place_of_class:
                    codes.append(place_of_class[number] * size + place)
        return np.sort(codes)

    # From marginals to chances

    def shares(self, marginals: Floats) -> Floats:
        """The labels' shares, (n, labels), from the classes' marginals, (n, classes)."""
        if len(self.labels) == len(self.classes) - 1:  # each class but EMPTY is a label, and a slice is faster
            shares = marginals[:, 1:].copy()
        else:
            shares = marginals.take(self.first_classes, axis=1)
        sums = self._sums
        if sums.places:
            shares[:, sums.places] = np.add.reduceat(marginals.take(sums.classes, axis=1), sums.starts, axis=1)
        return shares

    def chances(self, shares: Floats, classes: Ints | int) -> Floats:
        """The chance that each label applies, from its share and the class that stands for it."""
        slope, intercept = self.calibration
        return calibrated(shares, slope, intercept + self._offsets[classes])

    @cached_property
    def _sums(self) -> _Sums:
        places = [place for place, label in enumerate(self.labels) if label in self._counted_classes]
        groups = [sorted(self._counted_classes[self.labels[place]]) for place in places]
        sizes = [len(group) for group in groups]
        return _Sums(places, np.array(list(chain.from_iterable(groups))), starts(sizes)[:-1])

    @cached_property
    def _offsets(self) -> Floats:
        return np.array([self.offsets.get(name, 0.0) for name in self.classes])
