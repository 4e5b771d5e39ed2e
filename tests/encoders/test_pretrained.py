"""Finding a pretrained model."""

import shutil

import pytest

from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError
from tuplet.progress import Progress


def test_a_changed_encoder_folder_is_refused(clip, tmp_path):
    folder = shutil.copytree(clip, tmp_path / "copy")
    trained_with = Pretrained.find(folder)
    (folder / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InputError, match="has changed"):
        trained_with.folder()


@pytest.mark.heavy
def test_the_size_is_said_before_the_download(monkeypatch, tmp_path):
    from types import SimpleNamespace

    from huggingface_hub.errors import LocalEntryNotFoundError

    events = []

    def snapshot_download(name, local_files_only=False, dry_run=False, **_):
        if local_files_only:
            raise LocalEntryNotFoundError(name)
        if dry_run:
            sizes = {"model.safetensors": 1_200_000_000, "tokenizer.json": 34_000_000}
            return [SimpleNamespace(filename=file, file_size=size, will_download=True) for file, size in sizes.items()]
        events.append("download")
        return tmp_path / "commit"

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    progress = Progress()
    progress.note = events.append
    assert Pretrained.find("maker/model", progress) == Pretrained("maker/model", "commit")
    assert events == ["Downloading maker/model from Hugging Face: 1,234 MB, once.", "download"]
