"""Run a network: through OpenVINO on a CPU, converted once and cached, or through torch on a GPU."""

import ctypes
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.cache import cache_folder
from tuplet.encoders.export import REFUSED
from tuplet.encoders.privacy import opt_out
from tuplet.errors import InputError, TupletError
from tuplet.progress import Progress

OPENVINO_SETTINGS = {"PERFORMANCE_HINT": "THROUGHPUT"}
DEVICES = ("auto", "cpu", "cuda", "mps")
# OpenVINO's bindings release the GIL while they set up a C++ static for NumPy. A second thread that
# arrives then waits for the static while holding the GIL, and both hang for good.
_BINDINGS = threading.Lock()


class Recipe(NamedTuple):
    """How to make a network. Nothing is imported or fetched while a converted copy exists."""

    title: str  # for the user
    key: str  # changes whenever the network's output would
    builder: str  # "module:function", returning a `Built`
    arguments: Callable[[], list[Any]]  # the builder's, as JSON values


class Runner(Protocol):
    streams: int  # how many threads may usefully call at once
    batch: int  # how many photos make a good call

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]: ...

    def file(self, name: str) -> str:
        """One of the builder's files."""

    def table(self) -> NDArray[Any]:
        """The builder's table."""


def open_runner(recipe: Recipe, device: str, progress: Progress) -> Runner:
    opt_out()
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. Choose from {', '.join(DEVICES)}.")
    gpu = None if device == "cpu" else _gpu()
    if device not in ("auto", "cpu", gpu):
        raise InputError(f"torch finds no {device} device here. Use the device cpu.")
    return TorchRunner(recipe, gpu) if gpu else OpenVinoRunner(recipe, progress)


def _gpu() -> str | None:
    """The GPU that torch can use. Importing torch takes seconds, so it is asked only where one may exist."""
    if (sys.platform, platform.machine()) != ("darwin", "arm64"):
        try:
            driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            return None
        if version("torch").endswith("+cpu") or driver.cuInit(0) != 0:
            return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


class TorchRunner:
    streams = 1
    batch = 64

    def __init__(self, recipe: Recipe, device: str) -> None:
        self._built = resolve_name(recipe.builder)(*recipe.arguments())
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

    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        import openvino

        self._folder = _converted(recipe, progress)
        model = openvino.Core().compile_model(self._folder / "network.xml", "CPU", OPENVINO_SETTINGS)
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


def _converted(recipe: Recipe, progress: Progress) -> Path:
    """The folder of the converted network. Its list of checksums, written last, shows that it is whole."""
    from filelock import FileLock

    folder = cache_folder() / "networks" / hashlib.sha256(recipe.key.encode()).hexdigest()[:32]
    manifest = folder / "checksums"

    def checksums() -> bytes:
        return repr([(file.name, _crc32(file)) for file in sorted(folder.iterdir()) if file != manifest]).encode()

    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (manifest.is_file() and manifest.read_bytes() == checksums()):
            job = json.dumps([recipe.builder, recipe.arguments(), str(folder)])
            progress.note(f"Converting {recipe.title} for this CPU, once.")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            # -P keeps the user's working folder off the import path.
            command = [sys.executable, "-P", "-m", "tuplet.encoders.export"]
            done = subprocess.run(command, input=job, capture_output=True, text=True, errors="replace")
            if done.returncode:
                shutil.rmtree(folder)
                cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
                if done.returncode == REFUSED:
                    raise InputError(cause)
                raise TupletError(f"Could not convert {recipe.title}: {cause}")
            manifest.write_bytes(checksums())
    return folder


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
