"""Records from lines alone."""

import pandas
import pytest

from tuplet.errors import InputError


def test_parse_gives_combinations_that_training_never_had(aligner):
    moved, sold, nothing = aligner.parse(["we moved the figs to north", "sold 12,345 hats today", " "], k=3)
    assert moved[0]["record"] == {"type": "t1", "item": "F", "to": "p"}
    assert sold[0]["record"] == {"type": "t2", "item": "H", "units": 12345}
    assert nothing == []
    (everything,) = aligner.parse(["we moved the figs to north"], k=1000)
    assert everything[:3] == moved
    assert sum(option["probability"] for option in everything) == pytest.approx(1, abs=1e-3)


def test_parse_gives_no_record_for_a_line_about_something_else(aligner):
    lines = ["lunch was late", "Nice weather today", "we went to the cinema", "Bob says he moved the kites to harbour"]
    *others, moved = aligner.parse(lines)
    assert others == [[], [], []]
    assert moved[0]["record"] == {"type": "t1", "item": "K", "to": "t"}


def test_a_column_with_blanks_is_parsed(aligner):
    column = pandas.Series(["sold 30 kites today", None, float("nan"), pandas.NA])
    assert aligner.parse(column) == [*aligner.parse(["sold 30 kites today"]), [], [], []]


@pytest.mark.parametrize(
    ("lines", "k", "message"),
    [
        ("sold 30 kites", 1, "a list of lines"),
        (pandas.DataFrame({"text": ["sold 30 kites"]}), 1, "one column"),
        (["sold 30 kites", 30], 1, "Line 1 is of type int"),
        (["a" * 10_001], 1, "more than 10,000 characters"),
        (["sold 30 kites"], 0, "k is 0"),
    ],
)
def test_bad_input_names_the_cause(aligner, lines, k, message):
    with pytest.raises(InputError, match=message):
        aligner.parse(lines, k)
