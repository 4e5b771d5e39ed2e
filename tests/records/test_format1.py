"""0.1.0's aligners of `warehouse(120)`, beside its answers for `warehouse(200, seed=1)`. Never rewrite them."""

import json
from pathlib import Path

import pytest

import tuplet
from tests.records.invented import warehouse

FOLDER = Path(__file__).with_name("saved_by_0.1.0")


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_an_old_aligner_gives_its_old_links_and_parses(method, tmp_path):
    old, scenarios = json.loads((FOLDER / f"{method}.json").read_bytes()), warehouse(200, seed=1)
    tuplet.load(FOLDER / f"{method}.safetensors").save(tmp_path / "again")
    for aligner in map(tuplet.load, [FOLDER / f"{method}.safetensors", tmp_path / "again"]):
        results = aligner.align(scenarios)
        assert [result["aligned"] for result in results] == old["aligned"]
        assert [result["candidates"][0]["probability"] for result in results] == pytest.approx(old["best"], abs=1e-4)
        parsed = aligner.parse([scenario["text"] for scenario in scenarios])
        assert [records[0]["record"] for records in parsed] == old["parsed"]
