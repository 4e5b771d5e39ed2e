"""`Results` is a list, and stays `Results`."""

import copy
import json
import pickle
import sys
from pathlib import Path

import pytest

from tuplet import Annotator, align
from tuplet.results.collection import Results
from tuplet.results.layout import Layout

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "operation",
    [
        lambda items: items[1:3],
        lambda items: items[::-2],
        lambda items: items[:0],
        lambda items: items + items,
        lambda items: items + list(items),
        lambda items: items.copy(),
        copy.copy,
        copy.deepcopy,
    ],
)
def test_a_slice_a_sum_or_a_copy_is_results_with_what_a_list_would_hold(results, operation):
    made = operation(results)
    assert type(made) is Results
    assert made is not results
    assert made == operation(list(results))
    assert made.to_pandas().shape == (2 * len(made), 2)


def test_it_is_still_a_list(results):
    assert results[-1] == {"id": 4, "words": ["café", "=1+1"]}
    assert json.loads(json.dumps(results)) == results
    with pytest.raises(TypeError):
        results + tuple(results)


def test_results_with_other_columns_add_up_to_a_plain_list(results):
    others = Results([{"image": "a.jpg"}], results.layout._replace(columns={"image": "string"}))
    both = results + others
    assert type(both) is list
    assert both == [*results, *others]


def assert_pickles(results):
    restored = pickle.loads(pickle.dumps(results))
    assert restored == results
    assert restored.to_pandas().equals(results.to_pandas())
    assert restored.to_html() == results.to_html()


def test_alignments_pickle():
    assert_pickles(align(EXAMPLES / "notes.csv", EXAMPLES / "events.csv", time="time", before="30m")[:4])


def test_annotations_pickle(model, paint, tmp_path):
    assert_pickles(Annotator(model).annotate(paint(tmp_path)))


def test_the_repr_is_short_however_many_and_long_the_results_are(results):
    assert repr(results[:0]) == "Results([])"
    assert repr(results[:1]) == "Results([\n  {'id': 0, 'words': ['café', '=1+1']}\n])"
    many = Results([{"id": 0, "words": ["word"] * 1000}] * 100_000, results.layout)
    assert "99,997 more" in repr(many)
    assert len(repr(many)) < 700


def test_a_notebook_is_told_when_it_gets_only_the_first_results(results):
    assert results._repr_html_().endswith("</iframe>")
    assert Results(list(results) * 100, results.layout)._repr_html_().endswith("<p>The first 300 of 500.</p>")


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        Results([], Layout({}, list)).to_pandas()
