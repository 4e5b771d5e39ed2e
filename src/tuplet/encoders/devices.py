"""What this machine can run a network on."""

import ctypes
import os
import platform
import sys
from functools import cache
from importlib.metadata import version

from tuplet.errors import InputError, has_extra, require_extra

DEVICES = ("auto", "cpu", "cuda", "mps")

# Values of oneDNN's cap on the instruction set, with which a user may hold OpenVINO back.
_BEFORE_VNNI = ("SSE41", "AVX", "AVX2", "AVX512_CORE")
_BEFORE_BFLOAT16 = (*_BEFORE_VNNI, "AVX2_VNNI", "AVX2_VNNI_2", "AVX512_CORE_VNNI")


def gpu(device: str) -> str | None:
    """The GPU that `device` stands for, or None for the CPU."""
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. Choose from {', '.join(DEVICES)}.")
    if device == "cpu":
        return None
    if device == "auto":
        return _available_gpu()
    require_extra("torch")
    if device != _available_gpu():
        raise InputError(f"torch finds no {device} device here. Use the device cpu.")
    return device


def gains_by_int8(device: str) -> bool:
    """Whether `device` is a CPU with VNNI. Without it, int8 is hardly faster, and its sums can saturate."""
    is_cpu = device == "cpu" or (device == "auto" and not _may_have_gpu())
    cap = _instruction_cap()
    if not is_cpu or cap in _BEFORE_VNNI:
        return False
    features = _cpu_features()
    may_use_avx512 = not cap.startswith("AVX2")
    return "avxvnni" in features or ("avx512vnni" in features and may_use_avx512)


def openvino_settings() -> dict[str, str]:
    """The settings with which to compile a network for this CPU."""
    settings = {"PERFORMANCE_HINT": "THROUGHPUT"}
    # OpenVINO picks bfloat16 wherever the CPU has it, even under a cap that leaves it no way to run that.
    if _instruction_cap() in _BEFORE_BFLOAT16:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    return settings


def _available_gpu() -> str | None:
    if not _may_have_gpu():
        return None
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return None


def _instruction_cap() -> str:
    """The newest instruction set that oneDNN may use, or "" if there is no cap."""
    return (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "").upper()


@cache
def _cpu_features() -> frozenset[str]:
    from llvmlite.binding import get_host_cpu_features

    try:
        return frozenset(name for name, present in get_host_cpu_features().items() if present)
    except RuntimeError:  # LLVM cannot tell on every platform
        return frozenset()


@cache
def _may_have_gpu() -> bool:
    """Whether torch might find a GPU. This is quick to tell, whereas importing torch takes seconds."""
    if (sys.platform, platform.machine()) == ("darwin", "arm64"):
        return has_extra("torch")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if not has_extra("torch") or version("torch").endswith("+cpu"):
        return False
    return driver.cuInit(0) == 0  # CUDA_SUCCESS
