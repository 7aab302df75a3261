"""The device and number format to run on."""

import platform

import torch

from lingdrift.annotate import int8
from lingdrift.annotate.options import Precision
from lingdrift.errors import InputError

_TYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.int8,
    "reference": torch.float32,
}


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"Unknown device '{name}'. Use auto, cpu, cuda or cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch {torch.__version__} sees no '{name}'. Install a CUDA build, or pass --device cpu.")
    return device


def choose_dtype(precision: Precision, device: torch.device, *, fast: bool = False) -> torch.dtype:
    if precision == "auto":
        if device.type == "cuda":
            return torch.float16
        if fast and int8.works():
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
