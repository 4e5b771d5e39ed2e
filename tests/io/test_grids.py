"""From a grid of cells to rows under their header."""

from pathlib import Path

import pytest

from tuplet.errors import InputError
from tuplet.io.grids import GridRow, under_header


def read(*grid, **options):
    """The cells of each row, where the caller wants the column "id"."""
    numbered = [GridRow(line, cells) for line, cells in enumerate(grid, start=1)]
    return [row.cells for row in under_header(Path("a.csv"), numbered, lambda keys: "id" in keys, **options)]


def test_short_rows_are_padded_and_blank_ones_left_out():
    assert read(["ID", "Full-Name"], ["a"], ["", " "]) == [{"id": "a", "full_name": ""}]


def test_columns_of_one_name_are_merged_unless_the_caller_wants_that_column():
    rows = read(["id", "tag", "Tag"], ["a", "x", "y"], ["b", "x", "x"], ["c", "", ""])
    assert [row["tag"] for row in rows] == [["x", "y"], "x", ""]
    with pytest.raises(InputError, match="two columns called id"):
        read(["id", "ID"], ["a", "b"])


@pytest.mark.parametrize(
    ("first", "is_units"),
    [(["", "hh:mm", "kg"], True), (["-", "", "(kg)"], True), (["a", "", "kg"], False), (["", "", "2 kg"], False)],
)
def test_a_row_of_units_is_left_out(first, is_units):
    rows = read(["id", "time", "weight"], first, ["b", "14:05", "3"], ["c", "14:06", "4.5"])
    assert len(rows) == (2 if is_units else 3)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1.200,5", "1,200", "7"], ["1200.5", "1.200", "7"]),
        (["1,2", "3,4,5"], ["1,2", "3,4,5"]),
        (["1,2", "a", "b"], ["1,2", "a", "b"]),
    ],
)
def test_decimal_commas_are_read_only_in_a_column_of_numbers(written, expected):
    rows = read(["id"], *([cell] for cell in written), decimal_commas=True)
    assert [row["id"] for row in rows] == expected
