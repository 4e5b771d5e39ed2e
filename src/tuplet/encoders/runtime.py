"""Run a network: through OpenVINO on a CPU, converted once and cached, or through torch on a GPU."""

import hashlib
import shutil
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.cache import cache_folder
from tuplet.encoders.devices import openvino_settings
from tuplet.encoders.privacy import opt_out

# OpenVINO's bindings release the GIL while they set up a C++ static for NumPy. A second thread that
# arrives then waits for the static while holding the GIL, and both hang for good.
_BINDINGS = threading.Lock()


class Runner(Protocol):
    streams: int  # how many threads may usefully call at once
    batch: int  # how many photos make a good call

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]: ...

    def file(self, name: str) -> str:
        """One of the builder's files."""

    def table(self) -> NDArray[Any]:
        """The builder's table."""


class TorchRunner:
    streams = 1
    batch = 64

    def __init__(self, builder: str, source: Path, device: str) -> None:
        """`builder` is "module:function", which makes a `Built` from the model in `source`."""
        opt_out()
        self._built = resolve_name(builder)(source)
        self._module = self._built.module.to(device)
        self._device = device

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        import torch

        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            outputs = self._module(*(torch.from_numpy(array).to(self._device) for array in inputs))
        return [output.float().cpu().numpy() for output in outputs]

    def file(self, name: str) -> str:
        return self._built.files[name]

    def table(self) -> NDArray[Any]:
        return self._built.table


class OpenVinoRunner:
    """OpenVINO picks the precision: bfloat16 where the CPU has it."""

    batch = 4

    def __init__(self, key: str, write: Callable[[Path], None]) -> None:
        """`write` saves the network in a folder, unless one is kept under `key`, which must name its output."""
        opt_out()
        import openvino

        self._folder = _converted(key, write)
        model = openvino.Core().compile_model(self._folder / "network.xml", "CPU", openvino_settings())
        self.streams = model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.streams):
            self._idle.put(model.create_infer_request())

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        request = self._idle.get()
        try:
            with _BINDINGS:
                request.start_async(list(inputs), share_inputs=True)
            request.wait()
            with _BINDINGS:
                return [tensor.data.copy() for tensor in request.output_tensors]
        finally:
            self._idle.put(request)

    def file(self, name: str) -> str:
        return (self._folder / name).read_text(encoding="utf-8")

    def table(self) -> NDArray[Any]:
        return np.load(self._folder / "table.npy", mmap_mode="r")


def _converted(key: str, write: Callable[[Path], None]) -> Path:
    """The folder of the converted network. Its list of checksums, written last, shows that it is whole."""
    from filelock import FileLock

    folder = cache_folder() / "networks" / hashlib.sha256(key.encode()).hexdigest()[:32]
    manifest = folder / "checksums"

    def checksums() -> bytes:
        return repr([(file.name, _crc32(file)) for file in sorted(folder.iterdir()) if file != manifest]).encode()

    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (manifest.is_file() and manifest.read_bytes() == checksums()):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            write(folder)
            manifest.write_bytes(checksums())
    return folder


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
