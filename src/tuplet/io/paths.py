"""Paths as strings. On an archive of 100,000 files, Path objects would take longer than the disk does."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def absolute(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    here, names = os.getcwd(), (os.fspath(path) for path in paths)
    return (path if path[:1] == "/" == os.sep else os.path.join(here, path) for path in names)


def regular_status(path: str | bytes | os.PathLike[str]) -> os.stat_result:
    """The status of a file that is safe to read. A pipe or a device, which might never end, raises OSError."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        os.scandir(path).close()  # says why, if that is because it could not be listed
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file", os.fsdecode(path))
    return status
