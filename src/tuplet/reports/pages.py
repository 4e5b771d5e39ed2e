"""Results as one HTML file, written as they come. Users' text reaches a page only as JSON, or escaped by Jinja."""

import io
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tuplet.io.results import Layout, json_text
from tuplet.parallel.maps import ordered_map

_THUMBNAIL = 288  # pixels along the longer side


def _script_json(value: Any) -> Markup:
    """Only a "<" can end a script element, or start a comment in one."""
    return Markup(json_text(value).replace("<", "\\u003c"))


_TEMPLATES = Environment(loader=PackageLoader("tuplet.reports"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters["script_json"] = _script_json


def render(results: Iterable[Any], layout: Layout) -> Iterator[str]:
    """The parts of the page that `layout` names."""
    items: Iterable[Any]
    if layout.page == "gallery":
        workers = min(os.cpu_count() or 1, 16)
        items = ordered_map(_with_thumbnail, results, workers, 4 * workers)
    elif layout.page == "alignments":
        items = _with_numbered_records(results)
    else:
        items = (row for result in results for row in layout.rows(result))
    return _TEMPLATES.get_template(f"{layout.page}.html").generate(items=items, columns=list(layout.columns))


def render_inspection(report: Mapping[str, Any]) -> Iterator[str]:
    return _TEMPLATES.get_template("inspection.html").generate(report)


def _with_thumbnail(result: Mapping[str, Any]) -> dict[str, Any]:
    from PIL import Image

    from tuplet.photos.files.decoding import decode
    from tuplet.photos.files.opening import UnreadablePhotoError

    try:
        image = decode(result["image"], _THUMBNAIL)
    except UnreadablePhotoError:
        return {**result, "thumbnail": None}
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    # A new image, so that none of the photo's metadata, such as where it was taken, goes along.
    Image.frombytes("RGB", image.size, image.tobytes()).save(file := io.BytesIO(), "WEBP", quality=60, method=2)
    return {**result, "thumbnail": b64encode(file.getvalue()).decode()}


def _with_numbered_records(results: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each line brings the records that no earlier one had, and its candidates point into the list of them all."""
    numbers: dict[str, int] = {}
    for result in results:
        new, candidates = [], []
        for candidate in result["candidates"]:
            if (key := repr(record := candidate["record"])) not in numbers:
                numbers[key] = len(numbers)
                # As text, since JavaScript would round a long number and reorder numeric keys.
                new.append(
                    [[name, held if isinstance(held, str) else json_text(held)] for name, held in record.items()]
                )
            chosen, words = candidate["id"] in result["aligned"], candidate.get("words", [])
            candidates.append([str(candidate["id"]), candidate["probability"], numbers[key], int(chosen), *words])
        yield {"id": str(result["id"]), "line": result["line"], "text": result["text"], "new": new, "of": candidates}
