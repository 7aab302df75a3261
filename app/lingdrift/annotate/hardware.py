"""The device and number format to run on."""

import logging
import platform
from functools import cache

import torch

from lingdrift.annotate import gpus, int8
from lingdrift.annotate.options import Precision, usable_cpus
from lingdrift.errors import InputError

log = logging.getLogger(__name__)

_MAX_THREADS = torch.get_num_threads()  # torch's own choice: physical cores, or OMP_NUM_THREADS
_TYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.int8,
    "reference": torch.float32,
}


def choose_device(name: str) -> torch.device:
    """`auto` falls back to the CPU, and says why. `cuda` takes any card that works, and `cuda:N` that one."""
    if name == "auto":
        return _gpu_or_cpu()
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"Unknown device '{name}'. Use auto, cpu, cuda or cuda:N.")
    if device.type == "cpu":
        return device
    if device.index is None:
        device, reason, _ = gpus.choose()
    elif device.index >= torch.cuda.device_count():
        device, reason = None, None
    else:
        reason = gpus.fault(device.index)
    if reason:
        raise InputError(f"'{name}' cannot be used. {reason} Or pass --device cpu.")
    if device is None:
        raise InputError(f"torch {torch.__version__} sees no '{name}'. Install a CUDA build, or pass --device cpu.")
    return device


@cache
def _gpu_or_cpu() -> torch.device:
    device, reason, _ = gpus.choose()
    if reason:
        log.warning("Running on the CPU, not the GPU. %s", reason)
    return device or torch.device("cpu")


def choose_threads(wanted: int | None) -> int:
    return wanted or min(_MAX_THREADS, usable_cpus())


def choose_dtype(precision: Precision, device: torch.device, *, quantised: bool = False) -> torch.dtype:
    if precision == "auto":
        if device.type == "cuda":
            return torch.float16
        if quantised and int8.works():
            return torch.int8
        return torch.bfloat16 if cpu_has_bf16() else torch.float32
    if precision not in _TYPES:
        raise InputError(f"Unknown precision '{precision}'. Use auto, {', '.join(_TYPES)}.")
    if precision == "int8" and not (device.type == "cpu" and int8.works()):
        raise InputError(
            "int8 runs only on a CPU with AVX2 or AVX-512, and needs a C compiler when lingdrift is installed. "
            "Leave out --precision."
        )
    return _TYPES[precision]


def cpu_has_bf16() -> bool:
    """In hardware: emulated bf16 is slower than fp32. Both calls are private to torch."""
    try:
        if platform.machine().lower() in ("aarch64", "arm64"):
            return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu._is_avx512_bf16_supported())
    except (AttributeError, RuntimeError, TypeError):
        return False
