"""Tuples in the form that scores compare: lemmas, with one label in each field."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import TypeAlias

from tuplet.captions.targets import role_values
from tuplet.photos.fields import EMPTY, FIELDS, OPTIONAL
from tuplet.text.lemmas import lemma

WrittenTuple: TypeAlias = Mapping[str, object]  # by field: a label, a list of labels, or None
Triple: TypeAlias = tuple[str, ...]  # a lemma for each scored field, of which there are three by default


def scored_fields(fields: Iterable[str]) -> list[str]:
    """A model's fields, less the patient, since a tuple is complete without one. A lone patient is kept."""
    return [name for name in fields if name != OPTIONAL] or [OPTIONAL]


def triples(tuples: Iterable[WrittenTuple], fields: Sequence[str] = FIELDS) -> set[Triple]:
    """The distinct triples of some tuples. One with several actors or locatives stands for each combination."""
    combinations: set[Triple] = set()
    for written in tuples:
        lemmas_by_field = [_lemmas(written, field) for field in fields]
        combinations.update(product(*lemmas_by_field))
    return combinations


def _lemmas(written: WrittenTuple, field: str) -> list[str]:
    return [lemma(field, label) for label in role_values(written, field)] or [EMPTY]
