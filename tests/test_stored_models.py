"""Models in each format, which every later version must open whole. Never write these files again."""

from pathlib import Path

import numpy as np
import pytest

from tuplet import load
from tuplet.reports.inspection import describe

FORMAT_1, FORMAT_2 = Path(__file__).with_name("format1"), Path(__file__).with_name("format2")


@pytest.fixture(params=[FORMAT_1, FORMAT_2], ids=lambda folder: folder.name)
def folder(request):
    return request.param


def test_estimators(folder):
    crf, ranker = load(folder / "chain_crf.safetensors"), load(folder / "candidate_ranker.safetensors")
    assert crf.predict(np.eye(3)).tolist() == [["a", 1], ["b", 2], ["c", 2]]
    assert ranker.predict(np.eye(3)).tolist() == ["a", "b", "c"]
    assert crf.set_params(warm_start=True).fit(np.eye(3), crf.predict(np.eye(3))).c1_ == 0.5


@pytest.mark.parametrize("name", ["aligner", "aligner_arank"])
def test_aligners(folder, name):
    aligner, records = load(folder / f"{name}.safetensors"), [{"type": kind, "unit": "u1"} for kind in ("fire", "leak")]
    assert aligner.align([{"text": "unit1 drips", "records": records}])[0]["aligned"] == [1]
    assert aligner.parse(["unit1 drips"])[0][0]["record"] == records[1]


@pytest.mark.heavy
def test_annotator(folder, samples):
    (result,) = load(folder / "annotator.safetensors").annotate(samples / "chelsea.png")
    assert result["tuples"][0]["labels"] == {"predicate": "rest", "actor": "cat", "locative": "carpet"}
    assert len(result["fields"]["locative"]) == 1  # the other was dropped


@pytest.mark.heavy
def test_extractor():
    ((found,),) = load(FORMAT_1 / "extractor.safetensors").predict(["A dog runs on the beach"])
    assert (found["predicate"], found["actor"], found["locative"]) == ("run", ["dog"], ["beach"])


def test_each_can_be_inspected(folder):
    for path in folder.iterdir():
        assert describe(path)["kind"] == path.stem.removesuffix("_arank")
