"""Fetch only the parts of a default model that a job needs, each checked against its known digest."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.pretrained import Pretrained, download_failure
from tuplet.encoders.privacy import opt_out
from tuplet.progress import Progress

_ATTEMPTS = 3  # in a row that bring nothing
_PAUSE = 1.0  # seconds between them

Bytes = NDArray[np.uint8]
Weights = dict[str, NDArray[np.float32]]


class Part(NamedTuple):
    """A range of bytes in one of a model's files."""

    file: str
    start: int
    end: int
    sha256: str

    @property
    def size(self) -> int:
        return self.end - self.start


def fetch(model: Pretrained, parts: Sequence[Part], title: str, progress: Progress) -> list[Bytes]:
    """Each part's bytes, mapped from disk: from the hub's cache if that has the whole file, or else downloaded once."""
    opt_out()
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    found = {part: _in_hub_cache(model, part) for part in parts}
    if all(content is not None for content in found.values()):
        return [content for content in found.values() if content is not None]
    folder = cached_assets_path("tuplet", model.name, model.revision)
    with FileLock(folder / "lock"):
        for part in parts:
            if found[part] is None:
                found[part] = _kept(folder / part.sha256, part)
        missing = [part for part in parts if found[part] is None]
        if missing:
            _download(model, missing, folder, title, progress)
    return [
        np.memmap(folder / part.sha256, mode="r") if content is None else content for part, content in found.items()
    ]


def tensors(header: Bytes, content: Bytes, start: int) -> Weights:
    """The float32 tensors of a safetensors file that lie within `content`, which begins at its byte `start`."""
    header_size = 8 + int.from_bytes(header[:8].tobytes(), "little")
    found = {}
    for name, entry in json.loads(header[8:header_size].tobytes()).items():
        if entry.get("dtype") == "F32":
            first, last = (header_size + offset - start for offset in entry["data_offsets"])
            if first >= 0 and last <= len(content):
                found[name] = np.asarray(content[first:last]).view("<f4").reshape(entry["shape"])
    return found


def _in_hub_cache(model: Pretrained, part: Part) -> Bytes | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model.name, part.file, revision=model.revision)
    return _checked(Path(path), part.start, part) if isinstance(path, str) else None


def _kept(path: Path, part: Part) -> Bytes | None:
    """An earlier download. One that is unfinished stays to be resumed, and a damaged one is deleted."""
    content = _checked(path, 0, part)
    if content is None and _size(path) >= part.size:
        path.unlink()
    return content


def _checked(path: Path, start: int, part: Part) -> Bytes | None:
    if _size(path) < start + part.size:
        return None
    digest = hashlib.sha256()
    with path.open("rb") as file:  # not through the map, whose pages would all count as this process's memory
        file.seek(start)
        for place in range(0, part.size, 1 << 20):
            digest.update(file.read(min(1 << 20, part.size - place)))
    return np.memmap(path, mode="r", offset=start, shape=part.size) if digest.hexdigest() == part.sha256 else None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download(model: Pretrained, parts: Sequence[Part], folder: Path, title: str, progress: Progress) -> None:
    total = sum(part.size - _size(folder / part.sha256) for part in parts)
    progress.note(f"Downloading {title} from Hugging Face: {total / 1e6:,.0f} MB, once.")
    done = 0
    try:
        for part in parts:
            for count in _resumed(model, part, folder / part.sha256):
                done += count
                progress.update(f"Downloading {title}", done // 10**6, total // 10**6)
            if _kept(folder / part.sha256, part) is None:
                raise OSError(f"what came for {part.file} is not what was expected")
    except Exception as error:  # the hub's client passes on its HTTP library's errors, which are no OSError
        raise download_failure(model.name, model.revision, error) from error


def _resumed(model: Pretrained, part: Part, path: Path) -> Iterator[int]:
    """Complete the file, and give the size of each block. A connection that breaks is made again."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    failures = 0
    while (have := _size(path)) < part.size:
        try:
            with path.open("ab") as file:
                for block in _blocks(model, part.file, part.start + have, part.end):
                    yield file.write(block)
                    failures = 0
        except Exception as error:
            failures += 1
            if failures == _ATTEMPTS or isinstance(error, OfflineModeIsEnabled):
                raise
            time.sleep(_PAUSE)


def _blocks(model: Pretrained, file: str, start: int, end: int) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    url = hf_hub_url(model.name, file, revision=model.revision)
    headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        response.raise_for_status()
        place = start if response.status_code == 206 else 0  # a mirror may ignore the range
        for block in response.iter_bytes():
            if wanted := block[max(0, start - place) : end - place]:
                yield wanted
            place += len(block)
            if place >= end:
                return
    raise ConnectionError("the connection closed early")
