"""Aligner: its methods, its options and its state."""

import pickle
import random

import pytest

import tuplet
from tests.records.invented import f1, warehouse
from tuplet import Aligner
from tuplet.errors import InputError


@pytest.mark.parametrize(("method", "floor"), [("mixture", 97), ("arank", 85), ("likelihood", 85)])
def test_each_method_learns_and_survives_saving(method, floor, tmp_path):
    fitted = Aligner(method).fit(warehouse(500))
    fitted.save(tmp_path / "m")
    test = warehouse(100, seed=1)
    results = fitted.align(test)
    assert f1(results, test) > floor
    assert tuplet.load(tmp_path / "m").align(test) == results
    assert pickle.loads(pickle.dumps(fitted)).align(test) == results


def test_gold_and_ids_change_nothing():
    leaking = warehouse(150)
    for scenario in leaking:
        for number, record in enumerate(scenario["records"]):
            record["id"] = f"{scenario['text']} {number}" if number in scenario["gold"] else ""
        scenario["gold"] = "?"

    def probabilities(scenarios):
        return [[c["probability"] for c in line["candidates"]] for line in Aligner().fit_align(scenarios)]

    assert probabilities(leaking) == probabilities(warehouse(150))


def test_the_papers_rules():
    train = warehouse(400)
    records = [{"type": "t1", "item": "B", "to": "q"}, {"type": "t2", "item": "C", "units": 70}]
    absent = [{"text": "we moved the apples to north", "records": records}]
    assert Aligner("arank", negatives=20).fit(train).align(absent)[0]["aligned"] == []
    assert Aligner("arank", rule="candidates").fit(train).align(absent)[0]["aligned"] == [0]
    assert Aligner("arank", rule="candidates", together=["t1", "t2"]).fit(train).align(absent)[0]["aligned"] == [0, 1]
    assert Aligner("arank", rule="candidates", drop={"to": "q"}).fit(train).align(absent)[0]["aligned"] == [1]


def test_known_links_settle_what_the_data_cannot():
    records = [{"type": "x", "v": "p"}, {"type": "y", "v": "q"}]
    scenarios = [{"text": text, "records": records} for text in ["it went up", "down it fell"] * 30]
    for up in (0, 1):
        known = [(number, 0, (up + number) % 2) for number in range(20)]
        assert [line["aligned"] for line in Aligner().fit_align(scenarios, known)] == [[up], [1 - up]] * 30
    with pytest.raises(InputError, match="not among its candidates"):
        Aligner().fit(scenarios, [(0, 0, 7)])


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_the_order_of_the_file_changes_nothing(method):
    draw, scenarios = random.Random(0), warehouse(150)
    for scenario in scenarios:
        scenario["records"] = [record | {"ref": f"r {n}"} for n, record in enumerate(scenario["records"])]
    shuffled = [s | {"records": draw.sample(s["records"], 4)} for s in draw.sample(scenarios, len(scenarios))]

    def probabilities(given):
        results = Aligner(method, record_id="ref", ignore=["ref"]).fit_align(given)
        return {
            (r["id"], c["id"]): (c["probability"], c["id"] in r["aligned"]) for r in results for c in r["candidates"]
        }

    assert probabilities(shuffled) == probabilities(scenarios)


def test_one_type_in_together_is_not_read_as_letters():
    assert Aligner("arank", together="wind").ranker_options.together == ["wind"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"method": "svm"}, "no method 'svm'"), ({"rule": "best"}, "no rule 'best'"), ({"C": 1}, "belong to the methods")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Aligner(**options)


def test_a_refused_fit_leaves_the_aligner_as_it_was():
    scenarios = [{"text": "the pump", "records": [{"kind": "fault", "part": "pump"}]}]
    aligner = Aligner(type_field="kind").fit(scenarios)
    with pytest.raises(InputError, match="No record has the field 'kind'"):
        aligner.fit([{"text": "the pump", "records": [{"site": "north"}]}])
    assert aligner.kinds == {"part": "category"}


def test_reprs_show_the_options_and_the_state():
    aligner = Aligner(ignore="site", at_most=1, threshold=0.5)
    assert repr(aligner) == "<Aligner('mixture', ignore=['site'], at_most=1, threshold=0.5): not fitted>"
    aligner.fit_align({"text": ["the pump", "lunch"], "records": [{"part": "pump"}, {"part": "valve"}]})
    assert repr(aligner).endswith("): fitted to 2 lines, trust 0%>")
    assert repr(aligner.summary) == "Summary(lines=2, linked=1, links=1, threshold=0.5, trust=0.00)"
