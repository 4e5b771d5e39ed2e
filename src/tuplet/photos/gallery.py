"""What the gallery holds of each photo. It is one file to share, so more photos get smaller previews."""

import io
import math
import os
from base64 import b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any, cast
from urllib.parse import quote

from PIL import Image

from tuplet.parallel.maps import ordered_map
from tuplet.photos.files.decoding import decode
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.keywords import keywords
from tuplet.photos.labelling import Annotation, Labelling, Match
from tuplet.photos.layouts import Preview

MOST_PREVIEWS = 10_000
_LARGEST, _SMALLEST = 1280, 112  # pixels along a preview's longer side
_WEBP = {"quality": 50, "method": 2}
_FAINT = 0.02  # the chance under which a label is not worth showing
_MOST_THREADS = 16


def gallery(
    results: Iterable[Annotation | Match], path: Path | None, in_memory: Mapping[str, Preview]
) -> dict[str, object]:
    """The context of gallery.html. `path` is the page's own, and `in_memory` has the pictures that no file has."""
    entries = []
    sources: list[str | bytes | None] = []
    for result in results:
        entries.append(_entry(result))
        sources.append(_source(result, in_memory))
    previewed = min(len(entries), MOST_PREVIEWS)
    side = _preview_side(previewed)

    def with_pictures(number: int) -> dict[str, Any]:
        source = sources[number]
        preview = _preview(source, side) if number < previewed else None
        original = _link(source, path) if path and isinstance(source, str) else None
        return entries[number] | {"preview": preview, "original": original}

    workers = min(os.cpu_count() or 1, _MOST_THREADS)
    fields = list(entries[0].get("labels", ())) if entries else []
    return {
        "items": ordered_map(with_pictures, range(len(entries)), workers, 4 * workers),
        "settings": {"fields": fields},
        "side": side,
        "without_preview": len(entries) - previewed,
    }


def shown_labels(labelling: Labelling) -> dict[str, list[str]]:
    """By field, what a photo is filed under: the labels of its best tuple, and its keywords."""
    pairs: list[tuple[str, str | None]] = []
    if labelling["tuples"] and not labelling["uncertain"]:
        pairs += labelling["tuples"][0]["labels"].items()
    pairs += keywords(labelling)
    labels: dict[str, list[str]] = {field: [] for field in labelling["fields"]}
    for field, label in dict.fromkeys(pairs):
        if label is not None:
            labels[field].append(label)
    return labels


def labelled(annotation: Mapping[str, Any]) -> dict[str, Any]:
    """A photo as photos.js takes it."""
    labels = shown_labels(cast(Labelling, annotation))
    chances = {}
    for field, likeliest in annotation["fields"].items():
        shown = [scored for scored in likeliest if scored["probability"] >= _FAINT or scored["label"] in labels[field]]
        chances[field] = [(scored["label"], round(scored["probability"], 3)) for scored in shown]
    return {"image": annotation["image"], "uncertain": annotation["uncertain"], "labels": labels, "chances": chances}


def picture(photo: str, side: int, format: str, **settings: int) -> bytes:
    """The photo as a viewer shows it, no longer than `side`, with none of its metadata, such as where it was taken."""
    return _thumbnail_file(decode(photo, side), side, format, settings)


def snapshot(image: Image.Image, number: int) -> bytes:
    """A JPEG of an RGB image, which stays as it is. It is as large as a page needs whose photo `number` it is."""
    scale = min(1, _preview_side(number + 1) / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    smaller = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
    return _bare_file(smaller, "JPEG", {"quality": 85})


def _preview_side(photos: int) -> int:
    """The previews of a page together have about as many pixels, however many there are."""
    previewed = min(max(photos, 1), MOST_PREVIEWS)
    return min(_LARGEST, round(_SMALLEST * math.sqrt(MOST_PREVIEWS / previewed)))


def _entry(result: Annotation | Match) -> dict[str, Any]:
    if "tuples" not in result:  # a search's match
        return dict(result)
    annotation = cast(Annotation, result)
    tuples = [(list(scored["labels"].values()), scored["probability"]) for scored in annotation["tuples"]]
    return labelled(annotation) | {"tuples": tuples}


def _source(result: Annotation | Match, in_memory: Mapping[str, Preview]) -> str | bytes | None:
    """Where a result's picture is: the path of its file, the JPEG that was kept of it, or nowhere."""
    if "key" not in result:
        return result["image"]
    kept = in_memory.get(result["image"])
    if kept is None or kept.result != result:
        return None
    return kept.jpeg


def _preview(source: str | bytes | None, side: int) -> str | None:
    """A WebP in base 64, if there is a picture to make it of."""
    if source is None:
        return None
    try:
        image = decode(source, side) if isinstance(source, str) else Image.open(io.BytesIO(source))
    except UnreadablePhotoError:
        return None
    return b64encode(_thumbnail_file(image, side, "WEBP", _WEBP)).decode()


def _thumbnail_file(image: Image.Image, side: int, format: str, settings: Mapping[str, int]) -> bytes:
    image.thumbnail((side, side))
    return _bare_file(image, format, settings)


def _bare_file(image: Image.Image, format: str, settings: Mapping[str, int]) -> bytes:
    """An RGB image's pixels as a file, with none of its metadata."""
    file = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(file, format, **settings)
    return file.getvalue()


def _link(photo: str, page: Path) -> str | None:
    """The address of the photo's own file, relative to the page."""
    try:
        relative = os.path.relpath(photo, page.parent)
    except ValueError:  # it is on another drive
        return None
    return quote(os.fsencode(PurePath(relative).as_posix()))
