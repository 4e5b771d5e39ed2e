import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tuplet.errors import InputError, TupletError
from tuplet.review.answers_file import AnswersFile


def opened(tmp_path):
    return AnswersFile(tmp_path / "answers.jsonl", lambda row: row.get("n"))


def say(file, number, word):
    file.change([number], lambda n, rows: [*rows, {"n": n, "word": word}], word)


def test_writers_that_know_nothing_of_each_other_lose_no_answer(tmp_path, rows):
    files = [opened(tmp_path) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: say(files[n % 3], n % 7, f"w{n}"), range(90)))
    assert sorted(row["word"] for row in rows("answers.jsonl")) == sorted(f"w{n}" for n in range(90))


def test_undo_goes_back_step_by_step_and_keeps_rows_about_other_things(tmp_path, rows):
    before = [{"about": "something else"}, {"n": 1, "word": "old"}]
    (tmp_path / "answers.jsonl").write_bytes(b'\xef\xbb\xbf{"about": "something else"}\r\n\r\n{"n": 1, "word": "old"}')
    file = opened(tmp_path)
    say(file, 1, "a")
    say(file, 2, "b")
    assert [file.undo().description, file.undo().description] == ["b", "a"]
    assert rows("answers.jsonl") == before
    with pytest.raises(InputError, match="nothing to undo"):
        file.undo()


def test_undo_leaves_what_another_has_changed_since(tmp_path, rows):
    ours, theirs = opened(tmp_path), opened(tmp_path)
    say(ours, 1, "a")
    say(theirs, 1, "b")
    with pytest.raises(InputError, match="since been changed"):
        ours.undo()
    assert [row["word"] for row in rows("answers.jsonl")] == ["a", "b"]


def test_an_answer_that_could_not_be_written_is_not_remembered(tmp_path, rows, monkeypatch):
    file = opened(tmp_path)
    say(file, 1, "a")

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TupletError, match="No space"):
        say(file, 2, "b")
    assert (list(file.read()), file.last_change, len(rows("answers.jsonl"))) == ([1], "a", 1)


def test_a_file_that_was_broken_by_hand_is_never_replaced(tmp_path):
    file = opened(tmp_path)
    say(file, 1, "a")
    file.path.write_text('{"n": 1, "word": "a"}\n{"n": 2,', encoding="utf-8")
    with pytest.raises(InputError, match="line 2"):
        say(file, 3, "c")
    assert file.path.read_text(encoding="utf-8").endswith('{"n": 2,')
