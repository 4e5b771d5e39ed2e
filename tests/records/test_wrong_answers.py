"""Kinds of input that must be right under the defaults."""

import random

import pytest

import tuplet
from tests.records.invented import aligned, f1, words
from tuplet import Aligner


@pytest.mark.parametrize("period", [4, 8, 16])
def test_kinds_that_repeat_with_the_position(period):
    draw, verbs, scenarios = random.Random(0), words(period), []
    for number in range(30 * period):
        others = draw.sample([kind for kind in range(period) if kind != number % period], 2)
        records = [{"type": chr(ord("A") + kind) * 2} for kind in [number % period, *others]]
        text = f"it {verbs[number % period]} {draw.choice(['today', 'again', 'a lot'])}"
        scenarios.append({"text": text, "records": records, "gold": [0]})
    assert f1(Aligner().fit_align(scenarios), scenarios) > 99


def test_an_id_that_repeats_is_a_category_whose_words_are_learnt():
    draw, names, scenarios = random.Random(0), words(10), []
    for _ in range(150):
        callers = draw.sample(range(10), 3)
        records = [{"type": "call", "customer_id": f"c{caller}"} for caller in callers]
        scenarios.append({"text": f"{names[callers[0]]} rang about a bill", "records": records, "gold": [0]})
    assert f1(Aligner().fit_align(scenarios), scenarios) > 99


@pytest.mark.parametrize(
    ("field", "stored", "written"),
    [("order_id", "1{:03}", "#1{:03}"), ("id", "AB-{}", "ab{}"), ("orderId", "{}", "no. {}")],
)
def test_records_that_differ_only_by_id(field, stored, written):
    scenarios = [
        {
            "text": f"order {written.format(3 * number + 2)} shipped",
            "records": [{field: stored.format(3 * number + n), "status": "shipped"} for n in (1, 2, 3)],
        }
        for number in range(60)
    ]
    assert aligned(Aligner().fit_align(scenarios)) == [[1]] * 60


@pytest.mark.parametrize("others", [0, 300])
def test_two_events_on_one_thing(others):
    draw, things, scenarios = random.Random(0), ["freezer", "slicer", "mixer", "oven", "fridge"], []
    kinds = ["alarm", "leak", "restart", "overheat"]
    for _ in range(others):
        records = [{"type": draw.choice(kinds), "item": thing} for thing in draw.sample(things, 3)]
        scenarios.append({"text": "The {item} had a {type}".format(**records[0]), "records": records})
    events = [("alarm", "freezer"), ("overheat", "mixer"), ("leak", "freezer")]
    records = [{"type": kind, "item": thing} for kind, thing in events]
    scenarios.append({"text": "The freezer had an alarm and the freezer had a leak", "records": records})
    assert aligned(Aligner().fit_align(scenarios))[-1] == [0, 2]


@pytest.mark.parametrize("coded", [False, True])
def test_a_line_takes_any_number_of_records(coded):
    draw, names, scenarios = random.Random(0), words(30), []
    for count in [14, *(draw.randint(1, 5) for _ in range(300))]:
        items = draw.sample(range(30), count + 4)
        records = [{"item": f"x{item}" if coded else names[item]} for item in items]
        scenarios.append({"text": "Delivered " + ", ".join(names[item] for item in items[:count]), "records": records})
    results = Aligner().fit_align(scenarios)
    assert aligned(results)[0] == list(range(14))
    assert all(candidate["probability"] > 0 for result in results for candidate in result["candidates"])


@pytest.mark.parametrize(
    ("stored", "written", "spread"),
    [
        ("-{:.2f}".format, "{:.2f}".format, 900),
        ("({:.2f})".format, "${:.2f}".format, 900),
        ("${:,.2f}".format, "{:.2f}".format, 9000),
        ("{:.2f}".format, lambda amount: f"{amount:.2f} €".replace(".", ","), 12),
        ("{:.2f}".format, "{:.2f}".format, 1),  # the exact amount, among near ones
    ],
)
def test_amounts(stored, written, spread):
    draw, notes, payments = random.Random(0), [], []
    for day in range(50):
        for cents in draw.sample(range(100 * spread), 4):
            notes.append({"day": day, "text": f"Paid {written(48 + cents / 100)} for supplies"})
            payments.append({"day": day, "amount": stored(48 + cents / 100)})
    assert aligned(tuplet.align(notes, payments, on="day")) == [[number] for number in range(200)]


@pytest.mark.parametrize(
    ("text", "field", "values"),
    [
        ("The bus leaves at 6:40 pm", "leaves", ["06:40", "18:40", "18:04"]),
        ("See you on March 7th", "date", ["2019-03-17", "2019-03-07", "2019-07-03"]),
        ("I want the KXTGA670B", "part", ["KX-TGA670S", "KX-TGA670B", "KX-TG670B"]),
        ("It is family friendly", "feature", ["petFriendly", "familyFriendly", "familyOwned"]),
        ("It cost 399 dollars", "price", ["$39.90", "$399.00", "$398.00"]),
    ],
)
def test_values_as_people_write_them(text, field, values):
    assert aligned(tuplet.align([text], [{field: value} for value in values])) == [[1]]
