import numpy as np
import pytest

from tuplet.records.mixture import slots
from tuplet.records.schema import Facts


@pytest.mark.parametrize(
    ("number", "value", "expected"),
    [
        (38, 38, slots.EXACT),
        (48.5, -48.5, slots.EXACT),
        (40, 38, slots.NEAREST_TEN),
        (35, 32, slots.UP_TO_FIVE),
        (35, 38, slots.DOWN_TO_FIVE),
        (37, 38, slots.NO_DIFFERENCE - 1),
        (48, 38, slots.RELATIONS - 1),
        (49, 38, -1),
        (np.nan, 38, -1),
    ],
)
def test_how_a_number_relates_to_a_value(number, value, expected):
    assert slots.relation(float(number), float(value)) == expected


def slots_of(field, value):
    parts = slots.record_parts(Facts("event", ((field, value),), (), ()), None)
    return {(part.kind, part.name) for part in parts if part.field == field}


def test_a_name_has_the_same_slots_in_any_field():
    assert slots_of("from", "Ann") == slots_of("to", "Ann") == {(slots.LEARNT, "Ann"), (slots.COPY, "Ann")}


def test_yes_is_learnt_with_its_field_and_spelt_as_its_field():
    assert slots_of("paid", "yes") == {(slots.LEARNT, ("paid", "yes")), (slots.COPY, "paid")}


def test_the_learnt_words_of_free_text_divide_its_weight():
    facts = Facts("event", (), (), (("note", "late train, late bus, 3 taxis"),))
    parts = slots.record_parts(facts, text_words={"late", "bus"})
    shares = {part.name: part.share for part in parts if part.field == "note" and part.kind == slots.LEARNT}
    assert shares == {"late": 0.5, "bus": 0.5}
