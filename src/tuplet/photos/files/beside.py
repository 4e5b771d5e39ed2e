"""Find the files that belong to a photo, in its own folder."""

import os
from collections import defaultdict
from pathlib import Path

from tuplet.photos.files.finding import RAW_SUFFIXES


def beside(photo: str | os.PathLike[str], suffix: str) -> list[Path]:
    """Those of NAME.EXT.suffix and NAME.suffix that exist, in that order. The suffix may be in capitals."""
    with_extension = os.fspath(photo)
    without_extension, _ = os.path.splitext(with_extension)
    paths = []
    for base in dict.fromkeys([with_extension, without_extension]):
        for name in (base + suffix, base + suffix.upper()):
            if os.path.isfile(name):
                paths.append(Path(name))
                break  # on some disks the two spellings are one file
    return paths


def failure_reason(error: Exception) -> str:
    """Why a file could not be used, without the number and the path that an OSError's own text repeats."""
    return getattr(error, "strerror", None) or str(error)


class RawTwins:
    """Finds a photo's twins: the RAW files of the same name beside it, which are the same photo undeveloped.

    Each folder is listed once.
    """

    def __init__(self) -> None:
        self._by_folder: dict[Path, dict[str, list[Path]]] = {}

    def of(self, photo: Path) -> list[Path]:
        """The photo's twins. A RAW file itself has none."""
        if photo.suffix.lower() in RAW_SUFFIXES:
            return []
        folder = photo.parent
        if folder not in self._by_folder:
            self._by_folder[folder] = _raw_files_by_stem(folder)
        return self._by_folder[folder].get(photo.stem, [])

    def sidecars(self, photo: Path) -> list[Path]:
        """The photo's XMP sidecars, and then its twins'."""
        paths = beside(photo, ".xmp")
        for twin in self.of(photo):
            paths += beside(twin, ".xmp")
        return list(dict.fromkeys(paths))


def _raw_files_by_stem(folder: Path) -> dict[str, list[Path]]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    by_stem = defaultdict(list)
    for name in names:
        stem, suffix = os.path.splitext(name)
        if suffix.lower() in RAW_SUFFIXES:
            by_stem[stem].append(folder / name)
    return by_stem
