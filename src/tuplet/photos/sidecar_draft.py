"""Decide what one sidecar should hold. Nothing here writes a file.

Photo managers prefer a sidecar to the photo, so a sidecar hides whatever metadata it lacks. There are three kinds:

    sealed  Tuplet made it as a copy of all the photo's metadata, with a digest of its own bytes. While the digest
            holds, nobody else has changed it, so it is simply made afresh or deleted.
    bare    Tuplet 0.1.0 made it of keywords alone. If it is untouched, it is made afresh or deleted too. If not, it is
            edited, and gains the metadata that it was hiding.
    shared  Any other. Only Tuplet's keywords are edited, and all else is kept.
"""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from tuplet.photos import tagging
from tuplet.photos.files.keyword_lists import KEYWORD_LISTS, PLAIN
from tuplet.photos.files.metadata import Metadata, read_metadata
from tuplet.photos.files.xmp import Fact, Packet
from tuplet.photos.keywords import FieldLabel
from tuplet.photos.tagging import BEGUN, BOOKKEEPING

_SEAL = "tuplet:Digest"
_BLANK_SEAL = "0" * 32  # stands in the seal's place while the digest is taken
# If Tuplet made the file, tuplet:Begun holds one of these.
_MADE_AS_COPY = "copy"
_MADE_BARE = "file"


class LeftAloneError(Exception):
    """A sidecar must not be written. The message says why."""


class Draft:
    """One sidecar in memory. It is parsed once, and then edited by one call of `tag` or `untag`.

    `content` is the file's bytes, with None for no file, both before and after the edit. `photo_files` are the files
    that the sidecar describes. They are read only if their metadata is needed.
    """

    def __init__(self, content: bytes | None, photo_files: Sequence[Path], encoding: str) -> None:
        self.content = content
        self.warning = ""  # for the user, if the edit had to drop the sidecar
        self._original = content
        self._photo_files = photo_files
        self._encoding = encoding
        self._packet = Packet(content or b"")
        self._is_bare = _is_bare(self._packet)
        self.original_labels = self.labels

    @property
    def labels(self) -> list[str]:
        """Tuplet's labels in the sidecar as it now is, each as "field=label"."""
        if self.content is None:
            return []
        return tagging.our_labels(self._packet)

    @property
    def is_changed(self) -> bool:
        return self.content != self._original

    def tag(self, labels: Sequence[FieldLabel], answered: Collection[str]) -> None:
        """Replace Tuplet's labels. The user's deletions are obeyed, except in the `answered` fields."""
        if self._is_ours_alone():
            self._make_afresh(labels)
        elif labels or tagging.deleted_words(self._packet):  # deletions are remembered even while there is no label
            self._retag_in_place(labels, answered)
        elif tagging.is_tagged(self._packet):
            self._untag_in_place()

    def untag(self) -> None:
        """Leave no trace of Tuplet."""
        if self._is_ours_alone():
            self.content = None
        elif tagging.is_tagged(self._packet):
            self._untag_in_place()

    @cached_property
    def _metadata(self) -> Metadata:
        """The photo's own metadata, less anything of Tuplet's that was once copied into the photo."""
        metadata = read_metadata(self._photo_files, self._encoding)
        tagging.take_out_heading(metadata.xmp)
        for name in (*BOOKKEEPING, _SEAL):
            metadata.xmp.remove(name)
        return metadata

    def _is_ours_alone(self) -> bool:
        """Whether nothing of the user's would be lost with the file."""
        return self.content is None or _is_sealed(self.content, self._packet) or self._is_bare_and_untouched()

    def _is_bare_and_untouched(self) -> bool:
        """Whether a bare sidecar is still no more than Tuplet's labels and the photo's keywords."""
        packet = self._packet
        if _MADE_BARE not in packet.values(BEGUN) or not _has_only_keywords(packet) or tagging.deleted_words(packet):
            return False
        rest = packet.copy()
        tagging.untag(rest, self._metadata.xmp)
        return rest.is_empty()

    def _make_afresh(self, labels: Sequence[FieldLabel]) -> None:
        """Become a sealed copy of the photo's metadata with these labels, or no file if there are none."""
        if not labels:
            self.content = None
        elif not self._metadata.unread:
            self._packet = self._metadata.xmp
            self._packet.extend(BEGUN, [_MADE_AS_COPY])
            tagging.retag(self._packet, labels, self._metadata.xmp)
            self.content = _sealed(self._packet)
        elif self._is_bare:
            self.warning = f"it hid the photo's metadata, so it is removed: {self._metadata.unread[0]}"
            self.content = None
        else:
            raise self._would_hide_error()

    def _retag_in_place(self, labels: Sequence[FieldLabel], answered: Collection[str]) -> None:
        if labels and self._keywords_would_hide_metadata():
            raise self._would_hide_error()
        facts_before = self._packet.facts()
        self._packet.remove(_SEAL)
        tagging.retag(self._packet, labels, self._metadata.xmp, answered)
        self._finish_edit(facts_before)

    def _untag_in_place(self) -> None:
        packet = self._packet
        facts_before = packet.facts()
        we_made_it = self._is_bare or _MADE_AS_COPY in packet.values(BEGUN)
        packet.remove(_SEAL)
        tagging.untag(packet, self._metadata.xmp)
        if we_made_it and (packet.is_empty() or packet.facts() == self._metadata.xmp.facts()):
            self.content = None
        else:
            self._finish_edit(facts_before)

    def _finish_edit(self, facts_before: set[Fact]) -> None:
        """Give a bare sidecar the photo's metadata. If the edit changed no fact, the file keeps its very bytes."""
        packet = self._packet
        if self._is_bare:
            packet.complete(self._metadata.xmp)
            if _MADE_BARE in packet.values(BEGUN) and not self._metadata.unread:
                packet.discard(BEGUN, [_MADE_BARE])
                packet.extend(BEGUN, [_MADE_AS_COPY])
        if packet.facts() != facts_before:
            self.content = bytes(packet)

    def _keywords_would_hide_metadata(self) -> bool:
        """A bare sidecar hides all that could not be read. A shared one hides more only if it gains a keyword list."""
        if not self._metadata.unread:
            return False
        if self._is_bare:
            return True
        return PLAIN not in self._packet and not self._metadata.has_all_keywords

    def _would_hide_error(self) -> LeftAloneError:
        return LeftAloneError(f"it would hide some of the photo's metadata, because {self._metadata.unread[0]}")


def _sealed(packet: Packet) -> bytes:
    packet.put(_SEAL, [_BLANK_SEAL])
    packet.put(_SEAL, [_digest(bytes(packet))])
    return bytes(packet)


def _is_sealed(content: bytes, packet: Packet) -> bool:
    for seal in packet.values(_SEAL):
        unsealed = content.replace(seal.encode(), _BLANK_SEAL.encode())
        if _digest(unsealed) == seal:
            return True
    return False


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[: len(_BLANK_SEAL)]


def _is_bare(packet: Packet) -> bool:
    if BEGUN in packet:
        return _MADE_BARE in packet.values(BEGUN)
    if any(name in packet for name in BOOKKEEPING):
        return False
    # Another program may have dropped the bookkeeping when it saved the file.
    return tagging.is_tagged(packet) and _has_only_keywords(packet)


def _has_only_keywords(packet: Packet) -> bool:
    return packet.is_empty(apart_from=[*KEYWORD_LISTS, *BOOKKEEPING])
