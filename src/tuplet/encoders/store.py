"""The one store of vectors: by content and encoder, with an index of files that spares reading them."""

import hashlib
import os
import sqlite3
import threading
import weakref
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


def _stamp(file: bytes) -> str:
    """The change time catches editors that put the modification time back."""
    status = regular_status(file)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class VectorStore:
    """An SQLite file that threads and processes may share. Each write is committed at once."""

    def __init__(self) -> None:
        self._path = cache_folder() / "vectors.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def digest(self, path: str | os.PathLike[str]) -> bytes:
        """The SHA-256 of a file, which is read only if its path, size or times are new."""
        (key,) = map(os.fsencode, absolute([path]))
        stamp = _stamp(key)
        if known := self._run("SELECT digest FROM files WHERE path = ? AND stamp = ?", [(key, stamp)]):
            return known[0][0]
        with Path(path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").digest()
        self._run("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [(key, stamp, digest)])
        return digest

    def known(self, encoder: str, paths: Sequence[str]) -> list[NDArray[np.float16] | None]:
        """The vectors of those files that are as they were, in one query. It takes absolute paths, 900 at most."""
        keys = list(map(os.fsencode, paths))
        query = (
            "SELECT path, stamp, vector FROM files CROSS JOIN vectors ON encoder = ? AND vectors.digest = files.digest "
            f"WHERE path IN ({','.join('?' * len(keys))})"
        )
        found = {}
        for key, stamp, vector in self._run(query, [(encoder, *keys)]):
            try:
                if _stamp(key) == stamp:
                    found[key] = np.frombuffer(vector, dtype="<f2")
            except OSError:  # whoever then reads the file will say why
                pass
        return list(map(found.get, keys))

    def get(self, encoder: str, digest: bytes) -> NDArray[np.float16] | None:
        found = self._run("SELECT vector FROM vectors WHERE encoder = ? AND digest = ?", [(encoder, digest)])
        return np.frombuffer(found[0][0], dtype="<f2") if found else None

    def put(self, encoder: str, digests: Iterable[bytes], vectors: NDArray[np.float16]) -> None:
        rows = [
            (encoder, digest, vector.astype("<f2").tobytes()) for digest, vector in zip(digests, vectors, strict=True)
        ]
        self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _run(self, statement: str, rows: list[tuple[Any, ...]], repaired: bool = False) -> Any:
        """Run `statement` for each row in one transaction, and return the last one's results."""
        with self._lock:
            try:
                if self._database is None:
                    from filelock import FileLock

                    self._database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
                    weakref.finalize(self, self._database.close)
                    # SQLite does not wait its turn while another process is switching a new file to WAL.
                    with FileLock(f"{self._path}.lock"):
                        self._database.executescript(_SCHEMA)
                with self._database:
                    return [self._database.execute(statement, row).fetchall() for row in rows][-1]
            except sqlite3.DatabaseError as error:
                if self._database is not None:
                    self._database.close()
                    self._database = None
                if repaired or error.sqlite_errorcode & 0xFF not in (
                    sqlite3.SQLITE_CORRUPT,
                    sqlite3.SQLITE_NOTADB,
                ):
                    raise TupletError(f"The cache {self._path} cannot be used: {error}.") from error
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        return self._run(statement, rows, repaired=True)
