"""One layer of the encoder, with its weights laid out for the hardware."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate.kernels import Kernels, Norm, Packing

Transform = Callable[[Tensor], Tensor]


class Dense(NamedTuple):
    weight: Tensor
    bias: Tensor


class Weights(NamedTuple):
    qkv: Dense  # with the queries already scaled
    mix: Dense
    first_norm: Norm
    up: Dense
    down: Dense
    second_norm: Norm
    heads: int


def linear(weight: Tensor, bias: Tensor) -> Transform:
    """x Wᵀ + b. On a CPU the weights are reordered for oneDNN once, and not at every call."""
    if weight.device.type == "cpu" and _onednn_works(weight.dtype):
        return _onednn_linear(weight, bias)
    return lambda x: functional.linear(x, weight, bias)


def _onednn_linear(weight: Tensor, bias: Tensor) -> Transform:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 512)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """The calls are private to torch, and oneDNN may lack the type on this CPU, so they are tried first."""
    weight = (torch.arange(32 * 64) % 5 - 2).view(32, 64).to(dtype)  # small whole numbers, exact in any format
    x, bias = weight[:4], weight[0, :32]
    try:
        return torch.equal(_onednn_linear(weight, bias)(x).float(), x.float() @ weight.float().T + bias.float())
    except (AttributeError, RuntimeError, TypeError):
        return False


@dataclass(frozen=True)
class Layer:
    qkv: Transform
    mix: Transform
    first_norm: Norm
    feed_forward: Transform
    second_norm: Norm
    heads: int
    kernels: Kernels

    @classmethod
    def of(cls, weights: Weights, kernels: Kernels) -> Self:
        up, down = linear(*weights.up), linear(*weights.down)
        return cls(
            qkv=linear(*weights.qkv),
            mix=linear(*weights.mix),
            first_norm=weights.first_norm,
            feed_forward=lambda x: down(kernels.gelu(up(x))),
            second_norm=weights.second_norm,
            heads=weights.heads,
            kernels=kernels,
        )

    def attend(self, x: Tensor, packing: Packing) -> Tensor:
        return self.kernels.attention(self.qkv(x), packing, self.heads)

    def finish(self, attended: Tensor, residual: Tensor) -> Tensor:
        """The rest of the layer, in which no row depends on another."""
        x = self.kernels.add_norm(self.mix(attended), residual, self.first_norm)
        return self.kernels.add_norm(self.feed_forward(x), x, self.second_norm)
