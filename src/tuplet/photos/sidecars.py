"""Write a photo's likely labels to its XMP sidecar as keywords, and take them out again.

A sidecar records which plain keywords Tuplet added, and which properties it began, so that only those are ever removed.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.io.atomic import replacing
from tuplet.photos.files.decoding import UnreadablePhotoError
from tuplet.photos.files.metadata import beside, read_embedded
from tuplet.photos.files.xmp import NotXmpError, Packet
from tuplet.photos.keywords import DEFAULT_THRESHOLD, keywords
from tuplet.progress import SILENT, Progress

ROOT = "Tuplet"
_PLAIN, _ADDED, _BEGUN = "dc:subject", "tuplet:Added", "tuplet:Begun"
_HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_PROPERTIES = (_PLAIN, *_HIERARCHIES)
_FILE = "file"  # stands among the begun properties where Tuplet made the sidecar itself


class Change(NamedTuple):
    sidecar: Path
    added: list[str]
    removed: list[str]


@dataclass
class Sidecars:
    """A label is written if its chance reaches `threshold`. With `adobe_names`, a new sidecar is NAME.xmp.

    A photo whose sidecar cannot be read or written goes to `progress.skip`, and the sidecar stays as it was.
    """

    threshold: float = DEFAULT_THRESHOLD
    adobe_names: bool = False
    dry_run: bool = False
    progress: Progress = SILENT
    _owners: dict[Path, str] = field(default_factory=dict, init=False, repr=False)

    def write(self, annotation: Mapping[str, Any]) -> list[Change]:
        """Replace the labels that Tuplet gave this photo before. An uncertain photo gets none."""
        return self._update(annotation["image"], keywords(annotation, self.threshold))

    def remove(self, photo: str | os.PathLike[str]) -> list[Change]:
        """Take out all that Tuplet wrote. A sidecar that it made, and that holds nothing else, is deleted."""
        return self._update(os.fspath(photo), [])

    def _update(self, photo: str, labels: Sequence[tuple[str, str]]) -> list[Change]:
        # a.jpg and a.png cannot both keep their labels in a.xmp.
        existing = [path for path in beside(photo, ".xmp") if self._owners.get(path, photo) == photo]
        short = Path(photo).with_suffix(".xmp")
        fresh = short if self.adobe_names and short not in self._owners else Path(f"{photo}.xmp")
        changes = []
        for path in existing or [fresh] * bool(labels):
            if path.stem == short.stem:
                self._owners[path] = photo
            try:
                changes += self._rewrite(photo, path, labels)
            except (NotXmpError, UnreadablePhotoError, OSError) as error:  # a full disk is none of these, and stops all
                self.progress.skip(str(path), getattr(error, "strerror", None) or str(error))
        return changes

    def _rewrite(self, photo: str, path: Path, labels: Sequence[tuple[str, str]]) -> list[Change]:
        packet = Packet(path.read_bytes() if path.exists() else b"")
        before, state = _our_labels(packet), _state(packet)
        if not (labels or before or _BEGUN in packet or _ADDED in packet):
            return []
        embedded = read_embedded(photo)
        begun = packet.values(_BEGUN) + [_FILE] * (not path.exists())
        _retag(packet, labels, _keywords(embedded.xmp, _PROPERTIES) + [(word,) for word in embedded.keywords], begun)
        if _state(packet) == state:
            return []
        if self.dry_run:
            pass
        elif _FILE in begun and packet.is_empty():
            path.unlink()
        else:
            with replacing(path) as file:
                file.write(bytes(packet))
        after = _our_labels(packet)
        return [Change(path, [w for w in after if w not in before], [w for w in before if w not in after])]


def _retag(
    packet: Packet, labels: Sequence[tuple[str, str]], embedded: list[tuple[str, ...]], begun: list[str]
) -> None:
    for name, mark in _HIERARCHIES.items():
        packet.discard(name, [path for path in packet.values(name) if path.split(mark)[0] == ROOT])
    # A word of Tuplet's that the user has since filed, or put in the photo, is now theirs.
    theirs = {path[-1].casefold() for path in _keywords(packet, _HIERARCHIES) + embedded}
    packet.discard(_PLAIN, [word for word in packet.values(_ADDED) if word.casefold() not in theirs])
    packet.remove(_ADDED)
    packet.remove(_BEGUN)
    if not labels:
        copies = _spelt(_keywords(packet, [name for name in _PROPERTIES if name not in begun]) + embedded)
        for name in _PROPERTIES:
            if name in begun and set(packet.values(name)) <= set(copies[name]):
                packet.remove(name)
        return
    # Photo managers read one of these properties and let it mask the rest, so a new one starts with all keywords.
    for name, copied in _spelt(_keywords(packet, _PROPERTIES) + embedded).items():
        if name not in packet:
            packet.extend(name, copied)
            begun = [*begun, name]
    held = {word.casefold() for word in packet.values(_PLAIN)}
    added = list({label.casefold(): label for _, label in labels if label.casefold() not in held}.values())
    for name, values in ((_PLAIN, added), (_ADDED, added), (_BEGUN, list(dict.fromkeys(begun)))):
        if values:
            packet.extend(name, values)
    for name, mark in _HIERARCHIES.items():
        packet.extend(name, [mark.join(part.replace(mark, "-") for part in (ROOT, *label)) for label in labels])


def _keywords(packet: Packet, names: Iterable[str]) -> list[tuple[str, ...]]:
    """The user's keywords in these properties, each as a path."""
    found = [
        tuple(value.split(_HIERARCHIES[name])) if name in _HIERARCHIES else (value,)
        for name in names
        for value in packet.values(name)
    ]
    return [path for path in found if len(path) == 1 or path[0] != ROOT]


def _spelt(keywords: list[tuple[str, ...]]) -> dict[str, list[str]]:
    """The same keywords as each property would hold them."""
    filed = {part for path in keywords if len(path) > 1 for part in path}
    paths = [path for path in dict.fromkeys(keywords) if len(path) > 1 or path[0] not in filed]
    spelt = {name: [mark.join(path) for path in paths] for name, mark in _HIERARCHIES.items()}
    return {_PLAIN: list(dict.fromkeys(path[-1] for path in keywords)), **spelt}


def _our_labels(packet: Packet) -> list[str]:
    paths = [path.split("|") for path in packet.values("lr:hierarchicalSubject")]
    return ["=".join(path[1:]) for path in paths if path[0] == ROOT]


def _state(packet: Packet) -> list[Any]:
    return [name in packet and sorted(packet.values(name)) for name in (*_PROPERTIES, _ADDED, _BEGUN)]
