"""Update sidecars for `annotate --xmp` and `untag`, and say what happens to them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tuplet.photos.sidecars import Change, Sidecars
from tuplet.progress import Progress
from tuplet.text.counting import counted

if TYPE_CHECKING:
    from tuplet.photos.labelling import Annotation


def tagged(annotations: Iterable["Annotation"], sidecars: Sidecars, console: Progress) -> Iterator["Annotation"]:
    """Write each annotation's keywords, and then pass it on."""
    report = _Report(console, sidecars.dry_run)
    photos = 0
    for annotation in annotations:
        report.add(sidecars.write(annotation))
        photos += 1
        yield annotation
    report.finish()
    verb = "would get" if sidecars.dry_run else "got"
    console.note(f"{sidecars.without_keywords:,} of {counted(photos, 'photo')} {verb} no keyword.")


def untag_all(photos: Sequence[str], sidecars: Sidecars, console: Progress) -> None:
    report = _Report(console, sidecars.dry_run)
    for done, photo in enumerate(photos, start=1):
        report.add(sidecars.remove(photo))
        console.update("Reading sidecars", done, len(photos))
    report.finish()


class _Report:
    """Counts the changes to sidecars. In a dry run it lists them too."""

    def __init__(self, console: Progress, dry_run: bool) -> None:
        self._console = console
        self._dry_run = dry_run
        self._count = 0

    def add(self, changes: list[Change]) -> None:
        self._count += len(changes)
        if self._dry_run:
            for change in changes:
                self._console.note(f"{change.sidecar}: {_summary(change)}")

    def finish(self) -> None:
        verb = "Would change" if self._dry_run else "Changed"
        self._console.note(f"{verb} {counted(self._count, 'sidecar')}.")


def _summary(change: Change) -> str:
    added = [f"+{label}" for label in change.added]
    removed = [f"-{label}" for label in change.removed]
    return " ".join(added + removed) or "other metadata than the labels"
