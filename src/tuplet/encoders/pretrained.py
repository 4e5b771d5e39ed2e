"""Find a pretrained model: in a local folder, in Hugging Face's cache, or on the hub."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tuplet.encoders.privacy import opt_out
from tuplet.encoders.store import VectorStore
from tuplet.errors import InputError, TupletError, require_extra
from tuplet.progress import SILENT, Progress

# Patterns of the files that a model needs. Of the formats of weights, the first that it has is used.
_SETTINGS = [
    "*config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "*.index.json",
]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


@dataclass(frozen=True)
class Pretrained:
    """One exact model: a hub name and a commit, or an absolute folder and a digest of its files."""

    name: str
    revision: str

    @classmethod
    def find(cls, name: str | os.PathLike[str], progress: Progress = SILENT) -> "Pretrained":
        """The model that a user means by `name`. The network is used only if no copy is at hand."""
        require_extra("photos")
        path = Path(name)
        if path.is_dir():
            return cls(str(path.resolve()), _folder_digest(path))
        for default in (SIGLIP, MINILM):
            if str(name) == default.name:
                return default
        require_extra("torch")  # before a download that would be of no use
        commit = _snapshot(str(name), None, progress).name
        return cls(str(name), commit)

    def folder(self, progress: Progress = SILENT) -> Path:
        """The folder of the model's files, downloaded if need be."""
        path = Path(self.name)
        if not path.is_absolute():
            return _snapshot(self.name, self.revision, progress)
        if _folder_digest(path) != self.revision:
            raise InputError(f"{self.name} has changed since the model was trained. Restore it, or train again.")
        return path


# The defaults are pinned, so that the built-in models and new ones share one download and one cache.
SIGLIP = Pretrained("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
MINILM = Pretrained("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")


def download_failure(name: str, revision: str | None, error: Exception) -> TupletError:
    """The error to raise for a download that failed, with its cause and a command that gets the model."""
    command = f"hf download {name}"
    if revision:
        command += f" --revision {revision}"
    first_line, _, _ = str(error.__cause__ or error).strip().partition("\n")
    cause = first_line or type(error).__name__
    return TupletError(f"{name} could not be downloaded ({cause}).\nWith a network, run again, or run: {command}")


def _folder_digest(folder: Path) -> str:
    """A digest of a local model's files, which stands for its revision."""
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no config.json, so it is not a transformers model.")
    store = VectorStore()
    files = sorted({file for pattern in _SETTINGS + _WEIGHTS for file in folder.glob(pattern)})
    return hashlib.sha256(b"".join(store.digest(file) for file in files)).hexdigest()


def _snapshot(name: str, revision: str | None, progress: Progress) -> Path:
    """A hub model's folder in Hugging Face's cache, downloaded if need be. The folder is named by its commit."""
    opt_out()
    from huggingface_hub import errors

    try:
        folder = _cached_snapshot(name, revision) or _downloaded_snapshot(name, revision, progress)
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(f"{name} is neither a folder nor a model that you can reach on Hugging Face.") from error
    except Exception as error:  # the hub's client passes on its HTTP library's errors, which are no OSError
        raise download_failure(name, revision, error) from error
    if folder is None:
        raise InputError(f"{name} has no weights that transformers can load.")
    return folder


def _cached_snapshot(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors

    for weights in _WEIGHTS:
        download = _downloader(name, revision, weights)
        try:
            folder = Path(download(local_files_only=True))
        except errors.LocalEntryNotFoundError:
            continue
        if any(folder.glob(weights)):
            return folder
    return None


def _downloaded_snapshot(name: str, revision: str | None, progress: Progress) -> Path | None:
    """Download the model with the first format of weights that it has. None means that it has neither."""
    for weights in _WEIGHTS:
        download = _downloader(name, revision, weights)
        files = download(dry_run=True, tqdm_class=_bar_class(name, 0, SILENT))
        if any(Path(file.filename).match(weights) for file in files):
            megabytes = round(sum(file.file_size for file in files if file.will_download) / 1e6)
            progress.note(f"Downloading {name} from Hugging Face: {megabytes:,} MB, once.")
            folder = download(tqdm_class=_bar_class(name, megabytes, progress))
            progress.update(f"Downloading {name}", megabytes, megabytes)
            return Path(folder)
    return None


def _downloader(name: str, revision: str | None, weights: str) -> Callable[..., Any]:
    """`snapshot_download`, for only the model's settings and these weights, and for none of its subfolders."""
    from huggingface_hub import snapshot_download

    patterns = [*_SETTINGS, weights]
    return partial(snapshot_download, name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")


def _bar_class(name: str, megabytes: int, progress: Progress) -> type:
    """A class of progress bar for the hub's client, which draws nothing and passes its byte count to `progress`."""
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, *args: object, **settings: object) -> None:
            super().__init__(*args, **settings | {"disable": True})
            self.counts_bytes = settings.get("unit") == "B"  # another bar counts files

        def update(self, n: float | None = 1) -> None:
            if self.counts_bytes:
                self.n += n or 0
                progress.update(f"Downloading {name}", min(int(self.n / 1e6), megabytes), megabytes)

    return Bar
