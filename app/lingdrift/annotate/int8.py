"""A layer whose matrix products run in 8-bit integers.

Plain int8 is too coarse for RoBERTa, because a few channels and a few tokens are far larger than the rest.
So each channel is first centred and scaled by what it was on a sample of text, and the weights take up the
difference (SmoothQuant, Xiao et al. 2023). Then each token gets a range of its own, which also keeps its
result independent of its batch.

The sample is fixed, not the user's text, so that every profile can share one encoder.
"""

from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import native
from lingdrift.annotate.kernels import Kernels, Packing
from lingdrift.annotate.layer import Dense, Layer, Transform, Weights

_PANEL, _GROUP, _MAX_CHUNK = 32, 16, 192  # as in native/int8.h


def sample_texts() -> list[str]:
    return Path(__file__).with_name("int8_sample.txt").read_text(encoding="utf-8").splitlines()


def works() -> bool:
    return native.best(torch.float32) is not None


@cache
def has_vnni() -> bool:
    """Without those instructions, oneDNN's sums of bytes saturate silently; so it is tried on the largest."""
    try:
        # Where torch can tell, the trial is spared, and with it the 7 MB of oneDNN that it would bring into memory.
        features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        if features.get("avx512_vnni") is False and features.get("avx_vnni") is False:
            return False
        product = _onednn_product(torch.full((16, 64), 127), torch.ones(16))
        return bool((product(torch.full((2, 64), 255, dtype=torch.uint8)) == 64 * 127 * 255).all())
    except (AttributeError, RuntimeError, TypeError):  # the calls are private to torch
        return False


