"""RoBERTa on the tuned path: sequences packed without padding, weights laid out for the hardware."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate.annotation import Tokens
from lingdrift.annotate.kernels import Norm, Packing, choose_kernels
from lingdrift.annotate.network import Hidden

Linear = Callable[[Tensor], Tensor]


def supports(config: Mapping[str, Any], folder: Path) -> bool:
    return (
        config.get("model_type") == "roberta"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and (folder / "model.safetensors").is_file()
    )


def linear(weight: Tensor, bias: Tensor) -> Linear:
    """x Wᵀ + b. On a CPU the weights are reordered for oneDNN once, and not at every call."""
    if weight.device.type == "cpu" and torch.backends.mkldnn.is_available():
        try:
            packed = torch.ops.mkldnn._reorder_linear_weight(weight, 512)
        except (AttributeError, RuntimeError):
            pass  # this CPU's oneDNN lacks the type
        else:
            return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: functional.linear(x, weight, bias)


def rounded_rows(count: int) -> int:
    """oneDNN compiles and keeps a kernel for each number of rows, so only a few numbers may occur."""
    step = 2 if count <= 64 else 8 if count <= 256 else 32
    return max(step, -(-count // step) * step)


@dataclass(frozen=True)
class _Layer:
    qkv: Linear
    mix: Linear
    first_norm: Norm
    up: Linear
    down: Linear
    second_norm: Norm


class PackedRoberta:
    def __init__(
        self,
        folder: Path,
        config: Mapping[str, Any],
        layers: int,
        middle: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.device, self._dtype, self._middle = device, dtype, middle
        self._path, self._epsilon = folder / "model.safetensors", config.get("layer_norm_eps", 1e-12)
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._first_position = config.get("pad_token_id", 1) + 1
        self._kernels = choose_kernels(device, dtype, self._width, self._heads)
        self._words = self._weight("embeddings.word_embeddings.weight", dtype)
        self._positions = self._weight("embeddings.position_embeddings.weight")
        self._positions += self._weight("embeddings.token_type_embeddings.weight")[0]
        self._embedding_norm = self._norm("embeddings")
        self._layers = [self._layer(f"encoder.layer.{index}") for index in range(layers)]
        self.description = f"{device}, {str(dtype).removeprefix('torch.')}, packed, {self._kernels.name} kernels"

    def forward(self, batch: Sequence[Tokens], rows: Tensor) -> Hidden:
        packing = Packing([len(tokens.ids) for tokens in batch], self.device)
        ids = torch.from_numpy(np.concatenate([tokens.ids for tokens in batch])).to(self.device)
        positions = torch.from_numpy(np.concatenate([np.arange(n) for n in packing.lengths])).to(self.device)
        x = self._words[self._padded(ids)] + self._positions[self._padded(positions) + self._first_position]
        norm = self._embedding_norm
        middle = x = functional.layer_norm(x, x.shape[1:], norm.gain, norm.bias, norm.epsilon).to(self._dtype)
        for depth, layer in enumerate(self._layers[:-1], 1):
            x = self._finish(layer, self._attend(layer, x, packing), x)
            if depth == self._middle:
                middle = x
        last, wanted = self._layers[-1], self._padded(rows)
        mixed, below = self._attend(last, x, packing), x[wanted]
        if self._middle == len(self._layers):
            middle = self._finish(last, mixed, x)
            top = middle[wanted]
        else:  # nothing reads the last layer's other rows, so they skip three quarters of it
            top = self._finish(last, mixed[wanted], below)
        return Hidden(middle[: len(ids)], (top.float() + below)[: len(rows)])

    def _attend(self, layer: _Layer, x: Tensor, packing: Packing) -> Tensor:
        return self._kernels.attention(layer.qkv(x), packing, self._heads)

    def _finish(self, layer: _Layer, mixed: Tensor, residual: Tensor) -> Tensor:
        x = self._kernels.add_norm(layer.mix(mixed), residual, layer.first_norm)
        return self._kernels.add_norm(layer.down(self._kernels.gelu(layer.up(x))), x, layer.second_norm)

    def _padded(self, indices: Tensor) -> Tensor:
        if self.device.type != "cpu":
            return indices
        return functional.pad(indices, (0, rounded_rows(len(indices)) - len(indices)))

    def _weight(self, name: str, dtype: torch.dtype = torch.float32) -> Tensor:
        # Opened for each tensor, so that the mapped file never counts towards resident memory as a whole.
        with safe_open(self._path, "pt") as file:
            stored = name if name in set(file.keys()) else f"roberta.{name}"
            tensor: Tensor = file.get_tensor(stored).to(self.device, dtype, copy=True)
        return tensor

    def _norm(self, name: str) -> Norm:
        return Norm(self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias"), self._epsilon)

    def _layer(self, name: str) -> _Layer:
        def dense(part: str) -> Linear:
            return linear(*(self._weight(f"{name}.{part}.dense.{kind}", self._dtype) for kind in ("weight", "bias")))

        def fused(kind: str) -> Tensor:
            query, key, value = (self._weight(f"{name}.attention.self.{p}.{kind}") for p in ("query", "key", "value"))
            return torch.cat([query * (self._width / self._heads) ** -0.5, key, value]).to(self._dtype)

        return _Layer(
            qkv=linear(fused("weight"), fused("bias")),
            mix=dense("attention.output"),
            first_norm=self._norm(f"{name}.attention.output"),
            up=dense("intermediate"),
            down=dense("output"),
            second_norm=self._norm(f"{name}.output"),
        )
