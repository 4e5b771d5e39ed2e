"""Infer a schema from scenarios: each field's kind, which ids the texts quote, and which field is the type."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from math import log
from typing import NamedTuple
from zlib import crc32

from tuplet.records.scenario import Record, RecordTable, Scenario
from tuplet.records.schema import CATEGORY, CODE, ID, ID_NAME, NUMBER, TEXT, TYPE, Leaves, Schema, leaves, number_in
from tuplet.text.terms import Term, terms

_MOST_RECORDS = 20_000  # that are looked at
_MOST_VALUES = 2000  # of a field, which are enough to tell its kind
_MOST_TEXTS = 200  # that are searched for the fields' values
_TEXT_TERMS = 5  # a field whose values mostly differ, and have this many terms on average, is free text
_MOST_TYPES = 1000
_LEARNT_FIELDS = 12  # of records that have over twice as many
_TYPE_NAME = re.compile(r"(?:.*[_ .-])?(?:type|kind|event|action|act|predicate|relation|attribute|slot)", re.IGNORECASE)


class _Profile(NamedTuple):
    """An even sample of the distinct records."""

    records: list[Leaves]
    values: dict[str, list[object]]  # by field
    occurrences: Counter[str]  # by field: its values, counting a record once for each table that has it

    def n_distinct(self, field: str) -> int:
        return len(set(map(str, self.values[field])))


def infer_schema(
    scenarios: Sequence[Scenario],
    ignore: Collection[str] = (),
    type_field: str | None = None,
    record_id: str | None = None,
) -> Schema:
    """The schema that suits these scenarios. The options are those of `Aligner`."""
    tables = list(dict.fromkeys(scenario.table for scenario in scenarios))
    profile = _profile(tables)

    kinds = dict.fromkeys(ignore, ID)
    for field in profile.values:
        if any(field == ignored or field.startswith(f"{ignored}.") for ignored in ignore):
            continue
        if field == record_id or _is_an_id(field, profile):
            kinds[field] = CODE if _is_quoted(field, scenarios, tables) else ID
        else:
            kinds[field] = _kind_of_values(field, profile)

    if type_field is None:
        type_field = _find_type_field(profile, kinds)
    if type_field in ignore:
        type_field = ""
    else:
        kinds.pop(type_field, None)
    return Schema(kinds, type_field, learnt=_fields_to_learn(profile, kinds, scenarios))


def _profile(tables: Sequence[RecordTable]) -> _Profile:
    distinct: dict[int, Record] = {}  # by id(record), since tables share equal records
    repeats: Counter[int] = Counter()
    for table in tables:
        distinct.update(zip(map(id, table.records), table.records, strict=True))
        repeats.update(map(id, table.records))

    profile = _Profile([], defaultdict(list), Counter())
    step = 1 + len(distinct) // _MOST_RECORDS
    for record in islice(distinct.values(), None, None, step):
        pairs = leaves(record)
        profile.records.append(pairs)
        n_repeats = repeats[id(record)]
        for field, value in pairs:
            profile.values[field].append(value)
            profile.occurrences[field] += n_repeats
    return profile


def _is_an_id(field: str, profile: _Profile) -> bool:
    """Whether it is named like an id, and hardly repeats. One that repeats, as a customer's id does, is a category."""
    if not ID_NAME.search(field):
        return False
    if field.lower() == "id":
        return True
    n_distinct = profile.n_distinct(field)
    return n_distinct > 0.9 * len(profile.values[field]) and n_distinct > 0.1 * profile.occurrences[field]


def _kind_of_values(field: str, profile: _Profile) -> str:
    """NUMBER, TEXT or CATEGORY, for a field that is not an id."""
    if ID_NAME.search(field):
        return CATEGORY
    values = profile.values[field]
    step = 1 + len(values) // _MOST_VALUES
    sample = sorted(values, key=str)[::step]
    n_numbers = sum(number_in(value) is not None for value in sample)
    if n_numbers > len(sample) / 2:
        return NUMBER
    if profile.n_distinct(field) <= len(values) / 2:
        return CATEGORY
    texts = set(map(str, sample))
    n_terms = sum(len(terms(text)) for text in texts)
    return TEXT if n_terms >= _TEXT_TERMS * len(texts) else CATEGORY


def _is_quoted(field: str, scenarios: Sequence[Scenario], tables: Sequence[RecordTable]) -> bool:
    """Whether the texts quote their records' values of an id field.

    A small number may be in a text by chance, so those count only when most texts have one.
    """
    id_terms = {table: _id_terms(field, table) for table in tables}
    n_lines = n_quoting = n_distinctive = 0
    for scenario in scenarios:
        for line in scenario.lines:
            quoted = id_terms[scenario.table].intersection(terms(line))
            n_lines += 1
            n_quoting += bool(quoted)
            n_distinctive += any(map(_is_distinctive, quoted))
    has_catalogue = any(len(table.records) > 100 for table in tables)  # whose ids take in every small number
    return n_distinctive > 0.01 * n_lines or (n_quoting > 0.5 * n_lines and not has_catalogue)


