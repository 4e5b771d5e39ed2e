"""What kind of thing each field of the records holds, and records read accordingly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from tuplet.records.scenario import Record
from tuplet.text import first_terms
from tuplet.text.numbers import read_number
from tuplet.text.terms import Term, terms

TYPE = "type"
CATEGORY, NUMBER, TEXT = "category", "number", "text"
CODE = "code"  # an id that the texts quote: it is matched by spelling, and never learnt or saved
ID = "id"  # any field that is not used

ID_NAME = re.compile(r"(?:^|[_ .-])(?i:id|uuid|guid)$|[a-z](?:Id|ID)$")


class Facts(NamedTuple):
    """What a record says. Records with equal facts cannot be told apart."""

    type: str
    categories: tuple[tuple[str, str], ...]  # (field, value)
    numbers: tuple[tuple[str, float], ...]
    texts: tuple[tuple[str, str], ...]
    codes: tuple[tuple[str, str], ...] = ()


def leaves(record: Record, prefix: str = "") -> list[tuple[str, Any]]:
    """Fields and their values, with nested objects flattened, lists spread out, and blanks left out."""
    found: list[tuple[str, Any]] = []
    for key, held in record.items():
        name = f"{prefix}{key}"
        if type(held) is str:  # nearly always, so it is tried first
            if stripped := held.strip():
                found.append((name, stripped))
            continue
        for value in held if isinstance(held, list | tuple) else [held]:
            if isinstance(value, str):
                if stripped := value.strip():
                    found.append((name, stripped))
            elif isinstance(value, int | float):
                if value == value:
                    found.append((name, value))
            elif isinstance(value, Mapping):
                found += leaves(value, f"{name}.")
            elif value is not None and str(value) not in ("<NA>", "NaT", "nan", "NaN"):  # a data frame's blanks
                found.append((name, value))
    return found


@lru_cache(maxsize=100_000)
def _number_in_text(text: str) -> float | None:
    return read_number(text)


def number_in(value: Any) -> float | None:
    if isinstance(value, str):
        return _number_in_text(value)
    if str(value) in ("True", "False"):
        return None
    try:
        number = float(value)
    except (TypeError, OverflowError):
        return None
    return number if abs(number) < 1e300 else None


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, str]  # by field
    type_field: str = TYPE
    drop: Mapping[str, Any] = field(default_factory=dict)  # records with any of these values are no candidates
    learnt: list[str] | None = None  # of very wide records, the only fields whose words are learnt
    first_edition: bool = False  # whether 0.1.0 saved the model, which then reads words as that did

    def line_terms(self, line: str) -> tuple[Term, ...]:
        return first_terms.line_terms(line) if self.first_edition else terms(line)

    def value_terms(self, value: str) -> tuple[Term, ...]:
        return first_terms.value_terms(value) if self.first_edition else terms(value)

    def drops(self, record: Record) -> bool:
        return any(str(record.get(name)) == str(value) for name, value in self.drop.items())

    def facts(self, record: Record) -> Facts:
        """A number in a field of categories, or a word among numbers, is read as a category."""
        kind_of_record = ""
        by_kind: dict[str, list[Any]] = {CATEGORY: [], NUMBER: [], TEXT: [], CODE: [], ID: []}
        for name, value in leaves(record):
            kind = self.kinds.get(name) or self._kind_of_stranger(name)
            if name == self.type_field:
                kind_of_record = str(value)
            elif kind != NUMBER:
                by_kind[kind].append((name, str(value)))
            elif (number := number_in(value)) is not None:
                by_kind[NUMBER].append((name, number))
            else:
                by_kind[CATEGORY].append((name, str(value)))
        return Facts(
            kind_of_record,
            categories=tuple(sorted(by_kind[CATEGORY])),
            numbers=tuple(sorted(by_kind[NUMBER])),
            texts=tuple(sorted(by_kind[TEXT])),
            codes=tuple(sorted(by_kind[CODE])),
        )

    def _kind_of_stranger(self, name: str) -> str:
        """For a field that training did not list, as it lists nothing within an ignored object."""
        parts = name.split(".")
        within_ignored = any(self.kinds.get(".".join(parts[:depth])) == ID for depth in range(1, len(parts)))
        return ID if within_ignored or ID_NAME.search(name) else NUMBER

    def narrowed(self, facts: Facts) -> Facts:
        """The facts, with only the fields whose words are learnt."""
        if self.learnt is None:
            return facts
        kept = set(self.learnt)
        by_kind: list[Any] = [tuple(pair for pair in pairs if pair[0] in kept) for pairs in facts[1:]]
        return Facts(facts.type, *by_kind)
