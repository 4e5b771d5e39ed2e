"""Settled lines: they are obeyed, and they teach."""

import json
import random

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import tuplet
from benchmarks.common import write_table
from tests.records.invented import aligned, words
from tuplet.core.logistic import logistic_regression
from tuplet.errors import InputError
from tuplet.records.one_call import Task
from tuplet.records.queue import teaching_order

TEXTS = [{"site": "a", "text": text} for text in ("apples and pears", "some plums", "figs")]
FRUIT = [{"site": site, "item": item} for site, item in zip("aaab", ("apples", "pears", "plums", "figs"), strict=True)]
ANSWERS = [{"id": n, "line": 0, "aligned": ids, "settled": True} for n, ids in enumerate([[1], [], [3]])]


@pytest.mark.parametrize("options", [{}, {"at_least": 2}, {"one_to_one": True, "at_least": 1}, {"threshold": 0}])
def test_a_settled_line_has_exactly_its_links(options):
    results = tuplet.align(TEXTS, FRUIT, on="site", known=ANSWERS, **options)
    assert aligned(results) == [[1], [], [3]]  # the last is outside the join
    assert {c["probability"] for result in results for c in result["candidates"]} == {0, 1}


def test_a_link_that_is_not_settled_rules_out_no_other():
    assert aligned(tuplet.align(TEXTS, FRUIT, on="site", known=[{"id": 0, "aligned": [2]}]))[0] == [0, 1, 2]


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_answers_in_a_file_or_a_table(run, tmp_path, method):
    write_table(tmp_path / "t.csv", TEXTS)
    write_table(tmp_path / "r.csv", FRUIT)
    (tmp_path / "k.jsonl").write_text("\n".join(map(json.dumps, ANSWERS)), encoding="utf-8")
    (tmp_path / "k.csv").write_text("id,record_id,settled\n0,1,TRUE\n1,,yes\n2,3,1\n", encoding="utf-8")
    for name in ("k.jsonl", "k.csv"):
        output = run("align", "t.csv", "--records", "r.csv", "--on", "site", "--method", method, "--known", name).stdout
        assert aligned(map(json.loads, output.splitlines())) == [[1], [], [3]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": 9, "aligned": [], "settled": True}, "no such line"),
        ({"id": 0, "aligned": [8], "settled": True}, "not among its candidates"),
        ({"id": 0, "aligned": [], "settled": "perhaps"}, "must be true, false or blank"),
    ],
)
def test_a_bad_answer_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        tuplet.align(TEXTS, FRUIT, known=[row])


def test_answers_teach_the_other_lines_and_the_saved_model(tmp_path):
    """This user links a product only when the text has its size too."""
    draw, names = random.Random(0), words(400)
    rows = [{"name": name, "size": draw.randint(100, 999)} for name in names]
    texts = [f"about the {row['name']} {row['size'] if n % 2 else ''}" for n, row in enumerate(rows)]
    wanted = [[n] * (n % 2) for n in range(400)]
    task = Task(texts, rows)
    before = list(task.stream())
    assert sum(ids == gold for ids, gold in zip(aligned(before), wanted, strict=True)) < 300
    known = [{"id": n, "aligned": wanted[n], "settled": True} for n in range(30)]
    assert aligned(task.stream(known, save=tmp_path / "model")) == wanted
    assert aligned(tuplet.align(texts, rows, model=tmp_path / "model")) == wanted


def test_the_queue_starts_with_doubtful_lines():
    lines = [{"candidates": [{"probability": 0.5 if n % 10 == 3 else 0.99999}]} for n in range(100)]
    order = teaching_order([*lines, {"candidates": []}])
    assert sorted(order[:10]) == list(range(3, 100, 10))
    assert sorted(order) == list(range(101))


def test_logistic_regression_agrees_with_scikit_learns():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4))
    y = (X @ [3, -2, 0, 1] + random.normal(size=200) > 0).astype(float)
    expected = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(X, y).coef_[0]
    np.testing.assert_allclose(logistic_regression(X, y, np.full(4, 2.0)), expected, atol=2e-3)


def test_a_mixture_that_only_the_answers_trust_is_saved(monkeypatch, tmp_path):
    monkeypatch.setattr("tuplet.records.corrections._earned_trust", lambda spelt, learnt: 0.0)
    scenarios = [
        {"text": f"Landed in {city}", "records": [{"type": kind, "city": city} for kind in ("rumour", "flight")]}
        for city in words(8) * 20
    ]
    known = [{"id": number, "aligned": [1], "settled": True} for number in range(20)]
    assert aligned(tuplet.align(scenarios, known=known, save=tmp_path / "model")) == [[1]] * 160
    assert aligned(tuplet.align(scenarios, model=tmp_path / "model")) == [[1]] * 160


def test_answers_teach_the_codes_of_a_small_table():
    names = words(4)
    texts = [f"the {names[number % 4]} broke again" for number in range(80)]
    known = [{"id": number, "aligned": [number % 4], "settled": True} for number in range(16)]
    results = tuplet.align(texts, [{"part": code} for code in ("xx", "yy", "zz", "ww")], known=known)
    assert aligned(results) == [[number % 4] for number in range(80)]
