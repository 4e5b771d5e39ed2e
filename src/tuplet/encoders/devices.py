"""What this machine can run a network on."""

import ctypes
import os
import platform
import sys
from functools import cache
from importlib.metadata import version

from tuplet.errors import InputError, has_extra, require_extra

DEVICES = ("auto", "cpu", "cuda", "mps")

_BEFORE_VNNI = ("SSE41", "AVX", "AVX2", "AVX512_CORE")  # values of oneDNN's cap on the instruction set
_BEFORE_BFLOAT16 = (*_BEFORE_VNNI, "AVX2_VNNI", "AVX2_VNNI_2", "AVX512_CORE_VNNI")


def gpu(device: str) -> str | None:
    """The GPU that `device` stands for, or None for the CPU."""
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. Choose from {', '.join(DEVICES)}.")
    if device not in ("auto", "cpu"):
        require_extra("torch")
    found = None
    if device != "cpu" and _may_have_gpu():
        import torch

        found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    if device not in ("auto", "cpu", found):
        raise InputError(f"torch finds no {device} device here. Use the device cpu.")
    return found


def gains_by_int8(device: str) -> bool:
    """Whether `device` is a CPU with VNNI. Without it, int8 is hardly faster, and its sums can saturate."""
    if device != "cpu" and (device != "auto" or _may_have_gpu()):
        return False
    if _cap() in _BEFORE_VNNI:
        return False
    features = _cpu_features()
    return "avxvnni" in features or ("avx512vnni" in features and not _cap().startswith("AVX2"))


def openvino_settings() -> dict[str, str]:
    """OpenVINO picks bfloat16 wherever the CPU has it, even under a cap that leaves it no way to run that."""
    settings = {"PERFORMANCE_HINT": "THROUGHPUT"}
    if _cap() in _BEFORE_BFLOAT16:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    return settings


def _cap() -> str:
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
    """Importing torch takes seconds, so it is asked only where it could say yes."""
    if (sys.platform, platform.machine()) == ("darwin", "arm64"):
        return has_extra("torch")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return has_extra("torch") and not version("torch").endswith("+cpu") and driver.cuInit(0) == 0
