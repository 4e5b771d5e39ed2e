"""Notes, warnings and bars."""

import logging
import pickle

import pytest

import tuplet
from tuplet.progress import Progress, as_progress

TEXTS, RECORDS = ["Snow in Oslo"], [{"city": "Oslo"}, {"city": "Bern"}]


def test_by_default_notes_are_logged_and_nothing_is_printed(caplog, capsys):
    with caplog.at_level(logging.INFO, logger="tuplet"):
        tuplet.align(TEXTS, RECORDS)
    assert {record.name for record in caplog.records} == {"tuplet"}
    assert "Linked 1 of 1" in caplog.text
    assert capsys.readouterr() == ("", "")


def test_true_shows_the_notes_on_stderr(capsys):
    tuplet.align(TEXTS, RECORDS, progress=True)
    printed = capsys.readouterr()
    assert "Linked 1 of 1" in printed.err
    assert printed.out == ""


def test_a_bar_is_drawn_for_each_stage_and_gone_at_its_end(capsys):
    progress = as_progress(True)
    progress.update("Reading", 1200)
    progress.update("Fitting", 1, 4)
    pickle.loads(pickle.dumps(progress))
    progress.update("Fitting", 4, 4)
    frames = [frame for frame in capsys.readouterr().err.split("\r") if frame]
    assert frames[0] == "Reading 1,200"
    assert any(frame.startswith("Fitting") and "1/4" in frame for frame in frames)
    assert frames[-1].isspace()


def test_a_skipped_input_warns():
    with pytest.warns(UserWarning, match=r"Skipped a\.jpg: it is empty"):
        Progress().skip("a.jpg", "it is empty")
