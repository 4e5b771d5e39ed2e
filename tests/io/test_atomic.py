"""The atomic writer."""

import pytest

from tuplet.io.atomic import replacing


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    (path := tmp_path / "out").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("out", b"earlier")]
