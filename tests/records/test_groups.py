"""Catalogues and wide joins, whose lines get shortlists."""

import random

import pytest

import tuplet
from tests.records.invented import aligned, warehouse, words


def catalogue(count):
    draw, vocabulary = random.Random(0), words(400)
    return [
        {"name": " ".join(draw.sample(vocabulary, 4)), "part": f"KX-{1000 + n}B", "price": draw.randint(5, 900)}
        for n in range(count)
    ]


def test_a_catalogue_is_matched_through_the_index():
    rows = catalogue(6000)
    texts = [f"we need the {row['name']}" for row in rows[:50]]
    texts += [f"is {row['part'].replace('-', '')} in stock?" for row in rows[50:100]]
    texts += [" ".join(word + "s" for word in row["name"].split()) for row in rows[100:150]]
    results = tuplet.align([*texts, "thanks a lot", ""], rows)
    assert aligned(results) == [[number] for number in range(150)] + [[], []]
    assert max(len(result["candidates"]) for result in results) <= 20


def test_a_line_may_name_more_rows_than_a_shortlist_has():
    rows = [{"item": word} for word in words(1000)]
    (result,) = tuplet.align([", ".join(row["item"] for row in rows[:40])], rows)
    assert sorted(result["aligned"]) == list(range(40))


def test_a_known_link_need_not_be_shortlisted():
    rows = catalogue(400)
    assert aligned(tuplet.align(["thanks", rows[3]["name"]], rows, known=[(0, 0, 77)])) == [[77], [3]]


@pytest.mark.parametrize("at_once", [500_000, 300])
def test_a_wide_window_offers_only_its_own_rows(at_once, monkeypatch):
    monkeypatch.setattr("tuplet.records.portions._LINKS_AT_ONCE", at_once)
    monkeypatch.setattr("tuplet.records.portions._MOST_LEARNT", 2 * at_once)
    products = catalogue(1000)
    rows = [products[time % 1000] | {"time": time} for time in range(3000)]
    times = random.Random(0).sample(range(500, 3000), 100)
    texts = [{"time": time, "text": rows[time - 300]["name"]} for time in times]
    results = tuplet.align(texts, rows, time="time", before=500)
    assert aligned(results) == [[time - 300] for time in times]
    assert all(t - 500 <= c["id"] <= t for t, result in zip(times, results, strict=True) for c in result["candidates"])


def test_two_tables_score_as_the_same_scenarios_do():
    singles = warehouse(300)
    scenarios = [
        {"text": [a["text"], b["text"]], "records": a["records"] + b["records"]}
        for a, b in zip(singles[::2], singles[1::2], strict=True)
    ]
    texts = [{"key": key, "text": s["text"][line]} for line in (0, 1) for key, s in enumerate(scenarios)]
    rows = [record | {"key": key} for key, s in enumerate(scenarios) for record in s["records"]]
    joined, whole = tuplet.align(texts, rows, on="key"), tuplet.align(scenarios)
    for ours, theirs in zip(joined, whole[::2] + whole[1::2], strict=True):
        assert [(c["id"] % 8, c["probability"]) for c in ours["candidates"]] == [
            (c["id"], c["probability"]) for c in theirs["candidates"]
        ]
