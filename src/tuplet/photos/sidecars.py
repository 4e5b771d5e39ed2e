"""Write a photo's likely labels to its XMP sidecar as keywords, and take them out again.

Photo managers prefer a sidecar to the photo, so a new one starts as a copy of all the photo's metadata. It is sealed
with a digest of itself. While the seal holds, nobody else has changed it, and it is simply made afresh or deleted.
"""

import hashlib
import os
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.io.atomic import replacing
from tuplet.io.paths import regular_status
from tuplet.photos import tagging
from tuplet.photos.files.beside import RawTwins, beside
from tuplet.photos.files.keyword_lists import PLAIN, PROPERTIES
from tuplet.photos.files.metadata import Metadata, read_metadata
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.files.xmp import NotXmpError, Packet
from tuplet.photos.keywords import DEFAULT_THRESHOLD, keywords
from tuplet.photos.tagging import BEGUN, Label
from tuplet.progress import SILENT, Progress

_SEAL = "tuplet:Digest"
_BLANK_SEAL = "0" * 32
# One of these stands among the begun properties where Tuplet made the file: as a copy, or, in 0.1.0, of keywords alone.
_MADE_AS_COPY, _MADE_BARE = "copy", "file"


class Change(NamedTuple):
    sidecar: Path
    added: list[str]
    removed: list[str]


class _LeftAloneError(Exception):
    """The message says why."""


@dataclass
class Sidecars:
    """A label is written if its chance reaches `threshold`. With `adobe_names`, a new sidecar is NAME.xmp.

    `encoding` is that of text in photos that is neither UTF-8 nor marked. A sidecar that cannot be read or written, or
    that would hide some of its photo's metadata, goes to `progress.skip`. `without_keywords` counts the photos that
    `write` left with none of Tuplet's.
    """

    threshold: float = DEFAULT_THRESHOLD
    adobe_names: bool = False
    dry_run: bool = False
    progress: Progress = SILENT
    encoding: str = "utf-8-sig"
    without_keywords: int = field(default=0, init=False)
    _owners: dict[Path, Path] = field(default_factory=dict, init=False, repr=False)
    _twins: RawTwins = field(default_factory=RawTwins, init=False, repr=False)

    def write(self, annotation: Mapping[str, Any]) -> list[Change]:
        """Replace the labels that Tuplet gave this photo before. An uncertain photo gets none."""
        labels = keywords(annotation, self.threshold)
        changes, tagged = self._update(Path(annotation["image"]), labels, annotation.get("answered", ()))
        self.without_keywords += not tagged
        return changes

    def remove(self, photo: str | os.PathLike[str]) -> list[Change]:
        """Take out all that Tuplet wrote. A sidecar that it made, and that nobody has added to, is deleted."""
        return self._update(Path(photo), None)[0]

    def _update(
        self, photo: Path, labels: Sequence[Label] | None, answered: Collection[str] = ()
    ) -> tuple[list[Change], bool]:
        """The changes, and whether the photo now has a label. With None for `labels`, no trace of Tuplet stays."""
        changes, tagged = [], False
        for path, files in self._sidecars_of(photo, create=bool(labels)).items():
            try:
                before = _read(path)
                after = self._revised(path, before, files, labels, answered)
                if after != before:
                    self._store(path, after, photo)
            except (_LeftAloneError, NotXmpError, UnreadablePhotoError, OSError) as error:  # a full disk stops all
                self.progress.skip(str(path), getattr(error, "strerror", None) or str(error))
                continue
            old, new = (tagging.our_labels(Packet(content or b"")) for content in (before, after))
            tagged = tagged or bool(new)
            if after != before:
                changes.append(Change(path, [w for w in new if w not in old], [w for w in old if w not in new]))
        return changes, tagged

    def _sidecars_of(self, photo: Path, create: bool) -> dict[Path, list[Path]]:
        """Each sidecar to update, with the files that it speaks for."""
        short = photo.with_suffix(".xmp")
        own = [path for path in beside(photo, ".xmp") if self._owners.get(path, photo) == photo]
        if create and not own:  # a.jpg and a.png cannot both keep their labels in a.xmp
            own = [short if self.adobe_names and short not in self._owners else Path(f"{photo}.xmp")]
        twins = self._twins.of(photo)
        found = {path: [twin] for twin in twins for path in beside(twin, ".xmp") if path.stem == twin.name}
        for path in own:
            if path.stem == short.stem:
                self._owners[path] = photo
            found[path] = [*twins, photo] if path.stem == short.stem else [photo]
        return found

    def _revised(
        self,
        path: Path,
        content: bytes | None,
        files: list[Path],
        labels: Sequence[Label] | None,
        answered: Collection[str],
    ) -> bytes | None:
        """What the sidecar should hold. None is for no file."""
        packet = Packet(content or b"")
        if not (labels or tagging.is_tagged(packet)):
            return content
        if content is None or _is_sealed(content, packet):
            return _sealed_copy(self._metadata(files), labels) if labels else None
        metadata = self._metadata(files)
        if not _is_bare_and_untouched(packet, metadata):
            return _edited(content, metadata, labels, answered)
        if labels and metadata.unread:
            self.progress.skip(str(path), f"it hid the photo's metadata, so it is removed: {metadata.unread[0]}")
            return None
        return _sealed_copy(metadata, labels) if labels else None

    def _metadata(self, files: list[Path]) -> Metadata:
        """The photo's own, without any of Tuplet's marks that were copied into it."""
        metadata = read_metadata(files, self.encoding)
        tagging.take_out_heading(metadata.xmp)
        for name in (*tagging.RECORDS, _SEAL):
            metadata.xmp.remove(name)
        return metadata

    def _store(self, path: Path, content: bytes | None, photo: Path) -> None:
        if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise _LeftAloneError("it is read-only")
        if self.dry_run:
            return
        if content is None:
            path.unlink()
            return
        with replacing(path, keep_owner=True, as_private_as=photo) as file:
            file.write(content)


