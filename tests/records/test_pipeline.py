"""Aligning in parts and chunks."""

import json

from tests.records.invented import warehouse
from tuplet import Aligner
from tuplet.progress import Progress


def test_past_a_size_it_learns_from_a_sample_and_aligns_the_rest_in_order(monkeypatch):
    monkeypatch.setattr("tuplet.records.portions._MOST_LEARNT", 6000)
    monkeypatch.setattr("tuplet.records.portions._LINKS_AT_ONCE", 500)
    scenarios = []
    for n in range(1000):
        lines = [f"saw w{n % 7}x", ""] if n % 2 else [f"saw w{n % 7}x"]
        other = (n + 1 + n % 6) % 7
        scenarios.append({"text": lines, "records": [{"v": f"v{n % 7}"}, {"v": f"v{other}"}]})
    aligner = Aligner()
    results = aligner.fit_align(scenarios, [(999, 0, 1)])
    assert aligner.training["scenarios"] < 400
    assert [(r["id"], r["line"]) for r in results] == [(n, line) for n in range(1000) for line in range(1 + n % 2)]
    assert all(r["aligned"] == ([0] if r["text"] else []) for r in results[:-2])
    assert 1 in results[-2]["aligned"]
    assert [results.layout.json(result) for result in results] == [json.dumps(result) for result in results]


class Updates(Progress):
    def __init__(self):
        self.aligning = []

    def update(self, stage, done, total=None):
        if stage == "Aligning":
            self.aligning.append((done, total))


def test_progress_counts_the_scenarios_and_ends_with_their_total(aligner, monkeypatch):
    monkeypatch.setattr("tuplet.records.portions._LINKS_AT_ONCE", 500)
    monkeypatch.setattr(aligner, "progress", Updates())
    aligner.align(warehouse(50))
    *under_way, last = aligner.progress.aligning
    assert len(under_way) > 1
    assert under_way == sorted(under_way)
    assert last == (50, 50)
