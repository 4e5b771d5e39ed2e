"""How one kind of result becomes rows of a table, a line of JSON, and a page."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tuplet.io.output import json_text

AnyResult: TypeAlias = Any  # a dict, whose keys only the functions of its own layout know
Cells: TypeAlias = tuple[object, ...]  # one row, in the order of the columns


class Page(NamedTuple):
    """`context` makes the variables of the Jinja `template` from the results, and the page's path if it has one."""

    template: str
    context: Callable[[Iterable[AnyResult], Path | None], dict[str, Any]]


class Layout(NamedTuple):
    columns: dict[str, str]  # each column's name, and its Arrow type
    rows: Callable[[AnyResult], Iterable[Cells]]  # one result may take several rows
    page: Page | None = None  # by default, the page shows the table
    json: Callable[[AnyResult], str] = json_text
    title: str = ""  # of the page, where it has more to say than its kind

    def all_rows(self, results: Iterable[AnyResult]) -> Iterator[Cells]:
        for result in results:
            yield from self.rows(result)

    def json_lines(self, results: Iterable[AnyResult]) -> Iterator[str]:
        for result in results:
            yield self.json(result) + "\n"

    def __repr__(self) -> str:
        return f"Layout(columns={list(self.columns)})"