def rejected_keywords(photos: Sequence[str], progress: Progress = SILENT) -> dict[str, list[str]]:
    """By photo, the keywords of Tuplet's that the user has deleted from a sidecar while keeping others."""
    rejected: dict[str, list[str]] = {}
    twins = RawTwins()
    for done, photo in enumerate(photos, start=1):
        for path in twins.sidecars(Path(photo)):
            with suppress(NotXmpError, OSError):  # then it is nothing that Tuplet wrote and can still read
                for word in tagging.rejected_words(Packet(path.read_bytes())):
                    if word not in rejected.setdefault(photo, []):
                        rejected[photo].append(word)
        progress.update("Looking for deleted keywords", done, len(photos))
    return rejected


def _read(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    regular_status(path)
    return path.read_bytes()


def _would_hide(metadata: Metadata) -> _LeftAloneError:
    return _LeftAloneError(f"it would hide some of the photo's metadata, because {metadata.unread[0]}")


def _sealed_copy(metadata: Metadata, labels: Sequence[Label]) -> bytes:
    if metadata.unread:
        raise _would_hide(metadata)
    packet = metadata.xmp
    packet.extend(BEGUN, [_MADE_AS_COPY])
    tagging.retag(packet, labels, tagging.their_keywords(packet))
    packet.put(_SEAL, [_BLANK_SEAL])
    packet.put(_SEAL, [_digest(bytes(packet))])
    return bytes(packet)


def _is_sealed(content: bytes, packet: Packet) -> bool:
    return any(_digest(content.replace(seal.encode(), _BLANK_SEAL.encode())) == seal for seal in packet.values(_SEAL))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[: len(_BLANK_SEAL)]


def _has_only_keywords(packet: Packet) -> bool:
    return packet.is_empty(apart_from=[*PROPERTIES, *tagging.RECORDS])


def _is_bare(packet: Packet) -> bool:
    """Whether Tuplet made it of keywords alone. Another program may since have dropped the record of that."""
    if BEGUN in packet:
        return _MADE_BARE in packet.values(BEGUN)
    has_records = any(name in packet for name in tagging.RECORDS)
    return not has_records and tagging.is_tagged(packet) and _has_only_keywords(packet)


def _is_bare_and_untouched(packet: Packet, metadata: Metadata) -> bool:
    """Whether it is still no more than Tuplet's labels and the photo's keywords."""
    if _MADE_BARE not in packet.values(BEGUN) or not _has_only_keywords(packet) or tagging.deleted_words(packet):
        return False
    rest = Packet(bytes(packet))
    tagging.untag(rest, tagging.their_keywords(metadata.xmp))
    return rest.is_empty()


def _edited(
    content: bytes, metadata: Metadata, labels: Sequence[Label] | None, answered: Collection[str]
) -> bytes | None:
    """A sidecar that is not Tuplet's alone keeps all that it has."""
    packet = Packet(content)
    in_photo = tagging.their_keywords(metadata.xmp)
    bare = _is_bare(packet)
    made = bare or _MADE_AS_COPY in packet.values(BEGUN)
    if labels and metadata.unread and (bare or not (metadata.has_all_keywords or PLAIN in packet)):
        raise _would_hide(metadata)
    packet.remove(_SEAL)
    if labels is None or not (labels or tagging.deleted_words(packet)):
        tagging.untag(packet, in_photo)
        if made and (packet.is_empty() or packet.facts() == metadata.xmp.facts()):
            return None
    else:
        tagging.retag(packet, labels, in_photo, answered)
    if bare:
        packet.complete(metadata.xmp)
        if _MADE_BARE in packet.values(BEGUN) and not metadata.unread:
            packet.discard(BEGUN, [_MADE_BARE])
            packet.extend(BEGUN, [_MADE_AS_COPY])
    return content if packet.facts() == Packet(content).facts() else bytes(packet)