def _id_terms(field: str, table: RecordTable) -> set[Term]:
    """The term by which a text would quote each short id, such as the 12 of "AB-12"."""
    id_terms = set()
    for record in table.records:
        for name, value in leaves(record):
            if name == field:
                value_terms = terms(str(value))
                if 0 < len(value_terms) <= 2:
                    id_terms.add(value_terms[-1])
    return id_terms


def _is_distinctive(term: Term) -> bool:
    """Whether a text is unlikely to have this term by chance."""
    if isinstance(term, str):
        return not term.isalpha()
    is_a_year = 1900 <= term <= 2100
    return term > 1000 and not is_a_year


def _find_type_field(profile: _Profile, kinds: Mapping[str, str]) -> str:
    """The field called "type". Or else the one that says which other fields a record has, or is named like a type."""
    if TYPE in profile.values:
        return TYPE
    possible = [field for field, kind in kinds.items() if kind == CATEGORY and _could_be_a_type(field, profile)]
    possible.sort(key=lambda field: (profile.n_distinct(field), field))
    explained = _shares_of_shape_explained(possible, profile)
    if explained:
        best = max(explained, key=lambda field: round(explained[field], 1))  # a near tie goes to the fewer values
        if explained[best] > 0.5:
            return best
    return next(filter(_TYPE_NAME.fullmatch, possible), TYPE)


def _could_be_a_type(field: str, profile: _Profile) -> bool:
    """Whether nearly every record has one value of it, and there are not too many different ones."""
    n_records = len(profile.records)
    return 0.9 * n_records <= len(profile.values[field]) <= n_records and 1 < profile.n_distinct(field) <= _MOST_TYPES


def _shares_of_shape_explained(fields: list[str], profile: _Profile) -> dict[str, float]:
    """I(shape; field) / H(shape) for each field, where a record's shape is its set of fields."""
    # With fewer records to a value, any field would seem to explain their shapes.
    fields = [field for field in fields if 3 * profile.n_distinct(field) <= len(profile.records)]
    if not fields:
        return {}
    shapes = [frozenset(name for name, _ in record) for record in profile.records]
    shape_entropy = _entropy(shapes)
    if shape_entropy <= 0.1:
        return {}
    shares = {}
    for field in fields:
        values = [str(dict(record).get(field)) for record in profile.records]
        joint_entropy = _entropy(list(zip(shapes, values, strict=True)))
        shares[field] = (shape_entropy + _entropy(values) - joint_entropy) / shape_entropy
    return shares


def _entropy(outcomes: Sequence[object]) -> float:
    shares = [count / len(outcomes) for count in Counter(outcomes).values()]
    return -sum(share * log(share) for share in shares)


def _fields_to_learn(profile: _Profile, kinds: Mapping[str, str], scenarios: Sequence[Scenario]) -> list[str] | None:
    """Of very wide records, the fields that the texts mention most, and then those with the fewest values.

    None means that every field is learnt.
    """
    fields = sorted(field for field, kind in kinds.items() if kind != ID)
    n_values = sum(len(profile.values[field]) for field in fields)
    if len(fields) <= _LEARNT_FIELDS or n_values <= 2 * _LEARNT_FIELDS * len(profile.records):
        return None

    sample = sorted(scenarios, key=lambda scenario: crc32(repr(sorted(scenario.lines)).encode()))[:_MOST_TEXTS]
    mentions = _mentions_above_chance(sample)
    noise = len(sample) ** 0.5

    def priority(field: str) -> tuple[float, int]:
        significance = max(mentions[field], 0) // noise
        n_distinct = profile.n_distinct(field)
        if n_distinct <= 1:  # a constant tells no records apart, so it goes last
            n_distinct = len(profile.values[field])
        return -significance, n_distinct

    return sorted(sorted(fields, key=priority)[:_LEARNT_FIELDS])


def _mentions_above_chance(scenarios: Sequence[Scenario]) -> Counter[str]:
    """By field: how many texts quote a value of their own candidates, less how many quote one of another text's."""
    text_terms = [{term for line in scenario.lines for term in terms(line)} for scenario in scenarios]
    mentions: Counter[str] = Counter()
    for number, scenario in enumerate(scenarios):
        nearest_rows = scenario.rows()[:20].tolist()
        pairs = {pair for row in nearest_rows for pair in leaves(scenario.table.records[row])}
        mentions.update(_quoted_fields(pairs, text_terms[number]))
        mentions.subtract(_quoted_fields(pairs, text_terms[number - 1]))
    return mentions


def _quoted_fields(pairs: Collection[tuple[str, object]], text_terms: set[Term]) -> set[str]:
    """The fields with a value whose terms are all in the text."""
    fields = set()
    for field, value in pairs:
        value_terms = terms(str(value))
        if value_terms and text_terms.issuperset(value_terms):
            fields.add(field)
    return fields
