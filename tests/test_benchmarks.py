"""A slice of every benchmark runs, and the docs' tables are the stored results."""

import json
from importlib import import_module

import numpy as np
import pytest
from scipy import stats

from benchmarks import PARTS, common, docs
from benchmarks.common import Score
from benchmarks.summary import Contest

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.filterwarnings("ignore")
def test_a_slice_gives_the_tables_of_the_stored_result(part, data, monkeypatch):
    monkeypatch.setattr(common, "SLICE", True)
    monkeypatch.setenv("TUPLET_DATA", str(data))
    tables = getattr(import_module(f"benchmarks.{PARTS[part]}"), part)()
    assert tables.keys() == json.loads((docs.RESULTS / f"{part}.json").read_bytes())["tables"].keys()
    json.dumps(tables, allow_nan=False)


@pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)
def test_the_docs_show_the_stored_results(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert docs.filled(text, docs.stored()) == text


def test_intervals_agree_with_scipys_and_differences_are_paired():
    values = np.random.default_rng(0).random(300)
    expected = stats.bootstrap([100 * values], np.mean, method="percentile", random_state=0).confidence_interval
    assert Score.ratio(values).cell == pytest.approx([100 * values.mean(), *expected], abs=0.3)
    assert (Score.ratio(values + 0.01) - Score.ratio(values)).cell == [1, 1, 1]


@pytest.mark.parametrize(
    ("ours", "is_time", "peer", "verdict"),
    [
        ([90.0, 88.0, 92.0], False, "high", "**ahead**"),
        ([82.0, 79.0, 85.0], False, "high", "level"),
        ([70.0, 65.0, 75.0], False, "high", "behind"),
        (20.0, True, "low", "**2.0× faster**"),
        (41.0, True, "low", "level"),
        (60.0, True, "low", "1.5× slower"),
    ],
)
def test_the_summary_judges_against_the_best_peer(ours, is_time, peer, verdict):
    row = Contest("A task", ours, {"low": 40.0, "high": [80.0, 78.0, 82.0]}, is_time=is_time).row()
    assert (row["Which is"], row["Tuplet is"]) == (peer, verdict)
