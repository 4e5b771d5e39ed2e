"""Find photos in folders, and match the names that a file gives them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import translate
from pathlib import PurePath

from tuplet.errors import InputError
from tuplet.io.paths import Paths, absolute, as_list

RAW_SUFFIXES = frozenset(
    """.3fr .arq .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .k25 .kdc .mef .mos .mrw .nef .nrw .orf .ori .pef
    .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f""".split()
)
DEVELOPED_SUFFIXES = frozenset(
    ".apng .avif .bmp .gif .heic .heif .hif .insp .jfif .jif .jpe .jpeg .jpg .mpo .png .tif .tiff .webp".split()
)
# No reader takes these. They are listed so that they are named as skipped, and not passed over as documents are.
_OTHER_SUFFIXES = frozenset(
    ".bpg .exr .hdr .j2k .jp2 .jpf .jpx .jxl .jxr .pbm .pcd .pcx .pgm .pnm .ppm .psb .psd .qoi .tga .wdp .xcf".split()
)
_NEVER_PHOTOS = frozenset(".3gp .aae .avi .db .ini .m4v .mkv .mov .mp4 .mpg .mts .txt .webm .wmv .xmp".split())
_HOUSEKEEPING = frozenset({"@eaDir", "#recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX", "System Volume Information"})


def find_photos(paths: Paths, exclude: Collection[str] = ()) -> list[str]:
    """The files named, and the photos under the folders named, as reached from each argument and with "/".

    `exclude` holds patterns such as "*.png" or "2019/private", for the end of a file's or a folder's path.
    """
    arguments, excluded = [PurePath(path).as_posix() for path in as_list(paths)], _matcher(exclude)
    found: list[str] = []
    for path in arguments:
        if os.path.isdir(path):
            found += [] if excluded(path) else _walk(path, set(), excluded)
        elif not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        elif not (_split(path)[1] in _NEVER_PHOTOS or excluded(path)):  # a shell's * brings videos and sidecars too
            found.append(path)
    if arguments and not found:
        raise InputError(f"There are no photos in {', '.join(arguments[:5])}.")
    if len(arguments) == 1:
        return found
    once: dict[str, str] = {}
    for whole, path in zip(absolute(found), found, strict=True):
        once.setdefault(whole, path)
    return list(once.values())


def _matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    wanted = ["/".join(_parts(pattern)) for pattern in ([patterns] if isinstance(patterns, str) else patterns)]
    regex = re.compile("|".join(translate(f"*/{p}{below}") for p in wanted for below in ("", "/*")), re.IGNORECASE)
    return lambda path: bool(wanted and regex.match("/" + unicodedata.normalize("NFC", path)))


def _split(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.rpartition(".")
    return stem, dot + suffix.lower()


def _walk(folder: str, seen: set[str], excluded: Callable[[str], bool]) -> Iterator[str]:
    """Links to folders are followed, once each. A RAW file beside its JPEG is the same photo."""
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    prefix = "" if folder == "." else folder.rstrip("/") + "/"
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry.name, _is_folder(entry))
                for entry in listing
                if entry.name[0] != "." and entry.name not in _HOUSEKEEPING and not excluded(prefix + entry.name)
            )
    except OSError:
        yield folder  # to be named and skipped, like a photo that cannot be read
        return
    files = [(name, *_split(name)) for name, is_folder in entries if not is_folder]
    developed = {stem for _, stem, suffix in files if suffix in DEVELOPED_SUFFIXES}
    for name, stem, suffix in files:
        is_original = suffix in RAW_SUFFIXES or suffix in _OTHER_SUFFIXES
        if suffix in DEVELOPED_SUFFIXES or (is_original and stem not in developed):
            yield prefix + name
    for name, is_folder in entries:
        if is_folder:
            yield from _walk(prefix + name, seen, excluded)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _parts(name: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", name.strip()).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


class NameMatcher:
    """Matches a name to the one of `paths` that it ends, or that ends it.

    Failing that, it tries any case, as Windows and macOS would, and a RAW file's name finds its developed twin.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._by_stem: dict[str, list[tuple[tuple[str, ...], str]]] = defaultdict(list)
        self._indexes: dict[str, dict[tuple[bool, tuple[str, ...]], list[str]]] = {}
        for path in paths:
            if parts := _parts(path):
                self._by_stem[_split(parts[-1])[0].casefold()].append((parts, path))

    def __call__(self, name: str) -> str | None:
        if not (parts := _parts(name)):
            return None
        stem, suffix = _split(parts[-1])
        index, found = self._index(stem.casefold()), None
        for form in _forms(parts)[: 3 if suffix in RAW_SUFFIXES else 2]:
            keys = [(True, form), (False, form), *((True, form[start:]) for start in range(1, len(form)))]
            found = found or next((index[key] for key in keys if key in index), None)
        if found and len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Add its folder to the name.")
        return found[0] if found else None

    def _index(self, stem: str) -> dict[tuple[bool, tuple[str, ...]], list[str]]:
        """The paths with one stem, by (whether it is the whole path, an ending). Kept only where there are many."""
        if (index := self._indexes.get(stem)) is None:
            index = defaultdict(list)
            for parts, path in self._by_stem.get(stem, []):
                for form in _forms(parts):
                    for key in [(True, form), *((False, form[start:]) for start in range(len(form)))]:
                        index[key].append(path)
            if len(self._by_stem.get(stem, [])) > 1:
                self._indexes[stem] = index
        return index


def _forms(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """As written, in any case, and with any suffix. The marks keep the three apart."""
    folded = [part.casefold() for part in parts]
    return [parts, (*folded[:-1], folded[-1] + "/"), (*folded[:-1], _split(folded[-1])[0] + "//")]
