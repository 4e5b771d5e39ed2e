"""The fields of a photo's tuple, and what a model knows of each."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuplet.core.arrays import Floats, starts
from tuplet.errors import InputError
from tuplet.io.cells import cell_text, column_key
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
    """The chain runs over `classes`. The user sees `shown`, where several may be one label, and None is dropped."""

    name: str
    classes: list[str]
    shown: list[str | None]
    text: Floats  # (classes, d): each one's prompts as a unit vector, and zeros for EMPTY
    strength: float  # of the prior
    calibration: Sequence[float]
    aliases: dict[str, str]  # words that were merged into a class before training

    @cached_property
    def members(self) -> dict[str, list[int]]:
        """Each label's classes."""
        found = defaultdict(list)
        for number, label in enumerate(self.shown):
            if label:
                found[label].append(number)
        return dict(found)

    @cached_property
    def merged(self) -> bool:
        return any(len(numbers) > 1 for numbers in self.members.values())

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = {label: number for number, label in enumerate(self.classes)}
        named = [*((word, numbers[label]) for word, label in self.aliases.items()), *numbers.items()]
        return {word.lower(): n for word, n in named + [(label, n[0]) for label, n in self.members.items()] if word}

    def find(self, word: str) -> int | None:
        """The class that `word` names, in any inflection."""
        return next((self._numbers[form] for form in spellings(self.name, word) if form in self._numbers), None)

    def group(self, number: int) -> list[int]:
        """A class, with those that are shown as the same label."""
        return self.members.get(self.shown[number] or EMPTY, [number])

    def shares(self, marginals: Floats) -> Floats:
        """(n, labels) from the classes' (n, classes)."""
        if not self.members:
            return marginals[:, :0]
        groups = list(self.members.values())
        firsts = starts([len(group) for group in groups])[:-1]
        ordered = marginals[:, np.concatenate(groups)]
        return np.add.reduceat(ordered, firsts, axis=1) if self.merged else ordered
