"""How one kind of result becomes rows of a table, and a page."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.io.results import json_text


class Page(NamedTuple):
    template: str
    context: Callable[[Iterable[Any], Path | None], dict[str, Any]]  # from the results, and the page's own path


class Layout(NamedTuple):
    columns: dict[str, str]  # each one's Arrow type
    rows: Callable[[Any], Iterable[tuple[Any, ...]]]
    page: Page | None = None  # by default, the table
    json: Callable[[Any], str] = json_text
    title: str = ""  # of the page, where it has more to say than its kind
