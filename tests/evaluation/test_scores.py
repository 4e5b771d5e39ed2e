"""Scores against figures worked by hand."""

import pytest

from tuplet.evaluation.scores import score_extraction, score_photos


def tuples(*texts):
    """Tuples from texts like "run,dog cat,beach"."""
    written = []
    for text in texts:
        predicate, actors, locatives = text.split(",")
        written.append({"predicate": predicate or None, "actor": actors.split(), "locative": locatives.split()})
    return written


def test_photos():
    first = (
        tuples("run,dog,beach", "run,dog,sand", "play,dog,sand", "jump,dog,sand", "sit,dog,sand", "walk,man,sea"),
        tuples("is-running,Dogs man,beach sea", "walks,man,"),
    )
    empty_is_wrong = tuples("sit,cat,"), tuples("sitting,cat,")
    scores = score_photos([first, empty_is_wrong, ([], tuples("run,dog,park"))])
    assert scores["precision"] == pytest.approx(100 * ((1 / 4 + 1) / 3 + 2 / 3 + (1 / 2) / 3) / 3)
    assert scores["recall"] == pytest.approx(100 * ((1 / 2 + 1) / 3 + (1 / 2 + 1) / 3 + (1 / 2) / 2) / 3)
    assert scores["hit@5"] == pytest.approx(100 / 3)


def test_extraction():
    scores = score_extraction(
        [
            (tuples("run,dog,beach", ",cat,"), tuples("are-running,dogs,beach sand", ",cat,")),
            (tuples("be,man,", "sit,man,park"), tuples("is,man,", "sits,man,")),
        ]
    )
    assert scores == pytest.approx({"captions": 2, "precision": 75, "recall": 60, "f1": 200 * 3 / 9})
