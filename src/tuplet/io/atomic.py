"""The one way that Tuplet writes a file: whole, or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copystat
from typing import BinaryIO

from tuplet.errors import TupletError


@contextmanager
def replacing(
    path: str | os.PathLike[str], *, keep_owner: bool = False, as_private_as: Path | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error.

    It has the earlier file's permissions, and its owner too if that is allowed. `keep_owner` insists on that.
    If there is no earlier file, it is open to nobody who cannot read `as_private_as`.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                _take_over(partial, target, keep_owner)
            elif as_private_as:
                _make_as_private(partial, as_private_as)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise TupletError(f"{path} could not be written: {error.strerror}. Any earlier file is as it was.") from error
    finally:
        partial.unlink(missing_ok=True)


def _take_over(new: Path, old: Path, keep_owner: bool) -> None:
    if not _gave_owner(new, old.stat()) and keep_owner:
        raise PermissionError(errno.EPERM, "it belongs to another user, and would not stay theirs", str(old))
    with suppress(OSError):  # some disks have no permissions
        copystat(old, new)
    new.touch()


def _make_as_private(new: Path, model: Path) -> None:
    status = model.stat()
    _gave_owner(new, status)
    with suppress(OSError):
        new.chmod(new.stat().st_mode & (status.st_mode | 0o600))


def _gave_owner(path: Path, wanted: os.stat_result) -> bool:
    """Give `path` this owner and group, as far as that is allowed, and say whether it has both."""
    status = path.stat()
    if (status.st_uid, status.st_gid) == (wanted.st_uid, wanted.st_gid):
        return True
    try:
        os.chown(path, -1, wanted.st_gid)
        os.chown(path, wanted.st_uid, -1)
    except OSError:
        return False
    return True
