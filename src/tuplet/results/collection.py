"""Results as a list that a notebook can show."""

import html
from collections.abc import Iterable
from typing import Any, TypeVar

from tuplet.results.layout import Layout

Result = TypeVar("Result")

_IN_A_NOTEBOOK = 300  # results. A notebook's file holds all that it shows.


class Results(list[Result]):
    """A list that shows as its page in a notebook."""

    def __init__(self, results: Iterable[Result], layout: Layout) -> None:
        super().__init__(results)
        self.layout = layout

    def to_pandas(self) -> Any:
        """A data frame with the columns of the CSV output. It needs pandas."""
        import pandas

        rows = [row for result in self for row in self.layout.rows(result)]
        return pandas.DataFrame(rows, columns=list(self.layout.columns))

    def to_html(self) -> str:
        """The whole page, which needs no other file."""
        from tuplet.results.pages import render

        return "".join(render(self, self.layout))

    def _repr_html_(self) -> str:
        page = html.escape(Results(self[:_IN_A_NOTEBOOK], self.layout).to_html())
        cut = f"<p>The first {_IN_A_NOTEBOOK} of {len(self):,}.</p>" * (len(self) > _IN_A_NOTEBOOK)
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>{cut}'
