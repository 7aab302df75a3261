"""The compiled kernels. They are optional: without a C compiler at install, torch does their work."""

import ctypes
import importlib.util
import logging
import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)

HEAD, MAX_LENGTH, MAX_WIDTH = 64, 512, 4096  # as in steps.h
FORMATS = {torch.bfloat16: "bf16", torch.float32: "fp32"}


@cache
def _library() -> ctypes.CDLL | None:
    spec = importlib.util.find_spec("lingdrift.annotate._kernels")
    try:
        return ctypes.CDLL(spec.origin) if spec else None
    except OSError as error:
        log.warning("The compiled kernels do not load (%s); using torch's.", error)
        return None


def compiled() -> bool:
    return _library() is not None


def supports(dtype: torch.dtype) -> bool:
    return dtype in FORMATS and compiled() and bool(getattr(_library(), f"supports_{FORMATS[dtype]}")())


def call(name: str, *arguments: Tensor | int | ctypes.c_float | ctypes.c_int64) -> None:
    """Run a kernel on torch's threads. The caller answers for the shapes."""
    converted = [ctypes.c_void_p(each.data_ptr()) if isinstance(each, Tensor) else each for each in arguments]
    getattr(_library(), name)(*converted, torch.get_num_threads())


def rows(x: Tensor, dtype: torch.dtype) -> Tensor:
    if x.dtype != dtype or not x.is_contiguous() or x.shape[1] % 16:
        raise ValueError(f"the kernels take contiguous {dtype} rows of a multiple of 16 values")
    return x


@cache
def gelu_cubics() -> Tensor:
    within = np.array([0, 0.25, 0.75, 1])
    tails = [[x * math.erfc(x / math.sqrt(2)) / 2 for x in (piece + within) / 3] for piece in range(16)]
    return torch.tensor(np.polyfit(within, np.transpose(tails), 3), dtype=torch.float32).contiguous()
