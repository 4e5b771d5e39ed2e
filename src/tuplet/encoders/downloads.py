"""Fetch only the parts of a default model that a job needs, each checked against its known digest."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.pretrained import Pretrained, download_failure
from tuplet.encoders.privacy import opt_out
from tuplet.progress import Progress

_ATTEMPTS = 3  # a download fails after this many connections in a row that bring nothing
_PAUSE = 1.0  # seconds between them
_READ_SIZE = 1 << 20  # bytes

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
    """Each part's bytes, mapped from disk: from the hub's cache if that has the whole file, or else downloaded once.

    `title` names the download to the user.
    """
    opt_out()
    contents = {}
    for part in parts:
        content = _from_hub_cache(model, part)
        if content is not None:
            contents[part] = content
    missing = [part for part in parts if part not in contents]
    if missing:
        contents |= _from_own_cache(model, missing, title, progress)
    return [contents[part] for part in parts]


def tensors(header: Bytes, content: Bytes, start: int) -> Weights:
    """The float32 tensors of a safetensors file that lie within `content`, which begins at the file's byte `start`.

    `header` is the file's beginning: a length of eight bytes, and then JSON with each tensor's offsets past the header.
    """
    header_size = 8 + int.from_bytes(header[:8].tobytes(), "little")
    entries = json.loads(header[8:header_size].tobytes())
    weights = {}
    for name, entry in entries.items():
        if entry.get("dtype") == "F32":
            begin, end = (header_size + offset - start for offset in entry["data_offsets"])
            if begin >= 0 and end <= len(content):
                weights[name] = np.asarray(content[begin:end]).view("<f4").reshape(entry["shape"])
    return weights


def _from_hub_cache(model: Pretrained, part: Part) -> Bytes | None:
    """The part, if another program has downloaded the whole of its file."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model.name, part.file, revision=model.revision)
    if not isinstance(path, str) or not _holds(Path(path), part, offset=part.start):
        return None
    return np.memmap(path, mode="r", offset=part.start, shape=part.size)


def _from_own_cache(model: Pretrained, parts: Sequence[Part], title: str, progress: Progress) -> dict[Part, Bytes]:
    """The parts, downloaded if need be. Each is kept in a file that is named by its digest."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("tuplet", model.name, model.revision)
    with FileLock(folder / "lock"):
        missing = [part for part in parts if not _check_download(folder / part.sha256, part)]
        if missing:
            _download(model, missing, folder, title, progress)
    return {part: np.memmap(folder / part.sha256, mode="r", shape=part.size) for part in parts}


def _check_download(path: Path, part: Part) -> bool:
    """Whether a download is whole. One that is unfinished stays to be resumed, and a damaged one is deleted."""
    if _holds(path, part):
        return True
    if _size(path) >= part.size:
        path.unlink()
    return False


def _holds(path: Path, part: Part, offset: int = 0) -> bool:
    """Whether the file has the part's bytes at `offset`."""
    if _size(path) < offset + part.size:
        return False
    digest = hashlib.sha256()
    with path.open("rb") as file:  # not through a map, whose pages would all count as this process's memory
        file.seek(offset)
        for done in range(0, part.size, _READ_SIZE):
            digest.update(file.read(min(_READ_SIZE, part.size - done)))
    return digest.hexdigest() == part.sha256


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download(model: Pretrained, parts: Sequence[Part], folder: Path, title: str, progress: Progress) -> None:
    total = sum(part.size - _size(folder / part.sha256) for part in parts)
    progress.note(f"Downloading {title} from Hugging Face: {total / 1e6:,.0f} MB, once.")
    done = 0
    try:
        for part in parts:
            path = folder / part.sha256
            for block_size in _resume(model, part, path):
                done += block_size
                progress.update(f"Downloading {title}", done // 10**6, total // 10**6)
            if not _check_download(path, part):
                raise OSError(f"what came for {part.file} is not what was expected")
    except Exception as error:  # the hub's client passes on its HTTP library's errors, which are no OSError
        raise download_failure(model.name, model.revision, error) from error


def _resume(model: Pretrained, part: Part, path: Path) -> Iterator[int]:
    """Complete the part's file, and yield the size of each block. A connection that breaks is made again."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    failures = 0
    while _size(path) < part.size:
        start = part.start + _size(path)
        try:
            with path.open("ab") as file:
                for block in _blocks(model, part.file, start, part.end):
                    yield file.write(block)
                    failures = 0
        except Exception as error:
            failures += 1
            if failures == _ATTEMPTS or isinstance(error, OfflineModeIsEnabled):
                raise
            time.sleep(_PAUSE)


def _blocks(model: Pretrained, file: str, start: int, end: int) -> Iterator[bytes]:
    """The bytes from `start` to `end` of one of the model's files, as they arrive."""
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    url = hf_hub_url(model.name, file, revision=model.revision)
    headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        response.raise_for_status()
        # A mirror may ignore the range, and send the whole file.
        offset = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        for block in response.iter_bytes():
            wanted = block[max(0, start - offset) : end - offset]
            if wanted:
                yield wanted
            offset += len(block)
            if offset >= end:
                return
    raise ConnectionError("the connection closed early")
