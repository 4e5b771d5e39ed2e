"""Infer what kind of thing each field of the records holds, and read records accordingly."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tuplet.records.scenario import Record
from tuplet.text.terms import terms

TYPE = "type"
CATEGORY, NUMBER, TEXT, ID = "category", "number", "text", "id"

_NUMERAL = re.compile(
    r"[-+]?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d\d?)?%?"
)  # 007 is a code
_ID_NAME = re.compile(r"(?:^|[_ .-])(?i:id|uuid|guid)$|[a-z](?:Id|ID)$")
_TEXT_TERMS = 5  # a field whose values mostly differ, and are this long on average, is free text


class Facts(NamedTuple):
    """What a record says. Records with equal facts cannot be told apart."""

    type: str
    categories: tuple[tuple[str, str], ...]  # (field, value)
    numbers: tuple[tuple[str, float], ...]
    texts: tuple[tuple[str, str], ...]


def _leaves(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Fields and their values, with nested objects flattened, lists spread out, and blanks left out."""
    for key, held in record.items():
        for value in held if isinstance(held, list | tuple) else [held]:
            if isinstance(value, Mapping):
                yield from _leaves(value, f"{prefix}{key}.")
            elif isinstance(value, str):
                if value.strip():
                    yield f"{prefix}{key}", value.strip()
            elif value is not None and value == value:
                yield f"{prefix}{key}", value


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = unicodedata.normalize("NFKC", value).replace("−", "-")
        return float(value.replace(",", "").rstrip("%")) if _NUMERAL.fullmatch(value) else None
    return (
        None if isinstance(value, bool) or not hasattr(value, "__float__") or not abs(value) < 1e300 else float(value)
    )


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, str]  # by field
    type_field: str = TYPE

    @classmethod
    def infer(cls, records: Iterable[Record], ignore: Collection[str] = (), type_field: str = TYPE) -> "Schema":
        """A field is an id if it is named so and its values hardly repeat; one that repeats is a category."""
        values = defaultdict(list)
        for record in {id(record): record for record in records}.values():
            for field, value in _leaves(record):
                values[field].append(value)
        kinds = dict.fromkeys(ignore, ID)
        for field, found in values.items():
            distinct = set(map(str, found))
            numeric = sum(_number(value) is not None for value in found)
            if field in kinds or field == type_field:
                continue
            if _ID_NAME.search(field):
                kinds[field] = ID if field.lower() == "id" or len(distinct) > 0.9 * len(found) else CATEGORY
            elif numeric > len(found) / 2:
                kinds[field] = NUMBER
            elif len(distinct) > len(found) / 2 and sum(len(terms(v)) for v in distinct) >= _TEXT_TERMS * len(distinct):
                kinds[field] = TEXT
            else:
                kinds[field] = CATEGORY
        return cls(kinds, type_field)

    def facts(self, record: Record) -> Facts:
        """A number in a field of categories, or a word among numbers, is read as a category."""
        kind_of_record = ""
        found: dict[str, list[Any]] = defaultdict(list)
        for field, value in sorted(_leaves(record), key=lambda pair: pair[0]):
            kind = self.kinds.get(field) or (ID if _ID_NAME.search(field) else NUMBER)
            if field == self.type_field:
                kind_of_record = str(value)
            elif kind == NUMBER and (number := _number(value)) is not None:
                found[NUMBER].append((field, number))
            else:
                found[CATEGORY if kind == NUMBER else kind].append((field, str(value)))
        return Facts(kind_of_record, tuple(found[CATEGORY]), tuple(found[NUMBER]), tuple(found[TEXT]))

    def record(self, facts: Facts) -> Record:
        """A record with these facts, and no other field."""
        record: dict[str, list[Any]] = {self.type_field: [facts.type]}
        for field, value in (*facts.categories, *facts.numbers, *facts.texts):
            record.setdefault(field, []).append(value)
        return record
