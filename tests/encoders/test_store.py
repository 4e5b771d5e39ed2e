"""The store of vectors."""

import sqlite3
from contextlib import closing

import numpy as np

from tuplet.encoders.store import VectorStore


def test_a_damaged_store_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("TUPLET_CACHE", str(tmp_path))
    (tmp_path / "vectors.sqlite").write_bytes(b"not a database" * 500)
    store = VectorStore()
    store.put("encoder", [b"digest"], np.ones((1, 3), np.float16))
    assert store.get("encoder", b"digest").tolist() == [1, 1, 1]
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_no_flipped_bit_in_the_store_gives_another_vector(tmp_path, monkeypatch):
    monkeypatch.setenv("TUPLET_CACHE", str(tmp_path))
    (photo := tmp_path / "photo").write_bytes(b"pixels")
    vectors, store = np.float16([[1, 2, 3]]), VectorStore()
    store.put("encoder", [digest := store.digest(photo)], vectors)
    del store
    whole = (path := tmp_path / "vectors.sqlite").read_bytes()
    random = np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 200, replace=False):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << random.integers(8)]) + whole[place + 1 :])
        store = VectorStore()
        found = [*store.known("encoder", [str(photo)]), store.get("encoder", digest)]
        assert all(vector is None or vector.tolist() == [1, 2, 3] for vector in found)
        assert store.digest(photo) == digest
        store.put("encoder", [digest], vectors)
        del store
