"""Tuples in the form that scores compare: lemmas, with one actor and one locative each."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from tuplet.captions.targets import role_values
from tuplet.photos.fields import EMPTY, FIELDS, OPTIONAL
from tuplet.text.lemmas import lemma

Triple = tuple[str, ...]


def scored_fields(fields: Iterable[str]) -> list[str]:
    """A model's fields, less the patient: a tuple is complete without one."""
    return [name for name in fields if name != OPTIONAL] or [OPTIONAL]


def triples(tuples: Iterable[Mapping[str, Any]], fields: Sequence[str] = FIELDS) -> set[Triple]:
    """A tuple with several actors or locatives stands for each combination. A field with none is EMPTY."""
    return {
        combination
        for written in tuples
        for combination in product(
            *([lemma(name, word) for word in role_values(written, name)] or [EMPTY] for name in fields)
        )
    }
