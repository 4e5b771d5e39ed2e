"""What kind of value each field of the records holds, and how a record is read accordingly."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tuplet.io.frames import BLANKS
from tuplet.records.scenario import Record
from tuplet.text import first_terms
from tuplet.text.numbers import read_number
from tuplet.text.terms import Term, terms

TYPE = "type"  # the usual name of the field that holds a record's type

# The kinds of field.
CATEGORY = "category"
NUMBER = "number"
TEXT = "text"
CODE = "code"  # an id that the texts quote: it is matched by spelling, and never learnt or saved
ID = "id"  # any field that is not used

ID_NAME = re.compile(r"(?:^|[_ .-])(?i:id|uuid|guid)$|[a-z](?:Id|ID)$")

Leaves: TypeAlias = list[tuple[str, object]]  # (field, value), where a nested field is named as in "owner.name"
Value = TypeVar("Value")


class Facts(NamedTuple):
    """What a record says, as sorted (field, value) pairs of each kind. Records with equal facts are alike."""

    type: str
    categories: tuple[tuple[str, str], ...]
    numbers: tuple[tuple[str, float], ...]
    texts: tuple[tuple[str, str], ...]
    codes: tuple[tuple[str, str], ...] = ()


def as_names(names: str | Iterable[str]) -> list[str]:
    """The list that an option means, if it takes either one name or several."""
    return [names] if isinstance(names, str) else list(names)


def leaves(record: Record, prefix: str = "") -> Leaves:
    """A record's fields and values, with nested objects flattened, lists spread out, and blanks left out."""
    pairs: Leaves = []
    for key, content in record.items():
        name = f"{prefix}{key}"
        if type(content) is str:  # nearly always, so it gets a shortcut
            stripped = content.strip()
            if stripped:
                pairs.append((name, stripped))
            continue
        values = content if isinstance(content, list | tuple) else [content]
        for value in values:
            if isinstance(value, str):
                if value.strip():
                    pairs.append((name, value.strip()))
            elif isinstance(value, int | float):
                if value == value:  # NaN is a blank
                    pairs.append((name, value))
            elif isinstance(value, Mapping):
                pairs += leaves(value, f"{name}.")
            elif value is not None and str(value) not in BLANKS:
                pairs.append((name, value))
    return pairs


def number_in(value: Any) -> float | None:
    """The finite number that a value is or spells, as "$1,200" does. None for anything else, such as a boolean."""
    if isinstance(value, str):
        return _number_in_text(value)
    if str(value) in ("True", "False"):
        return None
    try:
        number = float(value)
    except (TypeError, OverflowError):
        return None
    return number if abs(number) < 1e300 else None


@lru_cache(maxsize=100_000)
def _number_in_text(text: str) -> float | None:
    return read_number(text)


@dataclass(frozen=True)
class Schema:
    """How records and lines are read. `profiling.infer_schema` makes one."""

    kinds: dict[str, str]  # by field
    type_field: str = TYPE
    drop: Mapping[str, object] = field(default_factory=dict)  # a record with any of these values is not a candidate
    learnt: list[str] | None = None  # of very wide records, the only fields whose words are learnt
    first_edition: bool = False  # whether 0.1.0 saved the model, which then splits words as that release did

    def line_terms(self, line: str) -> tuple[Term, ...]:
        return first_terms.line_terms(line) if self.first_edition else terms(line)

    def value_terms(self, value: str) -> tuple[Term, ...]:
        return first_terms.value_terms(value) if self.first_edition else terms(value)

    def drops(self, record: Record) -> bool:
        """Whether the user has ruled this record out as a candidate."""
        return any(str(record.get(name)) == str(value) for name, value in self.drop.items())

    def facts(self, record: Record) -> Facts:
        """What a record says. A number in a field of categories, or a word in a field of numbers, is a category."""
        record_type = ""
        numbers: list[tuple[str, float]] = []
        strings: dict[str, list[tuple[str, str]]] = {CATEGORY: [], TEXT: [], CODE: [], ID: []}
        for name, value in leaves(record):
            if name == self.type_field:
                record_type = str(value)
                continue
            kind = self.kinds.get(name) or self._kind_of_unseen(name)
            if kind != NUMBER:
                strings[kind].append((name, str(value)))
                continue
            number = number_in(value)
            if number is None:
                strings[CATEGORY].append((name, str(value)))
            else:
                numbers.append((name, number))
        return Facts(
            record_type,
            categories=tuple(sorted(strings[CATEGORY])),
            numbers=tuple(sorted(numbers)),
            texts=tuple(sorted(strings[TEXT])),
            codes=tuple(sorted(strings[CODE])),
        )

    def narrowed(self, facts: Facts) -> Facts:
        """The facts, with only the fields whose words are learnt."""
        if self.learnt is None:
            return facts
        fields = set(self.learnt)
        return Facts(
            facts.type,
            categories=_only(fields, facts.categories),
            numbers=_only(fields, facts.numbers),
            texts=_only(fields, facts.texts),
            codes=_only(fields, facts.codes),
        )

    def _kind_of_unseen(self, name: str) -> str:
        """The kind of a field that is not in `kinds`: one that training never saw, or one inside an ignored object."""
        path = name.split(".")
        parents = (".".join(path[:depth]) for depth in range(1, len(path)))
        if ID_NAME.search(name) or any(self.kinds.get(parent) == ID for parent in parents):
            return ID
        return NUMBER  # which falls back on a category for each value that is not one


def _only(fields: set[str], pairs: tuple[tuple[str, Value], ...]) -> tuple[tuple[str, Value], ...]:
    return tuple(pair for pair in pairs if pair[0] in fields)
