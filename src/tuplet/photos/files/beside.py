"""Find the files that belong to a photo, in its own folder."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from tuplet.photos.files.finding import RAW_SUFFIXES


def beside(photo: str | os.PathLike[str], suffix: str) -> list[Path]:
    """Those of NAME.EXT.suffix and NAME.suffix that exist, in that order."""
    found = []
    for base in dict.fromkeys([os.fspath(photo), os.path.splitext(photo)[0]]):
        spellings = [name for name in (base + suffix, base + suffix.upper()) if os.path.isfile(name)]
        found += spellings[:1]  # on some disks the two are one file
    return list(map(Path, found))


class RawTwins:
    """A RAW file beside a developed photo of its name is the same photo. Each folder is listed once."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, dict[str, list[Path]]] = {}

    def of(self, photo: Path) -> list[Path]:
        if photo.suffix.lower() in RAW_SUFFIXES:
            return []
        if photo.parent not in self._by_folder:
            by_stem = self._by_folder[photo.parent] = defaultdict(list)
            with suppress(OSError):
                for name in sorted(os.listdir(photo.parent)):
                    stem, suffix = os.path.splitext(name)
                    if suffix.lower() in RAW_SUFFIXES:
                        by_stem[stem].append(photo.with_name(name))
        return self._by_folder[photo.parent].get(photo.stem, [])

    def sidecars(self, photo: Path) -> list[Path]:
        """The photo's XMP sidecars, and then its twins'."""
        return list(dict.fromkeys(path for file in (photo, *self.of(photo)) for path in beside(file, ".xmp")))
