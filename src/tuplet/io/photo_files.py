"""Find photos in folders, and match the names that a file gives them."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tuplet.errors import InputError

HEIF_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"})
_DEVELOPED_SUFFIXES = HEIF_SUFFIXES | {
    ".avif",
    ".bmp",
    ".gif",
    ".jfif",
    ".jpe",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
}
_HOUSEKEEPING = frozenset({"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"})

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def find_photos(paths: Paths) -> list[str]:
    """The files named, and the photos under the folders named, as reached from each argument and with "/"."""
    found: dict[Path, str] = {}
    arguments = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    for path in arguments:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        for photo in _walk(path, set()) if path.is_dir() else [path]:
            found.setdefault(photo.absolute(), photo.as_posix())
    if arguments and not found:
        raise InputError(f"There are no photos in {', '.join(map(str, arguments))}.")
    return list(found.values())


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links to folders are followed, once each. A RAW file beside its JPEG is the same photo."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry.name, entry.is_dir())
                for entry in listing
                if not entry.name.startswith(".") and entry.name not in _HOUSEKEEPING
            )
    except PermissionError:
        yield folder  # to be named and skipped, like a photo that cannot be read
        return
    files = [folder / name for name, is_folder in entries if not is_folder]
    developed = {file.stem for file in files if file.suffix.lower() in _DEVELOPED_SUFFIXES}
    for file in files:
        suffix = file.suffix.lower()
        if suffix in _DEVELOPED_SUFFIXES or (suffix in RAW_SUFFIXES and file.stem not in developed):
            yield file
    for name, is_folder in entries:
        if is_folder:
            yield from _walk(folder / name, seen)


def _parts(name: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", name.strip()).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


class NameMatcher:
    """Matches a name to the one of `paths` that it ends, or that ends it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in paths:
            parts = _parts(path)
            self._whole[parts].append(path)
            for start in range(len(parts)):
                self._endings[parts[start:]].append(path)

    def __call__(self, name: str) -> str | None:
        parts = _parts(name)
        found = self._whole.get(parts) or self._endings.get(parts)
        for start in range(1, len(parts)):
            found = found or self._whole.get(parts[start:])
        if found and len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Add its folder to the name.")
        return found[0] if found else None
