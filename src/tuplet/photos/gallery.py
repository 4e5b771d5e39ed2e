"""What the gallery holds of each photo. It is one file to share, so more photos get smaller previews."""

import io
import math
import os
from base64 import b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from PIL import Image

from tuplet.parallel.maps import ordered_map
from tuplet.photos.files.decoding import decode
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.keywords import keywords

MOST_PREVIEWS = 10_000
_LARGEST, _SMALLEST = 1280, 112  # pixels along a preview's longer side
_FAINT = 0.02  # the chance under which a label is not worth showing


def gallery(results: Iterable[Mapping[str, Any]], path: Path | None) -> dict[str, Any]:
    """The context of gallery.html."""
    photos = list(map(_entry, results))
    previewed = min(len(photos), MOST_PREVIEWS)
    side = min(_LARGEST, round(_SMALLEST * math.sqrt(MOST_PREVIEWS / max(previewed, 1))))

    def with_pictures(number: int) -> dict[str, Any]:
        image = photos[number]["image"]
        preview = _preview(image, side) if number < previewed else None
        return photos[number] | {"preview": preview, "original": path and _link(image, path)}

    workers = min(os.cpu_count() or 1, 16)
    return {
        "items": ordered_map(with_pictures, range(len(photos)), workers, 4 * workers),
        "settings": {"fields": list(photos[0].get("labels", ())) if photos else []},
        "side": side,
        "without_preview": len(photos) - previewed,
    }


def shown_labels(annotation: Mapping[str, Any]) -> dict[str, list[str]]:
    """By field, what a photo is filed under: the labels of its best tuple, and its keywords."""
    pairs = keywords(annotation)
    if annotation["tuples"] and not annotation["uncertain"]:
        pairs = [*annotation["tuples"][0]["labels"].items(), *pairs]
    labels: dict[str, list[str]] = {field: [] for field in annotation["fields"]}
    for field, label in dict.fromkeys(pairs):
        if label is not None:
            labels[field].append(label)
    return labels


def labelled(annotation: Mapping[str, Any]) -> dict[str, Any]:
    """A photo as photos.js takes it."""
    labels = shown_labels(annotation)
    chances = {
        field: [
            (scored["label"], round(scored["probability"], 3))
            for scored in likeliest
            if scored["probability"] >= _FAINT or scored["label"] in labels[field]
        ]
        for field, likeliest in annotation["fields"].items()
    }
    return {"image": annotation["image"], "uncertain": annotation["uncertain"], "labels": labels, "chances": chances}


def picture(photo: str, side: int, format: str, **settings: int) -> bytes:
    """The photo as a viewer shows it, no longer than `side`, with none of its metadata, such as where it was taken."""
    image = decode(photo, side)
    image.thumbnail((side, side))
    file = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(file, format, **settings)
    return file.getvalue()


def _entry(result: Mapping[str, Any]) -> dict[str, Any]:
    if "tuples" not in result:  # a search's match
        return dict(result)
    tuples = [(list(scored["labels"].values()), scored["probability"]) for scored in result["tuples"]]
    return labelled(result) | {"tuples": tuples}


def _preview(photo: str, side: int) -> str | None:
    try:
        return b64encode(picture(photo, side, "WEBP", quality=50, method=2)).decode()
    except UnreadablePhotoError:
        return None


def _link(photo: str, page: Path) -> str | None:
    """The photo's own file, from the page."""
    try:
        relative = os.path.relpath(photo, page.parent)
    except ValueError:  # it is on another drive
        return None
    return quote(os.fsencode(PurePath(relative).as_posix()))
