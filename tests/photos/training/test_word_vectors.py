"""word2vec files."""

import gzip

import numpy as np
import pytest

from tuplet.errors import InputError
from tuplet.photos.training.word_vectors import read_word_vectors


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz"])
def test_word_vectors(tmp_path, name):
    vectors = {"Dog": [9, 9], "dog": [1, 2.5], "Beach": [3, 4], "BEACH": [8, 8], "other": [0, 0]}
    lines = [
        word.encode() + b" " + (np.float32(vector).tobytes() if ".bin" in name else "{} {} ".format(*vector).encode())
        for word, vector in vectors.items()
    ]
    content = b"\n".join([b"5 2", *lines, b""])
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    found = read_word_vectors(tmp_path / name, {"dog", "beach", "cat"})
    assert {word: vector.tolist() for word, vector in found.items()} == {"dog": [1, 2.5], "beach": [3, 4]}
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-32])
    with pytest.raises(InputError, match="not a whole word2vec file"):
        read_word_vectors(tmp_path / name, {"dog", "beach"})