def _onednn_product(levels: Tensor, steps: Tensor) -> Transform:
    """Rows of bytes times the weights `levels * steps`, in fp32."""
    packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), [512, levels.shape[1]])
    zeros = torch.zeros(len(levels), dtype=torch.int64)
    return lambda x: torch.ops.onednn.qlinear_pointwise(
        x, 1.0, 0, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


class _Quantised(NamedTuple):
    levels: Tensor  # bytes
    ranges: Tensor


class Linear(ABC):
    """x Wᵀ + b, for inputs like the rows of `sample`."""

    _chunk: int  # the input channels that share a range

    def __init__(self, dense: Dense, sample: Tensor, variant: native.Variant) -> None:
        self._variant, (self._outputs, self._inputs) = variant, dense.weight.shape
        if not native.takes(self._outputs, self._inputs):
            raise ValueError(f"int8 takes widths that are multiples of 32, up to {native.MAX_WIDTH}")
        centre, spread = sample.mean(0), sample.std(0)
        # A channel that the sample left quiet may not be quiet on other text.
        spread = spread.clamp(min=float(spread.median()) + 1e-6)
        scale = (spread / (dense.weight.square().mean(0).sqrt() + 1e-6)).sqrt()
        self._smoothing = torch.stack([1 / scale, -centre / scale])
        self._pack(dense.weight * scale, dense.bias + dense.weight @ centre)

    def __call__(self, x: Tensor) -> Tensor:
        return self._times(self._quantised(x))

    def gelu_then(self, second: Self) -> Transform:
        """second(GELU(self(x)))"""
        return lambda x: second._times(self._activated(self._quantised(x), second))

    def _quantised(self, x: Tensor) -> _Quantised:
        out = self._room_for(x.shape[0])
        self._variant.call("quantise", self._variant.rows(x), self._smoothing, *out, *x.shape, self._chunk)
        return out

    def _room_for(self, rows: int) -> _Quantised:
        levels = torch.empty(rows, self._inputs, dtype=torch.uint8)
        return _Quantised(levels, torch.empty(self._inputs // self._chunk, rows, 2, dtype=torch.float32))

    @abstractmethod
    def _pack(self, weight: Tensor, bias: Tensor) -> None:
        """Round the smoothed weights, which it may overwrite, and lay them out for the product."""

    @abstractmethod
    def _times(self, x: _Quantised) -> Tensor: ...

    @abstractmethod
    def _activated(self, x: _Quantised, second: Self) -> _Quantised:
        """GELU of the product, as the input of `second`."""


class VnniLinear(Linear):
    """oneDNN's product, which uses VNNI or AMX."""

    def _pack(self, weight: Tensor, bias: Tensor) -> None:
        self._chunk = self._inputs
        steps = weight.abs().amax(1).clamp(min=1e-20) / 127
        levels = weight.div_(steps[:, None]).round_()
        self._product = _onednn_product(levels, steps)
        self._restoring = torch.stack([levels.sum(1) * steps, bias])

    def _times(self, x: _Quantised) -> Tensor:
        y = self._variant.rows(self._product(x.levels))
        self._variant.call("restore", y, self._restoring, x.ranges, *y.shape)
        return y

    def _activated(self, x: _Quantised, second: Self) -> _Quantised:
        y, gelu = self._variant.rows(self._product(x.levels)), self._variant.gelu_polynomials
        out = _Quantised(torch.empty_like(y, dtype=torch.uint8), x.ranges)
        self._variant.call("requantise", y, self._restoring, gelu, second._smoothing, *out, *y.shape)
        return out


class NativeLinear(Linear):
    """Our own product, for CPUs without VNNI. It adds eight products of bytes in 16 bits.

    That cannot overflow if, among those eight weights, the positive ones add up to at most 128 and so do the
    negative ones: 128 * 255 < 2^15. It costs the weights about one bit. Giving each chunk of the inputs its own
    step, for the weights and for each token, wins that back.
    """

    def _pack(self, weight: Tensor, bias: Tensor) -> None:
        self._chunk = next(size for size in range(_MAX_CHUNK, 0, -_PANEL) if self._inputs % size == 0)
        weight = weight.view(-1, self._chunk)
        steps = (_largest_sum(weight) / 126).clamp(min=1e-20)
        levels = (weight / steps).round_()
        while len(over := (_largest_sum(levels) > 128).nonzero()[:, 0]):  # by rounding, in a few chunks at most
            steps[over] *= 1.02
            levels[over] = (weight[over] / steps[over]).round_()
        panels = self._outputs // _PANEL
        self._levels = levels.to(torch.int8).view(panels, _PANEL, -1, 4).transpose(1, 2).contiguous()
        scales = torch.cat([steps, levels.sum(1, keepdim=True) * steps], 1)
        self._scales, self._bias = scales.view(panels, _PANEL, -1, 2).permute(0, 2, 3, 1).contiguous(), bias

    def _times(self, x: _Quantised) -> Tensor:
        y = torch.empty(x.levels.shape[0], self._outputs, dtype=torch.float32)
        self._variant.call("product", *self._operands(x), y)
        return y

    def _activated(self, x: _Quantised, second: Self) -> _Quantised:
        out, gelu = second._room_for(x.levels.shape[0]), self._variant.gelu_polynomials
        self._variant.call("activated_product", *self._operands(x), gelu, second._smoothing, *out, second._chunk)
        return out

    def _operands(self, x: _Quantised) -> tuple[Tensor | int, ...]:
        return *x, self._levels, self._scales, self._bias, *x.levels.shape, self._outputs, self._chunk


def _largest_sum(chunks: Tensor) -> Tensor:
    """For each row, the largest sum of weights of one sign that meet in 16 bits.

    Of a group of 16 inputs, those are the first two of every four, or the last two.
    """
    meeting = torch.eye(2).repeat_interleave(2, 0).repeat(_GROUP // 4, 1)
    groups = chunks.view(-1, _GROUP)
    twice = (groups.abs() @ meeting).add_((groups @ meeting).abs_())
    return twice.view(len(chunks), -1).amax(1, keepdim=True) / 2


def linear(dense: Dense, sample: Tensor) -> Linear:
    variant = native.best(torch.float32)
    assert variant, "int8 is chosen only where it works"
    return (VnniLinear if has_vnni() else NativeLinear)(dense, sample, variant)


def calibrated(weights: Weights, kernels: Kernels, sample: Tensor, packing: Packing) -> tuple[Layer, Tensor]:
    """The layer, and the exact layer's output for the sample, which is the next one's sample."""
    attended = kernels.attention(functional.linear(sample, *weights.qkv), packing, weights.heads)
    normed = kernels.add_norm(functional.linear(attended, *weights.mix), sample, weights.first_norm)
    activated = kernels.gelu(functional.linear(normed, *weights.up))
    layer = Layer(
        qkv=linear(weights.qkv, sample),
        mix=linear(weights.mix, attended),
        first_norm=weights.first_norm,
        feed_forward=linear(weights.up, normed).gelu_then(linear(weights.down, activated)),
        second_norm=weights.second_norm,
        heads=weights.heads,
        kernels=kernels,
    )
    return layer, kernels.add_norm(functional.linear(activated, *weights.down), normed, weights.second_norm)
