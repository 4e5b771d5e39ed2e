"""Run a network: through OpenVINO on a CPU, converted once and cached, or through torch on a GPU."""

import hashlib
import shutil
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.cache import cache_folder
from tuplet.encoders.devices import openvino_settings
from tuplet.encoders.privacy import opt_out

# OpenVINO's bindings release the GIL while they set up a C++ static for NumPy. A second thread that
# arrives then waits for the static while holding the GIL, and both hang for good.
_BINDINGS = threading.Lock()
_MANIFEST = "checksums"

Input = NDArray[np.number]  # pixels, token ids or embeddings, with the batch as the first axis


class Runner(Protocol):
    """A network that is ready to run, from any thread."""

    streams: int  # how many threads may usefully call at once
    batch: int  # how many photos make a good call

    def __call__(self, *inputs: Input) -> list[NDArray[np.float32]]:
        """The network's outputs for one batch."""

    def file(self, name: str) -> str:
        """The text of a file that came with the network, such as "tokenizer.json"."""

    def table(self) -> NDArray[np.floating]:
        """A text tower's token embeddings. The caller looks up their rows, and gives those as an input."""


class TorchRunner:
    """Runs the model in `source` on a GPU. `builder` is the "module:function" that makes a `TorchNetwork` of it."""

    streams = 1
    batch = 64

    def __init__(self, builder: str, source: Path, device: str) -> None:
        opt_out()
        self._network = resolve_name(builder)(source)
        self._module = self._network.module.to(device)
        self._device = device

    def __call__(self, *inputs: Input) -> list[NDArray[np.float32]]:
        import torch

        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            tensors = [torch.from_numpy(array).to(self._device) for array in inputs]
            outputs = self._module(*tensors)
        return [output.float().cpu().numpy() for output in outputs]

    def file(self, name: str) -> str:
        return self._network.files[name]

    def table(self) -> NDArray[np.floating]:
        return self._network.table


class OpenVinoRunner:
    """Runs the network that is cached under `key` on the CPU, in bfloat16 where the CPU has that.

    If there is none, `write` is called to save it in a folder. So `key` must change whenever what `write` saves does.
    """

    batch = 4

    def __init__(self, key: str, write: Callable[[Path], None]) -> None:
        opt_out()
        import openvino

        self._folder = _cached_network(key, write)
        model = openvino.Core().compile_model(self._folder / "network.xml", "CPU", openvino_settings())
        self.streams = model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._idle_requests: SimpleQueue[openvino.InferRequest] = SimpleQueue()
        for _ in range(self.streams):
            self._idle_requests.put(model.create_infer_request())

    def __call__(self, *inputs: Input) -> list[NDArray[np.float32]]:
        request = self._idle_requests.get()
        try:
            with _BINDINGS:
                request.start_async(list(inputs), share_inputs=True)
            request.wait()
            with _BINDINGS:
                return [tensor.data.copy() for tensor in request.output_tensors]
        finally:
            self._idle_requests.put(request)

    def file(self, name: str) -> str:
        return (self._folder / name).read_text(encoding="utf-8")

    def table(self) -> NDArray[np.floating]:
        return np.load(self._folder / "table.npy", mmap_mode="r")


def _cached_network(key: str, write: Callable[[Path], None]) -> Path:
    """The network's folder, written if it is missing or damaged. Its manifest, written last, shows that it is whole."""
    from filelock import FileLock

    folder = cache_folder() / "networks" / hashlib.sha256(key.encode()).hexdigest()[:32]
    manifest = folder / _MANIFEST
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        is_whole = manifest.is_file() and manifest.read_bytes() == _checksums(folder)
        if not is_whole:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            write(folder)
            manifest.write_bytes(_checksums(folder))
    return folder


def _checksums(folder: Path) -> bytes:
    """What the folder's manifest should hold: the name and the checksum of each other file."""
    files = [file for file in sorted(folder.iterdir()) if file.name != _MANIFEST]
    return repr([(file.name, _crc32(file)) for file in files]).encode()


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
