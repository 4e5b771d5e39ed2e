"""Infer a schema from scenarios: each field's kind, which ids the texts quote, and which field is the type."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from math import log
from typing import Any
from zlib import crc32

from tuplet.records.scenario import Record, RecordTable, Scenario
from tuplet.records.schema import CATEGORY, CODE, ID, ID_NAME, NUMBER, TEXT, TYPE, Schema, leaves, number_in
from tuplet.text.terms import Term, terms

_TEXT_TERMS = 5  # a field whose values mostly differ, and are this long on average, is free text
_MOST_RECORDS = 20_000  # that are looked at
_SAMPLE = 2000  # values of a field, which are enough to tell its kind
_MOST_TYPES = 1000
_LEARNT_FIELDS = 12  # of records that have over twice as many
_TYPE_NAME = re.compile(r"(?:.*[_ .-])?(?:type|kind|event|action|act|predicate|relation|attribute|slot)", re.IGNORECASE)

Leaves = list[tuple[str, Any]]


def infer_schema(
    scenarios: Sequence[Scenario],
    ignore: Collection[str] = (),
    type_field: str | None = None,
    record_id: str | None = None,
) -> Schema:
    """With no `type_field`, it is the field called "type", or else the one that acts as a type, if any does."""
    tables = list({id(scenario.table): scenario.table for scenario in scenarios}.values())
    records: dict[int, Record] = {}
    repeats: Counter[int] = Counter()
    for table in tables:
        records.update(zip(map(id, table.records), table.records, strict=True))
        repeats.update(map(id, table.records))
    step = 1 + len(records) // _MOST_RECORDS
    records = dict(islice(records.items(), None, None, step))
    read = [leaves(record) for record in records.values()]
    values: dict[str, list[Any]] = defaultdict(list)
    occurrences: Counter[str] = Counter()
    for key, record_leaves in zip(records, read, strict=True):
        for name, value in record_leaves:
            values[name].append(value)
            occurrences[name] += repeats[key]

    kinds = dict.fromkeys(ignore, ID)
    for name in values:
        if any(name == ignored or name.startswith(f"{ignored}.") for ignored in ignore):
            continue
        if name == record_id or _is_an_id(name, values[name], occurrences[name]):
            kinds[name] = CODE if _is_quoted(name, scenarios, tables) else ID
        else:
            kinds[name] = _kind_of_values(name, values[name])
    if type_field is None:
        type_field = TYPE if TYPE in values else _acting_type(read, values, kinds)
    if type_field in ignore:
        type_field = ""
    else:
        kinds.pop(type_field, None)
    used = sorted(name for name, kind in kinds.items() if kind != ID)
    is_wide = sum(len(values[name]) for name in used) > 2 * _LEARNT_FIELDS * len(records) and len(used) > _LEARNT_FIELDS
    return Schema(kinds, type_field, learnt=_most_mentioned(used, values, scenarios) if is_wide else None)


def _most_mentioned(fields: list[str], values: dict[str, list[Any]], scenarios: Sequence[Scenario]) -> list[str]:
    """The fields whose values a text quotes more often than another text does; then those with the fewest values."""
    sample = sorted(scenarios, key=lambda scenario: crc32(repr(sorted(scenario.lines)).encode()))[:200]
    spoken = [{term for line in scenario.lines for term in terms(line)} for scenario in sample]
    excess: Counter[str] = Counter()
    for number, scenario in enumerate(sample):
        held = {pair for row in scenario.rows()[:20].tolist() for pair in leaves(scenario.table.records[row])}
        for text, sign in ((spoken[number], 1), (spoken[number - 1], -1)):
            for name in {name for name, value in held if text.issuperset(terms(str(value)) or [""])}:
                excess[name] += sign
    noise = len(sample) ** 0.5

    def priority(name: str) -> tuple[float, int]:
        distinct = len(set(map(str, values[name])))
        return -(max(excess[name], 0) // noise), distinct if distinct > 1 else len(values[name])

    return sorted(sorted(fields, key=priority)[:_LEARNT_FIELDS])


def _is_an_id(name: str, values: list[Any], occurrences: int) -> bool:
    """It is named so, and its values hardly repeat. One that repeats, as a customer's id does, is a category."""
    if not ID_NAME.search(name):
        return False
    distinct = len(set(map(str, values)))
    return name.lower() == "id" or (distinct > 0.9 * len(values) and distinct > 0.1 * occurrences)


