"""Paths as strings. On an archive of 100,000 files, Path objects would take longer than the disk does."""

import os
from collections.abc import Iterable, Iterator

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def absolute(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    here, names = os.getcwd(), (os.fspath(path) for path in paths)
    return (path if path[:1] == "/" == os.sep else os.path.join(here, path) for path in names)
