"""Say what happens to sidecars."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tuplet.progress import Progress


def reported(items: Iterable[Any], update: Callable[[Any], Any], console: Progress, dry_run: bool) -> Iterator[Any]:
    """The items, each after its sidecars are updated. A dry run lists every change, and a real one counts them."""
    count = 0
    for item in items:
        for sidecar, added, removed in update(item):
            count += 1
            if dry_run:
                console.note(" ".join([f"{sidecar}:", *(f"+{w}" for w in added), *(f"-{w}" for w in removed)]))
        yield item
    console.note(f"{'Would change' if dry_run else 'Changed'} {count:,} sidecar{'s' * (count != 1)}.")
