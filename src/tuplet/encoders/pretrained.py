"""Find a pretrained model: in a local folder, in Hugging Face's cache, or on the hub."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuplet.encoders.privacy import opt_out
from tuplet.encoders.store import VectorStore
from tuplet.errors import InputError, TupletError, require_extra
from tuplet.progress import SILENT, Progress

_SETTINGS = [
    "*config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "*.index.json",
]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # the first that the model has


@dataclass(frozen=True)
class Pretrained:
    """One exact model: a hub name and a commit, or an absolute folder and a digest of its files."""

    name: str
    revision: str

    @classmethod
    def find(cls, name: str | os.PathLike[str], progress: Progress = SILENT) -> "Pretrained":
        """The model that a user means by `name`. The network is used only if no copy is at hand."""
        require_extra("photos")
        if Path(name).is_dir():
            return cls(str(Path(name).resolve()), _folder_digest(Path(name)))
        for default in (SIGLIP, MINILM):
            if str(name) == default.name:
                return default
        require_extra("torch")  # before a download that would be of no use
        return cls(str(name), _snapshot(str(name), None, progress).name)

    def folder(self, progress: Progress = SILENT) -> Path:
        """The model's files, downloaded if need be."""
        if not Path(self.name).is_absolute():
            return _snapshot(self.name, self.revision, progress)
        if _folder_digest(Path(self.name)) != self.revision:
            raise InputError(f"{self.name} has changed since the model was trained. Restore it, or train again.")
        return Path(self.name)


# The defaults are pinned, so that the built-in models and new ones share one download and one cache.
SIGLIP = Pretrained("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
MINILM = Pretrained("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")


def download_failure(name: str, revision: str | None, error: Exception) -> TupletError:
    command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
    cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
    return TupletError(f"{name} could not be downloaded ({cause}).\nWith a network, run again, or run: {command}")


def _folder_digest(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no config.json, so it is not a transformers model.")
    store = VectorStore()
    files = sorted({file for pattern in _SETTINGS + _WEIGHTS for file in folder.glob(pattern)})
    return hashlib.sha256(b"".join(store.digest(file) for file in files)).hexdigest()


def _snapshot(name: str, revision: str | None, progress: Progress) -> Path:
    opt_out()
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        """Passes the download's byte count to `progress`, and draws nothing."""

        def __init__(self, *args: Any, **settings: Any) -> None:
            super().__init__(*args, **settings | {"disable": True})
            self.counts_bytes = settings.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            if self.counts_bytes:
                self.n += n or 0
                progress.update(f"Downloading {name}", min(int(self.n / 1e6), megabytes), megabytes)

    def fetch(weights: str, **settings: Any) -> Any:
        patterns = [*_SETTINGS, weights]
        return snapshot_download(
            name,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns="*/*",
            tqdm_class=Bar,
            **settings,
        )

    megabytes = 0
    try:
        for weights in _WEIGHTS:
            try:
                folder = Path(fetch(weights, local_files_only=True))
            except errors.LocalEntryNotFoundError:
                continue
            if any(folder.glob(weights)):
                return folder
        for weights in _WEIGHTS:
            files = fetch(weights, dry_run=True)
            if any(Path(file.filename).match(weights) for file in files):
                megabytes = round(sum(file.file_size for file in files if file.will_download) / 1e6)
                progress.note(f"Downloading {name} from Hugging Face: {megabytes:,} MB, once.")
                return Path(fetch(weights))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(f"{name} is neither a folder nor a model that you can reach on Hugging Face.") from error
    except Exception as error:  # the hub's client passes on its HTTP library's errors, which are no OSError
        raise download_failure(name, revision, error) from error
    raise InputError(f"{name} has no weights that transformers can load.")
