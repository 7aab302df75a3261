"""The compiled kernels. They are optional: without a C compiler at install, torch does their work."""

import ctypes
import importlib.util
import logging
import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)

HEADS, MAX_LENGTH, MAX_WIDTH = (32, 64), 512, 4096  # as in steps.h
_INTERFACE_VERSION = 2  # as in avx2.c


@dataclass(frozen=True)
class Variant:
    """The kernels as compiled for one instruction set and number format."""

    name: str
    dtype: torch.dtype
    lanes: int

    def runs_here(self) -> bool:
        """It follows torch, so that ATEN_CPU_CAPABILITY holds both to an older instruction set."""
        allowed = torch.backends.cpu.get_cpu_capability() in (("AVX512",) if self.lanes == 16 else ("AVX2", "AVX512"))
        return allowed and compiled() and bool(getattr(_library(), f"supports_{self.name}")())

    def call(self, kernel: str, *arguments: Tensor | int | ctypes.c_float | ctypes.c_int64) -> None:
        """Run a kernel on torch's threads. The caller answers for the shapes."""
        converted = [ctypes.c_void_p(each.data_ptr()) if isinstance(each, Tensor) else each for each in arguments]
        getattr(_library(), f"{kernel}_{self.name}")(*converted, torch.get_num_threads())

    def rows(self, x: Tensor) -> Tensor:
        if x.dtype != self.dtype or not x.is_contiguous() or x.shape[1] % 32:
            raise ValueError(f"the kernels take contiguous {self.dtype} rows of a multiple of 32 values")
        return x

    @cached_property
    def gelu_polynomials(self) -> Tensor:
        """One for each lane, so that a lookup is one instruction: cubics, or quartics if there are only eight."""
        degree = 3 if self.lanes == 16 else 4
        within = (1 - np.cos(np.linspace(0, np.pi, degree + 1))) / 2
        places = (np.arange(self.lanes) + within[:, None]) * 16 / 3 / self.lanes
        tails = [[x * math.erfc(x / math.sqrt(2)) / 2 for x in row] for row in places]
        return torch.tensor(np.polyfit(within, tails, degree), dtype=torch.float32).contiguous()


# The quickest first.
VARIANTS = (
    Variant("bf16", torch.bfloat16, 16),
    Variant("avx512", torch.float32, 16),
    Variant("avx2", torch.float32, 8),
)


def best(dtype: torch.dtype) -> Variant | None:
    return next((variant for variant in VARIANTS if variant.dtype == dtype and variant.runs_here()), None)


def takes(*widths: int) -> bool:
    return all(width % 32 == 0 and width <= MAX_WIDTH for width in widths)


def compiled() -> bool:
    return _library() is not None


@cache
def _library() -> ctypes.CDLL | None:
    if (spec := importlib.util.find_spec("lingdrift.annotate._kernels")) is None:
        return None
    try:
        library = ctypes.CDLL(spec.origin)
    except OSError as error:
        log.warning("The compiled kernels do not load (%s); using torch's.", error)
        return None
    if not hasattr(library, "interface_version") or library.interface_version() != _INTERFACE_VERSION:
        log.warning("The compiled kernels are from another version; using torch's. Install lingdrift again.")
        return None
    return library
