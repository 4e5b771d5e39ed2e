"""Files of predictions against files of gold, with figures worked by hand."""

import json

import pytest

from tuplet.errors import InputError
from tuplet.evaluation.files import evaluate

RUNNING = {"predicate": "run", "actor": "dog", "locative": "beach"}


@pytest.fixture
def score(tmp_path):
    def score(predictions, gold):
        for name, lines in (("predictions.jsonl", predictions), ("gold.jsonl", gold)):
            (tmp_path / name).write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
        return evaluate(tmp_path / "predictions.jsonl", [tmp_path / "gold.jsonl"])

    return score


@pytest.mark.parametrize(
    "predicted", [RUNNING, {"labels": RUNNING, "probability": 0.9}, RUNNING | {"probability": 0.9}]
)
def test_a_photos_tuples_may_have_a_probability(score, predicted):
    gold = [{"image": name, "tuples": [RUNNING]} for name in ("a.jpg", "b.jpg")]
    scores = score([{"image": "photos/a.jpg", "tuples": [predicted]}], gold)
    assert (scores["photos"], scores["unanswered"], scores["hit@5"]) == (2, 1, 50)
    assert list(scores["fields"]) == ["predicate", "actor", "locative"]


def test_captions_without_photos_match_on_their_text(score):
    gold = [{"image": "a.jpg", "caption": caption, "tuples": [RUNNING]} for caption in ("A  dog runs", "A pup runs")]
    scores = score([{"caption": "A dog runs", "tuples": [RUNNING]}], gold)
    assert scores == pytest.approx({"captions": 2, "precision": 100, "recall": 50, "f1": 200 / 3, "unanswered": 1})


def test_alignments(score):
    candidates = [{"id": 1, "probability": 0.6}, {"id": 2, "probability": 0.7}]
    predictions = [{"id": "s", "line": 0, "aligned": [1, 2], "candidates": candidates}]
    scores = score(predictions, [{"id": "s", "text": ["one", "two"], "gold": [["2"], [3]]}])
    assert scores == {"lines": 2, "precision": 50, "recall": 50, "f1": 50, "top_k_accuracy": 50, "unanswered": 1}


def test_only_the_best_parse_counts(score):
    ranked = [{"record": {"type": "fire"}}, {"record": {"type": "leak"}}]
    predictions = [{"id": 0, "records": ranked}, {"id": 1, "records": ranked}, {"id": 2, "records": []}]
    gold = [{"record": {"type": kind}} for kind in ("fire", "leak", "fire", "fire")]
    assert score(predictions, gold) == {"lines": 4, "accuracy": 25, "unanswered": 1}


@pytest.mark.parametrize(
    ("prediction", "gold", "message"),
    [
        ({"image": "a.jpg", "tuples": []}, {"image": "b.jpg", "tuples": []}, "The gold has 'b.jpg'"),
        ({"image": "a.jpg", "tuples": []}, {"image": "a.jpg", "tuples": [{"actor": 3}]}, 'line 1, needs "tuples"'),
        ({"id": "a", "aligned": []}, {"id": "b", "gold": []}, "No id in"),
        ({"id": "a", "aligned": []}, {"id": "a", "gold": 3}, "must be a list of record ids"),
        ({"id": "a", "records": ["fire"]}, {"id": "a", "record": {}}, "not in the format of parse"),
    ],
)
def test_files_that_cannot_be_scored_are_refused(score, prediction, gold, message):
    with pytest.raises(InputError, match=message):
        score([prediction], [gold])
