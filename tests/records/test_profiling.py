"""How fields are read, and which is the type."""

import random

import pytest

import tuplet
from tests.records.invented import aligned, words
from tuplet import Aligner
from tuplet.records.profiling import infer_schema
from tuplet.records.scenario import read_scenarios


def schema_of(records, text="hello", **options):
    return infer_schema(list(read_scenarios([{"text": text, "records": records}])), **options)


def test_kinds_of_field_are_inferred():
    shared = {"zip": "007", "kg": "1,200", "price": "$399.00", "at": {"x": 1}}
    records = [
        {"id": n, "eventId": f"e{n}", "user_id": n % 2, "log": f"disk {n} on host is full", **shared} for n in range(6)
    ]
    assert schema_of(records).facts(records[3]) == (
        "",
        (("user_id", "1"), ("zip", "007")),
        (("at.x", 1), ("kg", 1200), ("price", 399)),
        (("log", "disk 3 on host is full"),),
        (),
    )
    assert schema_of(records, "it was e3").facts(records[3]).codes == (("eventId", "e3"),)


def test_an_ignored_object_is_ignored_whole():
    records = [{"part": "pump", "owner": {"name": "Ann", "phones": {"home": 123}}}]
    schema = schema_of(records, ignore=["owner"])
    assert schema.kinds == {"owner": "id", "part": "category"}
    assert schema.facts(records[0]) == ("", (("part", "pump"),), (), (), ())


@pytest.mark.parametrize(
    ("name", "shapes_differ", "found"), [("what", True, True), ("Event", False, True), ("what", False, False)]
)
def test_the_type_field_is_found(name, shapes_differ, found):
    draw, records = random.Random(0), []
    for _ in range(200):
        kind = draw.choice(["sale", "move", "loss"])
        amount = f"{kind}_amount" if shapes_differ else "amount"
        records.append({"site": draw.choice("ab"), name: kind, amount: draw.randint(1, 99)})
    assert (schema_of(records).type_field == name) == found


def test_of_very_wide_records_only_the_mentioned_fields_are_learnt(tmp_path):
    draw, vocabulary, scenarios = random.Random(0), words(30), []
    for _ in range(100):
        records = [
            {f"f{n}": f"{draw.choice(vocabulary)}{'xyz' * (n % 99 > 0)}{n}" for n in range(200)} for _ in range(4)
        ]
        scenarios.append({"text": "{f99} beside {f198}".format(**records[0]), "records": records})
    aligner = Aligner()
    assert sum(ids == [0] for ids in aligned(aligner.fit_align(scenarios))) > 97
    aligner.save(tmp_path / "model")
    (parsed,) = tuplet.load(tmp_path / "model").parse([scenarios[0]["text"]])
    assert len(parsed[0]["record"]) == 12
    assert parsed[0]["record"]["f99"] == scenarios[0]["records"][0]["f99"]
