"""Catalogues, wide joins and wide records."""

import random

import numpy as np
import pytest

import tuplet
from tests.records.invented import aligned, warehouse, words
from tuplet import Aligner
from tuplet.records.matching.scorer import built_in_scorer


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
