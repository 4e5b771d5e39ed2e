"""Paths as strings. On an archive of 100,000 files, Path objects would take longer than the disk does."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_list(paths: Paths) -> list[str]:
    """One path or many, as a list of strings."""
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def absolute(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    """Each path from the root, given the working folder at the time of the call. No link or ".." is resolved."""
    here = os.getcwd()
    is_posix = os.sep == "/"  # where a first slash shows that a path needs no `join`, which is slow
    names = (os.fspath(path) for path in paths)
    return (name if is_posix and name[:1] == "/" else os.path.join(here, name) for name in names)


def regular_status(path: str | bytes | os.PathLike[str]) -> os.stat_result:
    """The status of a file that is safe to read. A pipe or a device, which might never end, raises OSError."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        os.scandir(path).close()  # a folder that cannot be listed raises its own, more telling error
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file", os.fsdecode(path))
    return status
