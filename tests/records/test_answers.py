"""What settled lines teach about the others."""

import random

import numpy as np
from sklearn.linear_model import LogisticRegression

import tuplet
from tests.records.invented import aligned, words
from tuplet.core.logistic import logistic_regression
from tuplet.records.task import Task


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
