"""Results as a list that also knows how to be a data frame and a page."""

import html
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, SupportsIndex, TypeVar, overload

from tuplet.errors import MissingExtraError
from tuplet.results.layout import Layout

if TYPE_CHECKING:
    import pandas

Result = TypeVar("Result")

_IN_A_NOTEBOOK = 300  # results. A notebook's file holds all that it shows.
_IN_A_REPR = 3  # results
_REPR_WIDTH = 200  # characters of each


class Results(list[Result]):
    """A list of results, which a notebook shows as their page. `layout` says how they become rows and a page.

    A slice, a copy and a sum are `Results` too. Only two `Results` with different columns add up to a plain list,
    since neither's table would hold them all.
    """

    def __init__(self, results: Iterable[Result], layout: Layout) -> None:
        super().__init__(results)
        self.layout = layout

    def to_pandas(self) -> "pandas.DataFrame":
        """A data frame with the columns of the CSV output. It needs pandas."""
        if find_spec("pandas") is None:
            raise MissingExtraError("to_pandas needs pandas, which Tuplet does not bring: pip install pandas")
        import pandas

        return pandas.DataFrame(list(self.layout.all_rows(self)), columns=list(self.layout.columns))

    def to_html(self) -> str:
        """The whole page, which needs no other file."""
        from tuplet.results.pages import render

        return "".join(render(self, self.layout))

    def copy(self) -> "Results[Result]":
        return Results(self, self.layout)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> "Results[Result]": ...

    def __getitem__(self, index: SupportsIndex | slice) -> "Result | Results[Result]":
        if isinstance(index, slice):
            return Results(super().__getitem__(index), self.layout)
        return super().__getitem__(index)

    def __add__(self, other: list[Result]) -> list[Result]:  # type: ignore[override]
        if not isinstance(other, list):
            return NotImplemented
        both = super().__add__(other)
        if isinstance(other, Results) and other.layout.columns != self.layout.columns:
            return both
        return Results(both, self.layout)

    def __repr__(self) -> str:
        if not self:
            return "Results([])"
        lines = [_shortened(repr(result)) for result in self[:_IN_A_REPR]]
        if len(self) > _IN_A_REPR:
            lines.append(f"… and {len(self) - _IN_A_REPR:,} more")
        return "Results([\n  " + ",\n  ".join(lines) + "\n])"

    def _repr_html_(self) -> str:
        page = html.escape(self[:_IN_A_NOTEBOOK].to_html())
        style = "width: 100%; height: 640px; border: 0"
        frame = f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        if len(self) > _IN_A_NOTEBOOK:
            return f"{frame}<p>The first {_IN_A_NOTEBOOK} of {len(self):,}.</p>"
        return frame


def _shortened(text: str) -> str:
    return text if len(text) <= _REPR_WIDTH else f"{text[: _REPR_WIDTH - 1]}…"
