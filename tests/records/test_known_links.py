"""Answers in their several forms, which are always obeyed."""

import json

import pandas
import pytest

import tuplet
from benchmarks.common import write_table
from tests.records.invented import aligned
from tuplet.errors import InputError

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


def test_answers_may_be_a_frame():
    frame = pandas.DataFrame({"id": [0, 1, 2], "record_id": [1, None, 3], "settled": True})
    for known in (frame, frame.convert_dtypes(), pandas.DataFrame(ANSWERS)):
        assert aligned(tuplet.align(TEXTS, FRUIT, on="site", known=known)) == [[1], [], [3]]


def test_a_frame_of_results_confirms_its_links():
    results = tuplet.align(TEXTS, FRUIT, on="site")
    confirmed = tuplet.align(TEXTS, FRUIT, on="site", known=results.to_pandas(), threshold=1)
    assert aligned(confirmed) == aligned(results) == [[0, 1], [2], []]


def test_a_pair_is_not_a_link():
    with pytest.raises(InputError, match=r"is \(0, 1\), and must be \(id, line, record id\)"):
        tuplet.align(TEXTS, FRUIT, known=[(0, 1)])
