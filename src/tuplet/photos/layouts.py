"""Photos' results as rows of a table."""

from collections.abc import Iterable, Iterator
from typing import Any

from tuplet.io.results import Layout


def _tuple_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    for rank, scored in enumerate(result["tuples"], start=1):
        yield result["image"], rank, *scored["labels"].values(), scored["probability"], result["uncertain"]


def _match_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    yield result["image"], result["probability"]


def annotations(fields: Iterable[str]) -> Layout:
    labels = dict.fromkeys(fields, "string")
    columns = {"image": "string", "rank": "int32", **labels, "probability": "float64", "uncertain": "bool"}
    return Layout(columns, _tuple_rows, "gallery")


MATCHES = Layout({"image": "string", "probability": "float64"}, _match_rows, "gallery")
