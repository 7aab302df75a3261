"""The steps between a layer's matrix products: in torch anywhere, and faster where the hardware allows."""

import ctypes
import importlib.util
import logging
import math
from ctypes import c_float, c_int, c_int64, c_void_p
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

log = logging.getLogger(__name__)

_NATIVE_HEAD, _NATIVE_MAX_LENGTH, _NATIVE_MAX_WIDTH = 64, 512, 4096


@dataclass(frozen=True)
class Packing:
    """How sequences lie end to end in the rows of one tensor."""

    lengths: list[int]
    device: torch.device

    @cached_property
    def starts(self) -> Tensor:
        return torch.tensor([0, *accumulate(self.lengths)], dtype=torch.int32, device=self.device)


@dataclass(frozen=True)
class Norm:
    gain: Tensor  # float32
    bias: Tensor
    epsilon: float


class Kernels:
    """Plain torch. Each method may overwrite its first argument."""

    name = "torch"

    def attention(self, qkv: Tensor, packing: Packing, heads: int) -> Tensor:
        """Self-attention within each sequence, for queries that are already scaled."""
        out = qkv.new_empty(len(qkv), qkv.shape[1] // 3)
        start = 0
        for length, run in groupby(packing.lengths):
            count = len(list(run))
            rows = slice(start, start + count * length)
            query, key, value = qkv[rows].view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value, scale=1.0)
            out[rows].view(count, length, heads, -1).copy_(mixed.transpose(1, 2))
            start = rows.stop
        out[start:] = 0
        return out

    def add_norm(self, x: Tensor, residual: Tensor, norm: Norm) -> Tensor:
        gain, bias = (norm.gain.to(x.dtype), norm.bias.to(x.dtype)) if x.is_cuda else (norm.gain, norm.bias)
        return functional.layer_norm(x.add_(residual), x.shape[1:], gain, bias, norm.epsilon)

    def gelu(self, x: Tensor) -> Tensor:
        result: Tensor = torch.ops.aten.gelu_(x)
        return result


class FlashKernels(Kernels):
    """FlashAttention over all the sequences in one call."""

    name = "flash"

    def attention(self, qkv: Tensor, packing: Packing, heads: int) -> Tensor:
        from torch.nn.attention.varlen import varlen_attn

        query, key, value = qkv.view(len(qkv), 3, heads, -1).unbind(1)
        longest = max(packing.lengths)
        out = varlen_attn(query, key, value, packing.starts, packing.starts, longest, longest, scale=1.0)
        assert isinstance(out, Tensor)
        return out.reshape(len(qkv), -1)


class NativeKernels(Kernels):
    """kernels.c"""

    name = "avx512"

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.attention.argtypes = [c_void_p] * 3 + [c_int] * 3
        library.add_norm.argtypes = [c_void_p] * 4 + [c_float] + [c_int] * 3
        library.gelu.argtypes = [c_void_p, c_void_p, c_int64, c_int]
        within = np.array([0, 0.25, 0.75, 1])
        tails = [[x * math.erfc(x / math.sqrt(2)) / 2 for x in (piece + within) / 3] for piece in range(16)]
        self._cubics = torch.tensor(np.polyfit(within, np.transpose(tails), 3), dtype=torch.float32).contiguous()

    def attention(self, qkv: Tensor, packing: Packing, heads: int) -> Tensor:
        width, rows = qkv.shape[1] // 3, sum(packing.lengths)
        if not 0 < min(packing.lengths) <= max(packing.lengths) <= _NATIVE_MAX_LENGTH or rows > len(qkv):
            raise ValueError("sequence lengths do not fit the kernel")
        out = qkv.new_empty(len(qkv), width)
        starts, count = packing.starts.data_ptr(), len(packing.lengths)
        self._library.attention(_address(qkv), out.data_ptr(), starts, count, width, torch.get_num_threads())
        out[rows:] = 0
        return out

    def add_norm(self, x: Tensor, residual: Tensor, norm: Norm) -> Tensor:
        gain, bias, threads = norm.gain.data_ptr(), norm.bias.data_ptr(), torch.get_num_threads()
        self._library.add_norm(_address(x), _address(residual), gain, bias, norm.epsilon, *x.shape, threads)
        return x

    def gelu(self, x: Tensor) -> Tensor:
        self._library.gelu(_address(x), self._cubics.data_ptr(), x.numel(), torch.get_num_threads())
        return x


def _address(x: Tensor) -> int:
    if x.dtype != torch.bfloat16 or not x.is_contiguous() or x.shape[1] % 16:
        raise ValueError("the kernels take contiguous bf16 rows of a multiple of 16 values")
    return x.data_ptr()


def choose_kernels(device: torch.device, dtype: torch.dtype, width: int, heads: int) -> Kernels:
    if device.type == "cuda" and dtype != torch.float32 and _flash_works(device, dtype, width, heads):
        return FlashKernels()
    if device.type == "cpu" and dtype == torch.bfloat16 and width == heads * _NATIVE_HEAD <= _NATIVE_MAX_WIDTH:
        library = _native_library()
        if library and library.supported():
            return NativeKernels(library)
    return Kernels()


def _native_library() -> ctypes.CDLL | None:
    spec = importlib.util.find_spec("lingdrift.annotate._kernels")
    try:
        return ctypes.CDLL(spec.origin) if spec else None
    except OSError as error:
        log.warning("The compiled kernels do not load (%s); using torch's.", error)
        return None


def _flash_works(device: torch.device, dtype: torch.dtype, width: int, heads: int) -> bool:
    """It needs a recent torch and GPU, so it is tried against the plain route before it is trusted."""
    packing = Packing([5, 3], device)
    qkv = torch.linspace(0, 999, 8 * 3 * width, device=device).sin().mul(0.3).view(8, -1).to(dtype)
    try:
        flash = FlashKernels().attention(qkv, packing, heads)
    except (ImportError, RuntimeError, TypeError) as error:
        log.info("No variable-length FlashAttention here (%s).", error)
        return False
    return torch.allclose(flash, Kernels().attention(qkv, packing, heads), atol=0.02)
