"""The one store of vectors: by content and encoder, with an index of files that spares reading them.

SQLite notices damage to its own structure, but not to a row. So each row carries a checksum of its key and its value,
and one that fails it is as good as absent.
"""

import hashlib
import os
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.cache import cache_folder
from tuplet.errors import TupletError
from tuplet.io.paths import absolute, regular_status

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, digest BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS vectors (encoder TEXT, digest BLOB, vector BLOB NOT NULL, PRIMARY KEY (encoder, digest));
"""
# Any other error is taken for damage.
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
)


def _stamp(status: os.stat_result, digest: bytes) -> bytes:
    """The change time catches editors that put the modification time back."""
    return b"%d %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns, zlib.crc32(digest))


def _checksum(encoder: str, digest: bytes, values: bytes) -> bytes:
    return zlib.crc32(values, zlib.crc32(encoder.encode() + digest)).to_bytes(4)


def _vector(encoder: str, digest: bytes, stored: object) -> NDArray[np.float16] | None:
    if isinstance(stored, bytes) and _checksum(encoder, digest, values := stored[:-4]) == stored[-4:]:
        return np.frombuffer(values, dtype="<f2")
    return None


class VectorStore:
    """An SQLite file that threads and processes may share. Each write is committed at once."""

    def __init__(self) -> None:
        self._path = cache_folder() / "vectors.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def digest(self, path: str | os.PathLike[str]) -> bytes:
        """The SHA-256 of a file, which is read only if its path, size or times are new."""
        (key,) = map(os.fsencode, absolute([path]))
        status = regular_status(key)
        for stamp, digest in self._run("SELECT stamp, digest FROM files WHERE path = ?", [(key,)]):
            if isinstance(digest, bytes) and stamp == _stamp(status, digest):
                return digest
        with Path(path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").digest()
        self._run("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [(key, _stamp(status, digest), digest)])
        return digest

    def known(self, encoder: str, paths: Sequence[str]) -> list[NDArray[np.float16] | None]:
        """The vectors of those files that are as they were, in one query. It takes absolute paths, 900 at most."""
        keys = list(map(os.fsencode, paths))
        query = (
            "SELECT path, stamp, files.digest, vector FROM files "
            "CROSS JOIN vectors ON encoder = ? AND vectors.digest = files.digest "
            f"WHERE path IN ({','.join('?' * len(keys))})"
        )
        found = {}
        for key, stamp, digest, stored in self._run(query, [(encoder, *keys)]):
            try:
                if _stamp(regular_status(key), digest) == stamp:
                    found[key] = _vector(encoder, digest, stored)
            except (OSError, TypeError, ValueError):  # the row is damaged, or whoever then reads the file will say why
                pass
        return list(map(found.get, keys))

    def get(self, encoder: str, digest: bytes) -> NDArray[np.float16] | None:
        found = self._run("SELECT vector FROM vectors WHERE encoder = ? AND digest = ?", [(encoder, digest)])
        return _vector(encoder, digest, found[0][0]) if found else None

    def put(self, encoder: str, digests: Iterable[bytes], vectors: NDArray[np.float16]) -> None:
        rows = []
        for digest, vector in zip(digests, vectors, strict=True):
            values = vector.astype("<f2").tobytes()
            rows.append((encoder, digest, values + _checksum(encoder, digest, values)))
        self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _run(self, statement: str, rows: list[tuple[Any, ...]], rebuilt: bool = False) -> Any:
        """Run `statement` for each row in one transaction, and return the last one's results."""
        with self._lock:
            try:
                self._database = self._database or self._connect()
                with self._database:
                    return [self._database.execute(statement, row).fetchall() for row in rows][-1]
            except (sqlite3.DatabaseError, UnicodeError) as error:  # the second, where a message quotes the damage
                if self._database is not None:
                    self._database.close()
                    self._database = None
                if rebuilt or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                    raise TupletError(f"The cache {self._path} cannot be used: {error}.") from error
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        return self._run(statement, rows, rebuilt=True)

    def _connect(self) -> sqlite3.Connection:
        from filelock import FileLock

        database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
        database.text_factory = bytes
        try:
            # SQLite does not wait its turn while another process is switching a new file to WAL.
            with FileLock(f"{self._path}.lock"):
                database.executescript(_SCHEMA)
        except BaseException:
            database.close()
            raise
        weakref.finalize(self, database.close)
        return database
