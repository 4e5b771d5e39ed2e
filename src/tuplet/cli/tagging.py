"""Say what happens to sidecars."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tuplet.photos.sidecars import Sidecars
from tuplet.progress import Progress


def reported(items: Iterable[Any], update: Callable[[Any], Any], console: Progress, dry_run: bool) -> Iterator[Any]:
    """The items, each after its sidecars are updated. A dry run lists every change, and a real one counts them."""
    count = 0
    for item in items:
        for sidecar, added, removed in update(item):
            count += 1
            if dry_run:
                words = [*(f"+{label}" for label in added), *(f"-{label}" for label in removed)]
                console.note(f"{sidecar}: {' '.join(words) or 'other metadata than the labels'}")
        yield item
    console.note(f"{'Would change' if dry_run else 'Changed'} {count:,} sidecar{'s' * (count != 1)}.")


def tagged(annotations: Iterable[Any], sidecars: Sidecars, console: Progress) -> Iterator[Any]:
    """The annotations, each after its keywords are written."""
    photos = 0
    for annotation in reported(annotations, sidecars.write, console, sidecars.dry_run):
        photos += 1
        yield annotation
    verb = "would get" if sidecars.dry_run else "got"
    console.note(f"{sidecars.without_keywords:,} of {photos:,} photo{'s' * (photos != 1)} {verb} no keyword.")
