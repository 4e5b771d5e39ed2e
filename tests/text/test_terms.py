"""Words, numbers, times and part numbers, as people write them."""

import pytest

from tuplet.text.numbers import read_number
from tuplet.text.terms import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200 at 3.5, or 20%.", (1200, "at", 3.5, "or", 20, "%")),
        ("-4 to minus two, 5-10", (-4, "to", "minus", -2, 5, 10)),
        ("Twenty-one, two thousand five hundred and six", (21, 2506)),
        ("a hundred and then two three", ("a", 100, "and", "then", 2, 3)),
        ("Pink10's CAFÉ 12kg", ("pink10", "s", "cafe", 12, "kg")),
        ("東京は25度", ("東", "京", "は", 25, "度")),
        ("बारिश होगी", ("बारिश", "होगी")),
        ("bays 1,2,3 on the 5th", ("bays", 1, 2, 3, "on", "the", 5)),
        ("-$5.20, a 5-star 2019-2020 season", (-5.2, "a", 5, "star", 2019, 2020, "season")),
        ("12345678901234567890 in 7.1.0", ("12345678901234567890", "in", "7.1.0")),
        ("03/04/2025", (3, 4, 2025)),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        ["8.50", "8,50", "８.５", "8,5"],
        ["1200.5", "1,200.50", "1.200,50", "1 200,50", "1\u202f200,5", "1'200.50"],
        ["1200000", "1.2 million", "1.200.000", "12,00,000"],
        ["family friendly", "familyFriendly", "FamilyFriendly", "family_friendly"],
        ["KX-TGA670B", "KXTGA670B", "kx-tga-670b"],
        ["555-0134", "5550134"],
        ["18:40", "6:40 pm", "6.40 P.M.", "18h40", "18:40:00", "6:40 in the evening"],
        ["00:30", "12:30am", "half past 12 at night"],
        ["2019-03-17", "March 17th, 2019", "Mar. 17 2019", "17/03/2019", "3/17/2019"],
    ],
)
def test_spellings_of_one_thing(spellings):
    assert len(set(map(terms, spellings))) == 1


@pytest.mark.parametrize(
    ("number", "cells"),
    [
        (
            1234.5,
            ["1,234.5", "1.234,5", "1\u00a0234,5", "1 234.50", "$1,234.50", "1234,50 €", "EUR 1234.5", "1.2345E+03"],
        ),
        (-4.5, ["-4.5", "−4,5", "(4.5)", "4.5-", "-$4.50", "$-4.5", "$(4.50)", "-４.５"]),
        (20, ["20%", "+20", "2e+01", " 20 "]),
        (None, ["007", "17-30", "1,2,3", "", "-", "(4", "12 kg", "1e999", "1234567890123456", "+44 7700 900123"]),
    ],
)
def test_cells(number, cells):
    assert [read_number(cell) for cell in cells] == [number] * len(cells)
