"""The one store of vectors, so that no photo or text is encoded twice.

    vectors  (encoder, digest of the content) → vector    A photo that is moved or copied keeps its vector.
    files    path → (stamp, digest)                       A file whose size and times are the same is not read again.

SQLite notices damage to its own structure, but not to a row. So each row carries a checksum of its key and its value,
and one that fails it is as good as absent.
"""

import hashlib
import os
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Sequence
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
_DATABASE_ERRORS = (sqlite3.DatabaseError, UnicodeError)  # the second, where SQLite's message quotes damaged bytes
# An error with any other code than these is taken for damage.
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
)
_CHECKSUM_SIZE = 4  # bytes, after a vector's values

_Row = tuple[Any, ...]  # what is read may be damaged, and so of any type


class VectorStore:
    """An SQLite file that threads and processes may share. Each write is committed at once.

    `encoder` is a key that changes whenever the vectors would, and `digest` is the SHA-256 of a photo or a text.
    """

    def __init__(self) -> None:
        self._path = cache_folder() / "vectors.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def __repr__(self) -> str:
        return f"<VectorStore at {self._path}>"

    def digest(self, path: str | os.PathLike[str]) -> bytes:
        """The SHA-256 of a file, which is read only if its path, size or times are new."""
        (absolute_path,) = absolute([path])
        key = os.fsencode(absolute_path)
        status = regular_status(key)
        for stamp, digest in self._select("SELECT stamp, digest FROM files WHERE path = ?", (key,)):
            if isinstance(digest, bytes) and stamp == _stamp(status, digest):
                return digest
        with Path(path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").digest()
        self._insert("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [(key, _stamp(status, digest), digest)])
        return digest

    def known(self, encoder: str, paths: Sequence[str]) -> list[NDArray[np.float16] | None]:
        """Each file's vector, or None if the file is new or has changed. No file is read.

        It makes one query, so it takes 900 paths at most. They must be absolute.
        """
        keys = list(map(os.fsencode, paths))
        query = (
            "SELECT path, stamp, files.digest, vector FROM files "
            "CROSS JOIN vectors ON encoder = ? AND vectors.digest = files.digest "
            f"WHERE path IN ({','.join('?' * len(keys))})"
        )
        vectors = {}
        for key, stamp, digest, stored in self._select(query, (encoder, *keys)):
            try:
                if _stamp(regular_status(key), digest) == stamp:
                    vectors[key] = _checked_vector(encoder, digest, stored)
            except (OSError, TypeError, ValueError):  # the row is damaged, or whoever then reads the file will say why
                pass
        return [vectors.get(key) for key in keys]

    def get(self, encoder: str, digest: bytes) -> NDArray[np.float16] | None:
        """The vector of this content, or None if there is none."""
        rows = self._select("SELECT vector FROM vectors WHERE encoder = ? AND digest = ?", (encoder, digest))
        if not rows:
            return None
        (stored,) = rows[0]
        return _checked_vector(encoder, digest, stored)

    def put(self, encoder: str, digests: Iterable[bytes], vectors: NDArray[np.float16]) -> None:
        """Keep one row of `vectors` for each digest."""
        rows = []
        for digest, vector in zip(digests, vectors, strict=True):
            values = vector.astype("<f2").tobytes()
            rows.append((encoder, digest, values + _checksum(encoder, digest, values)))
        self._insert("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _select(self, query: str, parameters: _Row) -> list[_Row]:
        return self._transaction(lambda database: database.execute(query, parameters).fetchall())

    def _insert(self, statement: str, rows: Sequence[_Row]) -> None:
        self._transaction(lambda database: database.executemany(statement, rows).fetchall())

    def _transaction(self, work: Callable[[sqlite3.Connection], list[_Row]]) -> list[_Row]:
        """Do `work` and commit it. If the file is damaged, delete it, and try once more on a new one."""
        with self._lock:
            try:
                return self._attempt(work)
            except _DATABASE_ERRORS as error:
                if not _is_damage(error):
                    raise self._unusable(error) from error
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            try:
                return self._attempt(work)
            except _DATABASE_ERRORS as error:
                raise self._unusable(error) from error

    def _attempt(self, work: Callable[[sqlite3.Connection], list[_Row]]) -> list[_Row]:
        """A connection that fails is closed, so that the next attempt opens the file afresh."""
        if self._database is None:
            self._database = self._connect()
        try:
            with self._database:
                return work(self._database)
        except _DATABASE_ERRORS:
            self._database.close()
            self._database = None
            raise

    def _unusable(self, error: Exception) -> TupletError:
        return TupletError(f"The cache {self._path} cannot be used: {error}.")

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


def _is_damage(error: Exception) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the higher bits add detail
    return primary_code not in _NOT_DAMAGE


def _stamp(status: os.stat_result, digest: bytes) -> bytes:
    """What shows that a file, and its row, are as they were. The change time shows edits that keep the mtime."""
    return b"%d %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns, zlib.crc32(digest))


def _checksum(encoder: str, digest: bytes, values: bytes) -> bytes:
    key_checksum = zlib.crc32(encoder.encode() + digest)
    return zlib.crc32(values, key_checksum).to_bytes(_CHECKSUM_SIZE)


def _checked_vector(encoder: str, digest: bytes, stored: object) -> NDArray[np.float16] | None:
    """The vector in a row, or None if the row is damaged."""
    if not isinstance(stored, bytes):
        return None
    values, checksum = stored[:-_CHECKSUM_SIZE], stored[-_CHECKSUM_SIZE:]
    if checksum != _checksum(encoder, digest, values):
        return None
    return np.frombuffer(values, dtype="<f2")