def _kind_of_values(name: str, values: list[Any]) -> str:
    if ID_NAME.search(name):
        return CATEGORY
    step = 1 + len(values) // _SAMPLE
    ordered = sorted(values, key=str)
    sample = ordered[::step]
    if sum(number_in(value) is not None for value in sample) > len(sample) / 2:
        return NUMBER
    mostly_different = len(set(map(str, values))) > len(values) / 2
    distinct = set(map(str, sample))
    if mostly_different and sum(len(terms(value)) for value in distinct) >= _TEXT_TERMS * len(distinct):
        return TEXT
    return CATEGORY


def _is_quoted(name: str, scenarios: Sequence[Scenario], tables: Sequence[RecordTable]) -> bool:
    """Whether the texts quote their records' values of an id field.

    A small number may be in a text by chance, so those count only when most texts have one.
    """
    ids_by_table: dict[int, set[Term]] = {}
    for table in tables:
        spelt = [terms(str(value)) for record in table.records for key, value in leaves(record) if key == name]
        ids_by_table[id(table)] = {id_terms[-1] for id_terms in spelt if 0 < len(id_terms) <= 2}
    lines = quoting = distinctive = 0
    for scenario in scenarios:
        for line in scenario.lines:
            quoted = ids_by_table[id(scenario.table)].intersection(terms(line))
            lines += 1
            quoting += bool(quoted)
            distinctive += any(map(_is_distinctive, quoted))
    whole_catalogue = any(len(table.records) > 100 for table in tables)  # whose ids take in every small number
    return distinctive > 0.01 * lines or (quoting > 0.5 * lines and not whole_catalogue)


def _is_distinctive(term: Term) -> bool:
    if isinstance(term, str):
        return not term.isalpha()
    is_a_year = 1900 <= term <= 2100
    return term > 1000 and not is_a_year


def _acting_type(records: list[Leaves], values: dict[str, list[Any]], kinds: dict[str, str]) -> str:
    """Among fields of a few categories that nearly every record has, the one that says which other fields it has.

    Where all records have the same fields, only a name such as "kind" or "event_type" can tell.
    """
    possible = []
    for name, kind in kinds.items():
        if kind == CATEGORY and 0.9 * len(records) <= len(values[name]) <= len(records):
            distinct = len(set(map(str, values[name])))
            if 1 < distinct <= _MOST_TYPES:
                possible.append((distinct, name))
    possible.sort()
    shapes = [frozenset(name for name, _ in record) for record in records] if possible else []
    shapes_vary = _entropy(shapes) > 0.1
    explained = {}
    for distinct, name in possible:
        if shapes_vary and 3 * distinct <= len(
            records
        ):  # with fewer records, any field would seem to explain their shapes
            types = [str(dict(record).get(name)) for record in records]
            explained[name] = _share_explained(shapes, types)
    best = max(explained, key=lambda name: round(explained[name], 1), default=TYPE)
    if explained.get(best, 0) > 0.5:
        return best
    return next((name for _, name in possible if _TYPE_NAME.fullmatch(name)), TYPE)


def _share_explained(shapes: list[frozenset[str]], types: list[str]) -> float:
    """The mutual information of the two, as a share of the entropy of the shapes."""
    shape_entropy = _entropy(shapes)
    joint_entropy = _entropy(list(zip(shapes, types, strict=True)))
    return (shape_entropy + _entropy(types) - joint_entropy) / shape_entropy


def _entropy(outcomes: Sequence[object]) -> float:
    shares = [count / len(outcomes) for count in Counter(outcomes).values()]
    return -sum(share * log(share) for share in shares)
