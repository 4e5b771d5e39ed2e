"""Write a photo's likely labels to its XMP sidecars as keywords, and take them out again.

This module finds, reads and writes the files. `keywords.py` chooses the labels, `sidecar_draft.py` decides what becomes
of one sidecar, and `tagging.py` edits its lists of keywords.
"""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tuplet.io.atomic import replacing
from tuplet.io.paths import regular_status
from tuplet.photos import tagging
from tuplet.photos.files.beside import RawTwins, beside, failure_reason
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.files.xmp import NotXmpError, Packet
from tuplet.photos.keywords import DEFAULT_THRESHOLD, keywords
from tuplet.photos.sidecar_draft import Draft, LeftAloneError
from tuplet.progress import SILENT, Progress, as_progress

if TYPE_CHECKING:
    from tuplet.photos.labelling import Annotation


class Change(NamedTuple):
    """The labels that one sidecar gained and lost, each as "field=label". With none, only other metadata changed."""

    sidecar: Path
    added: list[str]
    removed: list[str]

    def __repr__(self) -> str:
        return f"Change(sidecar={str(self.sidecar)!r}, added={self.added}, removed={self.removed})"


class Sidecars:
    """Keeps photos' labels as keywords in their XMP sidecars. The photos themselves are never changed.

    Args:
        threshold: The probability that a label must reach to become a keyword.
        adobe_names: Name a new sidecar NAME.xmp, and not NAME.EXT.xmp.
        dry_run: Return the changes without making them.
        progress: Its `skip` is told of each sidecar that is left alone, because it cannot be read or written or because
            it would hide some of its photo's metadata. By default, that is a warning.
        encoding: The encoding of text in photos that is neither UTF-8 nor marked.

    Attributes:
        without_keywords: How many photos `write` has left with none of Tuplet's keywords.
    """

    def __init__(
        self,
        threshold: float = DEFAULT_THRESHOLD,
        adobe_names: bool = False,
        dry_run: bool = False,
        progress: Progress | bool = False,
        encoding: str = "utf-8-sig",
    ) -> None:
        self.threshold = threshold
        self.adobe_names = adobe_names
        self.dry_run = dry_run
        self.progress = as_progress(progress)
        self.encoding = encoding
        self.without_keywords = 0
        self._twins = RawTwins()
        # a.jpg and a.png cannot both keep their labels in a.xmp, so it belongs to the first photo that uses it.
        self._owners: dict[Path, Path] = {}

    def __repr__(self) -> str:
        return (
            f"Sidecars(threshold={self.threshold}, adobe_names={self.adobe_names}, dry_run={self.dry_run}, "
            f"encoding={self.encoding!r})"
        )

    def write(self, annotation: "Annotation") -> list[Change]:
        """Replace the keywords that Tuplet gave a photo before, and return a change for each sidecar that differs.

        `annotation` is one result of `Annotator.annotate`. An uncertain photo gets no keywords. An image in memory, or
        a photo that has moved since, is skipped.
        """
        image = annotation["image"]
        if not os.path.isfile(image):  # noqa: PTH113, as Path.is_file raises for a name that is too long
            self.progress.skip(image, "it is not a file, so it cannot have a sidecar")
            return []
        labels = keywords(annotation, self.threshold)
        answered = annotation.get("answered", ())
        drafts = self._update(Path(image), lambda draft: draft.tag(labels, answered), create=bool(labels))
        if not any(draft.labels for draft in drafts.values()):
            self.without_keywords += 1
        return _changes(drafts)

    def remove(self, photo: str | os.PathLike[str]) -> list[Change]:
        """Take all that Tuplet wrote out of the sidecars of `photo`, and return the changes.

        A sidecar that Tuplet made, and that nobody has added to, is deleted.
        """
        return _changes(self._update(Path(photo), Draft.untag, create=False))

    def _update(self, photo: Path, edit: Callable[[Draft], None], *, create: bool) -> dict[Path, Draft]:
        """Read, edit and save each of the photo's sidecars, and return the drafts of those that were not skipped."""
        drafts = {}
        for path, photo_files in self._sidecars_of(photo, create).items():
            try:
                draft = Draft(_read(path), photo_files, self.encoding)
                edit(draft)
                if draft.warning:
                    self.progress.skip(str(path), draft.warning)
                if draft.is_changed:
                    self._save(path, draft.content, photo)
            except (LeftAloneError, NotXmpError, UnreadablePhotoError, OSError) as error:
                # A full disk is a TupletError, and so stops the run.
                self.progress.skip(str(path), failure_reason(error))
            else:
                drafts[path] = draft
        return drafts

    def _sidecars_of(self, photo: Path, create: bool) -> dict[Path, list[Path]]:
        """Each sidecar to update, with the files that it describes.

        NAME.EXT.xmp describes one file. NAME.xmp describes both the photo and its RAW twins.
        """
        twins = self._twins.of(photo)
        described = {}
        for twin in twins:
            for path in beside(twin, ".xmp"):
                if path.stem == twin.name:
                    described[path] = [twin]

        own = [path for path in beside(photo, ".xmp") if self._owners.get(path, photo) == photo]
        if create and not own:
            own = [self._new_sidecar(photo)]
        for path in own:
            if path.stem == photo.stem:
                self._owners[path] = photo
                described[path] = [*twins, photo]
            else:
                described[path] = [photo]
        return described

    def _new_sidecar(self, photo: Path) -> Path:
        adobe_name = photo.with_suffix(".xmp")
        if self.adobe_names and adobe_name not in self._owners:
            return adobe_name
        return Path(f"{photo}.xmp")

    def _save(self, path: Path, content: bytes | None, photo: Path) -> None:
        """Write the sidecar, or delete it if `content` is None."""
        if _is_read_only(path):
            raise LeftAloneError("it is read-only")
        if self.dry_run:
            return
        if content is None:
            path.unlink()
            return
        with replacing(path, keep_owner=True, as_private_as=photo) as file:
            file.write(content)


def rejected_keywords(photos: Sequence[str], progress: Progress = SILENT) -> dict[str, list[str]]:
    """By photo, the keywords of Tuplet's that the user has deleted from a sidecar while keeping others."""
    rejected = {}
    twins = RawTwins()
    for done, photo in enumerate(photos, start=1):
        words = []
        for path in twins.sidecars(Path(photo)):
            try:
                words += tagging.rejected_words(Packet(path.read_bytes()))
            except (NotXmpError, OSError):
                continue  # a sidecar that cannot be read rejects nothing
        if words:
            rejected[photo] = list(dict.fromkeys(words))
        progress.update("Looking for deleted keywords", done, len(photos))
    return rejected


def _read(path: Path) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    if not os.path.lexists(path):
        return None
    regular_status(path)  # refuses a pipe, which might never end
    return path.read_bytes()


def _is_read_only(path: Path) -> bool:
    """Root may write to any file, so the owner's permission is checked too."""
    if not path.exists():
        return False
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _changes(drafts: Mapping[Path, Draft]) -> list[Change]:
    changes = []
    for path, draft in drafts.items():
        if draft.is_changed:
            before, after = draft.original_labels, draft.labels
            added = [label for label in after if label not in before]
            removed = [label for label in before if label not in after]
            changes.append(Change(path, added, removed))
    return changes
