"""Model files."""

import numpy as np
import pytest

from tuplet.errors import InputError
from tuplet.io import model_file
from tuplet.io.model_file import ModelFile, read_model, write_model


def test_damaged_newer_and_other_models_are_refused(tmp_path, monkeypatch):
    write_model(path := tmp_path / "model", ModelFile("extractor", {"a": [1]}, {"w": np.arange(9.0)}))
    assert read_model(path, "extractor").metadata == {"a": [1]}
    with pytest.raises(InputError, match="kind extractor"):
        read_model(path, "annotator")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 0)
        with pytest.raises(InputError, match="Upgrade"):
            read_model(path)
    whole = path.read_bytes()
    for damaged in (whole[:-1] + b"x", whole[:-8], b"", whole.replace(b"[1]", b"[2]"), whole.replace(b"F64", b"I64")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_model(path)
