"""What a command writes, Tuplet reads back."""

import json
from pathlib import Path

import pytest

IDS = ["+33 1", "-x", "@home", "=1+1", "'=quoted", "007"]


@pytest.fixture
def scenarios(tmp_path):
    cities = ["Oslo", "Lima", "Quito", "Hanoi", "Tunis", "Perth"]
    lines = []
    for number, name in enumerate(IDS):
        records = [{"ref": "+1", "city": cities[number]}, {"ref": "-2", "city": cities[number - 1]}]
        gold = ["+1"] if number else ["-2"]  # the first is wrong
        lines.append({"id": name, "text": f"Snow in {cities[number]}", "records": records, "gold": gold})
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return "s.jsonl"


@pytest.mark.parametrize("name", ["links.csv", "links.parquet"])
def test_a_table_of_links_is_scored_and_known(run, scenarios, name):
    run("align", scenarios, "--record-id", "ref", "-o", name)
    scores = json.loads(run("evaluate", name, "--gold", scenarios).stdout)
    assert (scores["f1"], scores["unanswered"]) == (pytest.approx(500 / 6), 0)
    assert "top_k_accuracy" not in scores
    known = run("align", scenarios, "--record-id", "ref", "--known", name).stdout.splitlines()
    assert [json.loads(line)["candidates"][0]["probability"] for line in known] == [1] * len(IDS)


def test_tables_of_photos_and_captions_score_as_their_json_does(run, archive, model):
    gold = {"image": "dog0.jpg", "caption": "A dog runs on the beach, 1990."}
    gold["tuples"] = [{"predicate": "run", "actor": ["dog"], "patient": [], "locative": ["beach", "sand"]}]
    Path("gold.jsonl").write_text(json.dumps(gold), encoding="utf-8")
    for command in (["annotate", archive / "photos", "-m", model], ["extract", archive / "captions.csv"]):
        scores = []
        for name in ("out.jsonl", "out.csv", "out.parquet"):
            run(*command, "-o", name)
            scores.append(json.loads(run("evaluate", name, "--gold", "gold.jsonl").stdout))
        assert scores[0] == scores[1] == scores[2]
        assert scores[0]["precision"] > 0


def test_a_number_too_large_for_a_float_stays_json(run):
    Path("s.jsonl").write_text('{"text": "Oslo", "records": [{"city": "Oslo", "size": 1e999}]}', encoding="utf-8")
    line = json.loads(run("align", "s.jsonl").stdout, parse_constant=pytest.fail)
    assert line["candidates"][0]["record"] == {"city": "Oslo", "size": None}


def test_a_model_replaces_only_a_model(run, scenarios):
    for name in ("other.csv", "thesis"):
        Path(name).write_text("a,b", encoding="utf-8")
        assert "not a Tuplet model" in run("align", scenarios, "--save", name, status=2).stderr
        assert Path(name).read_text(encoding="utf-8") == "a,b"
    for _ in range(2):
        run("align", scenarios, "--save", "model")
