"""Kinds of input that must be right under the defaults."""

import json
import random

import numpy as np
import pytest

import tuplet
from tests.records.invented import DEPOTS, EXAMPLES, GOODS, aligned, f1, warehouse, words
from tuplet import Aligner
from tuplet.records.matching.scorer import built_in_scorer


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


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("Flight to Zürich was late", [{"city": "Oslo"}, {"city": "Zurich"}]),
        ("大阪で雨が降った", [{"city": "東京"}, {"city": "大阪"}]),
        (
            "the backup ran out of disk space",
            [{"log": "user root has logged in from afar"}, {"log": "backup job failed: no space left on disk"}],
        ),
    ],
)
def test_one_line_is_aligned_by_spelling(text, records):
    (answer,) = Aligner().fit_align([{"text": text, "records": records}])
    assert answer["aligned"] == [1]


def test_one_long_text_beside_one_table():
    scenario = {"text": [f"item w{n} was sold" for n in range(150)], "records": [{"sku": f"w{n}"} for n in range(200)]}
    assert [line["aligned"] for line in Aligner().fit_align([scenario])] == [[n] for n in range(150)]


def test_a_few_dozen_lines_are_enough_to_abstain():
    """A line about other records is not forced onto the candidate that shares a word with it."""
    draw, scenarios = random.Random(0), []
    for number in range(60):
        moves = [(draw.choice(list(GOODS.values())), *draw.sample(list(DEPOTS.values()), 2)) for _ in range(3)]
        records = [{"type": "move", "item": item, "from": start, "to": end} for item, start, end in moves[:2]]
        gold = [] if number % 4 == 0 else [0]
        text = "{} moved from {} to {}".format(*moves[0 if gold else 2])
        scenarios.append({"text": text, "records": records, "gold": gold})
    answers = Aligner().fit_align(scenarios)
    assert sum(not answer["aligned"] for answer in answers[::4]) >= 12
    assert f1(answers, scenarios) > 93


def test_learning_earns_no_trust_from_unrelated_texts():
    related = warehouse(400)
    unrelated = [scenario | {"text": other["text"]} for scenario, other in zip(related, warehouse(400, 1), strict=True)]
    assert Aligner().fit(related).trust > 0.5
    aligner = Aligner()
    aligner.fit_align(unrelated)
    assert aligner.trust < 0.1
    assert aligner.summary.linked < 20


def test_the_scorer_alone_needs_no_compiler(python):
    code = "import sys, tuplet; tuplet.align(*sys.argv[1:]); print('numba' in sys.modules, 'sklearn' in sys.modules)"
    assert python(code, EXAMPLES / "notes.csv", EXAMPLES / "events.csv").split() == ["False", "False"]


def test_robocup(data):
    files = [data / f"robocup/{year}.jsonl" for year in range(2001, 2005)]
    games = [[json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] for path in files]
    answers = [
        line for path in files for line in Aligner().fit([other for other in files if other != path]).align(path)
    ]
    assert f1(answers, [scenario for game in games for scenario in game]) >= 89
    assert min(f1(Aligner().fit_align(game), game) for game in games) >= 86  # half of one game is small talk


@pytest.mark.heavy
def test_the_scorer_agrees_with_lightgbm():
    lightgbm = pytest.importorskip("lightgbm")
    from recipes.scorer import SETTINGS, from_lightgbm

    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 3)).round(1).astype(np.float32)
    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(X, X[:, 0] * X[:, 1] + X[:, 2] > 0), 30)
    logits = from_lightgbm(booster, "abc").logits(dict(zip("abc", X.T, strict=True)))
    np.testing.assert_allclose(logits, booster.predict(X, raw_score=True), atol=1e-4)


def test_the_built_in_scorer_is_monotone():
    from recipes.scorer import AGAINST

    scorer, random = built_in_scorer(), np.random.default_rng(0)
    features = {name: random.choice(edges, 500) for name, edges in scorer.thresholds.items()}
    for name in features:
        change = scorer.logits(features | {name: features[name] + 0.3}) - scorer.logits(features)
        assert (change * (-1 if name in AGAINST else 1)).min() > -1e-5
