"""What `describe` says of models whose contents are known. The page is tested with the others, in a browser."""

import json

import numpy as np
import pytest

from tuplet import ChainCRF
from tuplet.io.model_file import BUILT_IN
from tuplet.reports.inspection import describe
from tuplet.reports.report import MOST_LISTED, Report


@pytest.fixture
def report():
    return Report("chain_crf", "A title", with_maps=False)


def test_a_description_is_plain_values_and_has_maps_only_if_asked(tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 4))
    ChainCRF(c1=1.0, c2=1.0).fit(X, np.digitize(X[:, :2], [-1, 0, 1])).save(tmp_path / "crf")
    description = describe(tmp_path / "crf", maps=True)
    assert list(description) == ["kind", "title", "facts", "technical", "tables", "curves", "maps"]
    assert json.loads(json.dumps(description)) == description
    assert [one["title"] for one in description["maps"]] == ["Map: 0", "Map: 1"]
    assert describe(tmp_path / "crf") == description | {"maps": []}


def test_a_built_in_model_brings_its_card():
    description = describe(BUILT_IN / "extractor.safetensors")
    headings = {*description["facts"], *(table["title"] for table in description["tables"])}
    assert description["title"] == "Built-in caption reader"
    assert {"Data", "Limits"} <= headings


def test_ranks_count_the_singular_values(report):
    report.add_ranks({"W": np.diag([10.0, 1.0, 0.0])})
    assert report.tables[0].rows == [["W", "3 × 3", 2, 1]]
    assert report.curves[0].values == [10, 1, 0]


def test_a_long_list_of_labels_is_cut_and_says_so(report):
    n_labels = MOST_LISTED + 5
    weights = np.random.default_rng(0).normal(size=(20, n_labels))
    weights[:, 7] = weights[:, 0]
    report.add_labels("actor", range(n_labels), weights, photos=[3] * n_labels)
    (table,) = report.tables
    label, photos, nearest = table.rows[0]
    assert (label, photos, nearest.split(", ")[0]) == ("0", 3, "7")
    assert len(table.rows) == MOST_LISTED
    assert table.note.startswith("The first 1,000 of 1,005.")
