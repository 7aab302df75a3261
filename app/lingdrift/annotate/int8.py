"""A layer whose matrix products run in 8-bit integers.

Plain int8 is too coarse for RoBERTa, because a few channels and a few tokens are far larger than the rest.
So each channel is first centred and scaled by what it was on a sample of text, and the weights take up the
difference (SmoothQuant, Xiao et al. 2023). Then each token gets a range of its own, which also keeps its
result independent of its batch.

The sample is fixed, not the user's text, so that every profile can share one encoder.
"""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import native
from lingdrift.annotate.kernels import Kernels, Packing
from lingdrift.annotate.layer import Dense, Layer, Step, Weights


def sample_texts() -> list[str]:
    return Path(__file__).with_name("int8_sample.txt").read_text(encoding="utf-8").splitlines()


@cache
def works() -> bool:
    """Without the VNNI instructions, oneDNN's sums of bytes saturate silently; so it is tried on the largest."""
    if not native.supports(torch.float32):
        return False
    try:
        product = _integer_product(torch.full((16, 64), 127), torch.ones(16))
        return bool((product(torch.full((2, 64), 255, dtype=torch.uint8)) == 64 * 127 * 255).all())
    except (AttributeError, RuntimeError):
        return False


def _integer_product(levels: Tensor, steps: Tensor) -> Step:
    """Rows of bytes times the weights `levels * steps`, in fp32."""
    packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), [512, levels.shape[1]])
    zeros = torch.zeros(len(levels), dtype=torch.int64)
    return lambda x: torch.ops.onednn.qlinear_pointwise(
        x, 1.0, 0, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


class Linear:
    """x Wᵀ + b, for inputs like the rows of `sample`."""

    def __init__(self, dense: Dense, sample: Tensor) -> None:
        if dense.weight.shape[1] > native.MAX_WIDTH:
            raise ValueError(f"int8 takes layers up to {native.MAX_WIDTH} wide")
        centre, spread = sample.mean(0), sample.std(0)
        # A channel that the sample left quiet may not be quiet on other text.
        spread = spread.clamp(min=float(spread.median()) + 1e-6)
        scale = (spread / (dense.weight.square().mean(0).sqrt() + 1e-6)).sqrt()
        weight = dense.weight * scale
        steps = weight.abs().amax(1).clamp(min=1e-20) / 127
        levels = weight.div_(steps[:, None]).round_()
        self._product = _integer_product(levels, steps)
        self._smoothing = torch.stack([1 / scale, -centre / scale])
        self._restoring = torch.stack([levels.sum(1) * steps, dense.bias + dense.weight @ centre])

    def __call__(self, x: Tensor) -> Tensor:
        return self._restored(*self._quantised(x))

    def gelu_then(self, second: "Linear") -> Step:
        """second(GELU(self(x)))"""

        def both(x: Tensor) -> Tensor:
            narrow, ranges = self._quantised(x)
            y = native.rows(self._product(narrow), torch.float32)
            wide, cubics = torch.empty_like(y, dtype=torch.uint8), native.gelu_cubics()
            native.call("requantise", y, self._restoring, cubics, second._smoothing, wide, ranges, *y.shape)
            return second._restored(wide, ranges)

        return both

    def _quantised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        levels, ranges = torch.empty_like(x, dtype=torch.uint8), x.new_empty(len(x), 2)
        native.call("quantise", native.rows(x, torch.float32), self._smoothing, levels, ranges, *x.shape)
        return levels, ranges

    def _restored(self, levels: Tensor, ranges: Tensor) -> Tensor:
        y = native.rows(self._product(levels), torch.float32)
        native.call("restore", y, self._restoring, ranges, *y.shape)
        return y


def calibrated(weights: Weights, kernels: Kernels, sample: Tensor, packing: Packing) -> tuple[Layer, Tensor]:
    """The layer, and the exact layer's output for the sample, which is the next one's sample."""
    attended = kernels.attention(functional.linear(sample, *weights.qkv), packing, weights.heads)
    normed = kernels.add_norm(functional.linear(attended, *weights.mix), sample, weights.first_norm)
    activated = kernels.gelu(functional.linear(normed, *weights.up))
    layer = Layer(
        qkv=Linear(weights.qkv, sample),
        mix=Linear(weights.mix, attended),
        first_norm=weights.first_norm,
        feed_forward=Linear(weights.up, normed).gelu_then(Linear(weights.down, activated)),
        second_norm=weights.second_norm,
        heads=weights.heads,
        kernels=kernels,
    )
    return layer, kernels.add_norm(functional.linear(activated, *weights.down), normed, weights.second_norm)
