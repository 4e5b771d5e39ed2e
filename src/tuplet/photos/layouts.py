"""Photos' results as rows of a table."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tuplet.results.layout import Layout, Page


def _gallery(results: Iterable[Any], path: Path | None) -> dict[str, Any]:
    from tuplet.photos.gallery import gallery  # which needs the photos extra

    return gallery(results, path)


_GALLERY = Page("gallery.html", _gallery)


def _tuple_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    for rank, scored in enumerate(result["tuples"], start=1):
        yield result["image"], rank, *scored["labels"].values(), scored["probability"], result["uncertain"]


def _match_rows(result: Any) -> Iterator[tuple[Any, ...]]:
    yield result["image"], result["probability"]


def question(where: Mapping[str, list[str]], texts: list[str], like: list[str], without: list[str]) -> str:
    """What a search asks, for a reader."""
    parts = [f"“{text}”" for text in texts]
    parts += [f"{field} {word}" for field, words in where.items() for word in words]
    parts += [f"photos like {Path(photo).name}" for photo in like]
    parts += [f"no {word}" for word in without]
    return ", ".join(parts)


def annotations(fields: Iterable[str]) -> Layout:
    labels = dict.fromkeys(fields, "string")
    columns = {"image": "string", "rank": "int32", **labels, "probability": "float64", "uncertain": "bool"}
    return Layout(columns, _tuple_rows, _GALLERY)


MATCHES = Layout({"image": "string", "probability": "float64"}, _match_rows, _GALLERY)
