"""Find photos in folders, and match the names that a file gives them."""

import fnmatch
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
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
_ORIGINAL_SUFFIXES = RAW_SUFFIXES | _OTHER_SUFFIXES
_NEVER_PHOTOS = frozenset(".3gp .aae .avi .db .ini .m4v .mkv .mov .mp4 .mpg .mts .txt .webm .wmv .xmp".split())
_HOUSEKEEPING = frozenset({"@eaDir", "#recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX", "System Volume Information"})

_Components = tuple[str, ...]  # of a path: its folders, and then its file's name
_Spelling = Callable[[_Components], _Components]  # makes equal the paths that should match


def find_photos(paths: Paths, exclude: Collection[str] = ()) -> list[str]:
    """The files that are named, and the photos under the folders that are named, each once.

    Each path starts as its argument does, and has "/" between its parts. `exclude` holds patterns such as "*.png" or
    "2019/private", for the end of a file's or a folder's path.
    """
    arguments = [PurePath(path).as_posix() for path in as_list(paths)]
    is_excluded = _exclusion_test(exclude)
    photos: list[str] = []
    for path in arguments:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        if is_excluded(path):
            continue
        if os.path.isdir(path):
            photos += _walk(path, is_excluded, visited=set())
        elif _suffix(path) not in _NEVER_PHOTOS:  # a shell's * brings videos and sidecars too
            photos.append(path)
    if arguments and not photos:
        raise InputError(f"There are no photos in {', '.join(arguments[:5])}.")
    if len(arguments) == 1:  # only arguments that overlap can repeat a photo
        return photos
    return _without_repeats(photos)


def _exclusion_test(patterns: Collection[str]) -> Callable[[str], bool]:
    """A function that says whether a path, or a folder above it, ends in one of the patterns, in any case."""
    if isinstance(patterns, str):
        patterns = [patterns]
    expressions = []
    for pattern in patterns:
        ending = "/".join(_components(pattern))
        if ending:
            expressions += [fnmatch.translate(f"*/{ending}"), fnmatch.translate(f"*/{ending}/*")]
    if not expressions:
        return lambda path: False
    regex = re.compile("|".join(expressions), re.IGNORECASE)
    return lambda path: bool(regex.match("/" + unicodedata.normalize("NFC", path)))


def _walk(folder: str, is_excluded: Callable[[str], bool], visited: set[str]) -> Iterator[str]:
    """A folder's photos, and then those of its subfolders. Links to folders are followed, once each."""
    real_path = os.path.realpath(folder)
    if real_path in visited:
        return
    visited.add(real_path)
    try:
        files, subfolders = _listing(folder, is_excluded)
    except OSError:
        yield folder  # to be named and skipped, like a photo that cannot be read
        return
    yield from _photos_among(files)
    for subfolder in subfolders:
        yield from _walk(subfolder, is_excluded, visited)


def _listing(folder: str, is_excluded: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """The sorted paths of a folder's files, and of its subfolders, less those that are hidden or excluded."""
    prefix = "" if folder == "." else folder.rstrip("/") + "/"
    files, subfolders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            path = prefix + entry.name
            if entry.name.startswith(".") or entry.name in _HOUSEKEEPING or is_excluded(path):
                continue
            if _is_folder(entry):
                subfolders.append(path)
            else:
                files.append(path)
    return sorted(files), sorted(subfolders)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _photos_among(files: list[str]) -> Iterator[str]:
    """The photos among one folder's files. An original beside its JPEG, such as a RAW file, is the same photo."""
    suffixes = {file: _suffix(file) for file in files}
    developed = {_stem(file) for file, suffix in suffixes.items() if suffix in DEVELOPED_SUFFIXES}
    for file, suffix in suffixes.items():
        if suffix in DEVELOPED_SUFFIXES or (suffix in _ORIGINAL_SUFFIXES and _stem(file) not in developed):
            yield file


def _without_repeats(paths: list[str]) -> list[str]:
    by_absolute_path: dict[str, str] = {}
    for absolute_path, path in zip(absolute(paths), paths, strict=True):
        by_absolute_path.setdefault(absolute_path, path)
    return list(by_absolute_path.values())


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _suffix(name: str) -> str:
    """The name's last dot and what follows it, in lower case."""
    _, dot, extension = name.rpartition(".")
    return dot + extension.lower()


def _components(path: str) -> _Components:
    """The parts of a path as a person or a table may write it: with either slash, and with accents in either form."""
    parts = unicodedata.normalize("NFC", path.strip()).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


class NameMatcher:
    """Finds which of `paths` a name in a table means.

    One must end in the other: both 2020/a.jpg and /home/pics/2020/a.jpg mean pics/2020/a.jpg. If no path matches as
    written, it tries any case, as Windows and macOS would. Last, a RAW file's name finds its developed twin.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        # However they are spelt, a name and its path have the same stem, so only paths with that stem are compared.
        self._by_stem: dict[str, list[tuple[_Components, str]]] = defaultdict(list)
        for path in paths:
            components = _components(path)
            if components:
                self._by_stem[_stem(components[-1]).casefold()].append((components, path))
        self._indexes: dict[tuple[str, _Spelling], _EndingIndex] = {}

    def __call__(self, name: str) -> str | None:
        """The path that `name` means, or None. A name that could mean several raises `InputError`."""
        components = _components(name)
        if not components:
            return None
        file_name = components[-1]
        spellings = [_as_written, _in_any_case]
        if _suffix(file_name) in RAW_SUFFIXES:
            spellings.append(_with_any_suffix)
        for spelling in spellings:
            index = self._index(_stem(file_name).casefold(), spelling)
            matches = index.matches(spelling(components))
            if len(matches) > 1:
                raise InputError(f"{name} could be {matches[0]} or {matches[1]}. Add its folder to the name.")
            if matches:
                return matches[0]
        return None

    def _index(self, stem: str, spelling: _Spelling) -> "_EndingIndex":
        """The index of the paths with one stem. Most stems have a single path, whose index is not worth keeping."""
        if (stem, spelling) in self._indexes:
            return self._indexes[stem, spelling]
        index = _EndingIndex()
        paths = self._by_stem.get(stem, [])
        for components, path in paths:
            index.add(spelling(components), path)
        if len(paths) > 1:
            self._indexes[stem, spelling] = index
        return index


class _EndingIndex:
    """Paths, by their components and by each ending of those."""

    def __init__(self) -> None:
        self._by_whole: dict[_Components, list[str]] = defaultdict(list)
        self._by_ending: dict[_Components, list[str]] = defaultdict(list)

    def add(self, components: _Components, path: str) -> None:
        self._by_whole[components].append(path)
        for start in range(1, len(components)):
            self._by_ending[components[start:]].append(path)

    def matches(self, name: _Components) -> list[str]:
        """The paths that equal the name, or else those that end in it, or else the longest that it ends in."""
        if name in self._by_whole:
            return self._by_whole[name]
        if name in self._by_ending:
            return self._by_ending[name]
        for start in range(1, len(name)):
            if name[start:] in self._by_whole:
                return self._by_whole[name[start:]]
        return []


def _as_written(components: _Components) -> _Components:
    return components


def _in_any_case(components: _Components) -> _Components:
    return tuple(part.casefold() for part in components)


def _with_any_suffix(components: _Components) -> _Components:
    *folders, file_name = _in_any_case(components)
    return (*folders, _stem(file_name))
