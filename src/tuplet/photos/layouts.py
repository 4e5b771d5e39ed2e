"""Photos' results as rows of a table, and as a page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tuplet.photos.labelling import Annotation, Match
from tuplet.results.layout import Layout, Page


class Preview(NamedTuple):
    """The picture of an image that has no file. Another call's image may have the same name, so it knows its result."""

    result: Annotation | Match
    jpeg: bytes


def annotations(fields: Iterable[str]) -> Layout:
    """The layout of `annotate`'s results: a row for each tuple, with a column for each of these fields."""
    labels = dict.fromkeys(fields, "string")
    columns = {"image": "string", "rank": "int32", **labels, "probability": "float64", "uncertain": "bool"}
    return Layout(columns, _tuple_rows, _page({}))


def matches(asked: str) -> Layout:
    """The layout of `search`'s results. `asked` is the search in words, for the page's title."""
    columns = {"image": "string", "probability": "float64"}
    return Layout(columns, _match_rows, _page({}), title=f"Search for {asked}")


def with_previews(layout: Layout, results: Iterable[Annotation | Match], jpegs: Mapping[str, bytes]) -> Layout:
    """The layout, with a page that can show those of `results` that are images in memory."""
    previews = {}
    for result in results:
        name = result["image"]
        if name in jpegs:
            previews[name] = Preview(result, jpegs[name])
    return layout._replace(page=_page(previews))


def question(
    where: Mapping[str, Sequence[str]], texts: Sequence[str], like: Sequence[str], without: Sequence[str]
) -> str:
    """What a search asks, in words for a reader."""
    parts = [f"“{text}”" for text in texts]
    for field, words in where.items():
        parts += [f"{field} {word}" for word in words]
    parts += [f"photos like {Path(photo).name}" for photo in like]
    parts += [f"no {word}" for word in without]
    return ", ".join(parts)


def _tuple_rows(result: Annotation) -> Iterator[tuple[object, ...]]:
    for rank, scored in enumerate(result["tuples"], start=1):
        yield result["image"], rank, *scored["labels"].values(), scored["probability"], result["uncertain"]


def _match_rows(result: Match) -> Iterator[tuple[object, ...]]:
    yield result["image"], result["probability"]


def _page(previews: Mapping[str, Preview]) -> Page:
    return Page("gallery.html", partial(_gallery, previews))


def _gallery(
    previews: Mapping[str, Preview], results: Iterable[Annotation | Match], path: Path | None
) -> dict[str, object]:
    from tuplet.photos.gallery import gallery  # which needs the photos extra

    return gallery(results, path, previews)
