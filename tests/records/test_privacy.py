"""What a saved aligner must not hold."""

import random

import pytest

from tuplet import Aligner

PARTS = ["boiler", "window", "socket", "roof", "lock", "drain"]
METHODS = ["mixture", "arank", "likelihood"]


def repairs():
    draw, scenarios = random.Random(0), []
    for number in range(120):
        records = [
            {
                "type": "repair",
                "part": part,
                "hours": draw.randint(1, 9),
                "job_id": f"job{number}x{part}",
                "tenant": {"contact": f"flat{number}@example.org", "floor": "ground"},
            }
            for part in draw.sample(PARTS, 3)
        ]
        scenarios.append({"text": f"Please fix the {records[0]['part']} in {records[0]['hours']}", "records": records})
    return scenarios


@pytest.mark.parametrize("method", METHODS)
def test_nothing_of_a_single_text_is_saved(method, tmp_path):
    scenarios = repairs()
    part, hours = scenarios[0]["records"][0]["part"], scenarios[0]["records"][0]["hours"]
    scenarios[0]["text"] = [f"Fix the {part} for Quimby {hours}, on 7700900123", f"The {part}, says Quimby: 7700900123"]
    Aligner(method).fit(scenarios).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes().lower()
    assert b"please" in saved
    for private in (b"quimby", b"7700900123", b"7.7009"):
        assert private not in saved


@pytest.mark.parametrize("method", METHODS)
def test_no_unused_field_is_saved(method, tmp_path):
    Aligner(method, ignore=["tenant.contact"]).fit(repairs()).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert b"boiler" in saved
    assert b"example.org" not in saved
    assert b"xboiler" not in saved


@pytest.mark.parametrize("method", METHODS)
def test_a_value_that_only_one_text_is_offered_is_not_saved(method, tmp_path):
    scenarios = repairs()
    scenarios[0]["records"][0] |= {"part": "Quimby", "hours": 7700900123}
    scenarios[0]["text"] = "Please fix the Quimby in 7700900123"
    Aligner(method, ignore=["tenant"]).fit(scenarios).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes().lower()
    assert b"quimby" not in saved
    assert b"7700900123" not in saved
