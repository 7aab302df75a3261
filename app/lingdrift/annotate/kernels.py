"""The steps between a layer's matrix products: in torch anywhere, and faster where the hardware allows."""

import logging
from ctypes import c_float, c_int64
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

import torch
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import native
from lingdrift.annotate.architectures import Shape

log = logging.getLogger(__name__)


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
    """native/steps.h"""

    def __init__(self, variant: native.Variant) -> None:
        self._variant = variant
        self.name = "avx512" if variant.name == "bf16" else variant.name

    def attention(self, qkv: Tensor, packing: Packing, heads: int) -> Tensor:
        width, rows, count = qkv.shape[1] // 3, sum(packing.lengths), len(packing.lengths)
        if not 0 < min(packing.lengths) <= max(packing.lengths) <= native.MAX_LENGTH or rows > len(qkv):
            raise ValueError("sequence lengths do not fit the kernel")
        out = qkv.new_empty(len(qkv), width)
        self._variant.call("attention", self._variant.rows(qkv), out, packing.starts, count, width, width // heads)
        out[rows:] = 0
        return out

    def add_norm(self, x: Tensor, residual: Tensor, norm: Norm) -> Tensor:
        x, residual = self._variant.rows(x), self._variant.rows(residual)
        self._variant.call("add_norm", x, residual, norm.gain, norm.bias, c_float(norm.epsilon), *x.shape)
        return x

    def gelu(self, x: Tensor) -> Tensor:
        self._variant.call("gelu", self._variant.rows(x), self._variant.gelu_polynomials, c_int64(x.numel()))
        return x


def choose_kernels(device: torch.device, dtype: torch.dtype, shape: Shape) -> Kernels:
    if device.type == "cuda" and dtype != torch.float32 and _flash_works(device, dtype, shape.width, shape.heads):
        return FlashKernels()
    fits = shape.width / shape.heads in native.HEADS and native.takes(shape.width, shape.inner)
    if device.type == "cpu" and fits and (variant := native.best(dtype)):
        return NativeKernels(variant)
    return Kernels()


def _flash_works(device: torch.device, dtype: torch.dtype, width: int, heads: int) -> bool:
    """It needs a recent torch and GPU, so it is tried against the plain route before it is trusted."""
    packing = Packing([5, 3], device)
    qkv = torch.linspace(0, 999, 8 * 3 * width, device=device).sin().mul(0.3).view(8, -1).to(dtype)
    try:
        flash = FlashKernels().attention(qkv, packing, heads)
    except (ImportError, AttributeError, RuntimeError, TypeError, ValueError, AssertionError) as error:
        log.info("No variable-length FlashAttention here (%s).", error)
        return False
    return torch.allclose(flash, Kernels().attention(qkv, packing, heads), atol=0.02)
