"""RoBERTa on the tuned path: sequences packed without padding."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import int8
from lingdrift.annotate.annotation import Tokens
from lingdrift.annotate.kernels import Norm, Packing, choose_kernels
from lingdrift.annotate.layer import Dense, Layer, Weights
from lingdrift.annotate.network import Hidden
from lingdrift.annotate.tokenizer import Tokenizer


def supports(config: Mapping[str, Any], folder: Path) -> bool:
    return (
        config.get("model_type") == "roberta"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and (folder / "model.safetensors").is_file()
    )


def rounded_rows(count: int) -> int:
    """oneDNN compiles and keeps a kernel for each number of rows, so only a few numbers may occur."""
    step = 2 if count <= 64 else 8 if count <= 256 else 32
    return max(step, -(-count // step) * step)


def _compact(table: Tensor) -> Tensor:
    """RoBERTa was trained in fp16, so its largest table fits in half the memory with no loss."""
    lossless = table.dtype == torch.float32 and all(
        torch.equal(part.half().float(), part) for part in table.split(1024)
    )
    return table.half() if lossless else table


class PackedRoberta:
    def __init__(
        self,
        folder: Path,
        config: Mapping[str, Any],
        tokenizer: Tokenizer,
        layers: int,
        middle: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        """`dtype` is that of the matrix products. Between int8 ones, rows are in fp32."""
        self.device, self._middle = device, middle
        self._dtype = torch.float32 if dtype == torch.int8 else dtype
        self._path, self._epsilon = folder / "model.safetensors", config.get("layer_norm_eps", 1e-12)
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._first_position = config.get("pad_token_id", 1) + 1
        kernels = choose_kernels(device, self._dtype, self._width, self._heads)
        self._words = _compact(self._weight("embeddings.word_embeddings.weight", self._dtype))
        self._positions = self._weight("embeddings.position_embeddings.weight")
        self._positions += self._weight("embeddings.token_type_embeddings.weight")[0]
        self._embedding_norm = self._norm("embeddings")
        weights = (self._layer(f"encoder.layer.{index}") for index in range(layers))
        self._layers = []
        if dtype == torch.int8:
            sample, packing = self._embed(tokenizer([(text, None) for text in int8.sample_texts()]))
            sample = sample[: sum(packing.lengths)]
            for each in weights:
                layer, sample = int8.calibrated(each, kernels, sample, packing)
                self._layers.append(layer)
        else:
            self._layers = [Layer.of(each, kernels) for each in weights]
        self.description = f"{device}, {str(dtype).removeprefix('torch.')}, packed, {kernels.name} kernels"

    def forward(self, batch: Sequence[Tokens], rows: Tensor) -> Hidden:
        x, packing = self._embed(batch)
        middle = x
        for depth, layer in enumerate(self._layers[:-1], 1):
            x = layer.finish(layer.attend(x, packing), x)
            if depth == self._middle:
                middle = x
        last, wanted = self._layers[-1], self._padded(rows)
        attended, below = last.attend(x, packing), x[wanted]
        if self._middle == len(self._layers):
            middle = last.finish(attended, x)
            top = middle[wanted]
        else:  # nothing reads the last layer's other rows, so they skip three quarters of it
            top = last.finish(attended[wanted], below)
        return Hidden(middle[: sum(packing.lengths)], (top.float() + below)[: len(rows)])

    def _embed(self, batch: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        packing = Packing([len(tokens.ids) for tokens in batch], self.device)
        ids = torch.from_numpy(np.concatenate([tokens.ids for tokens in batch])).to(self.device)
        positions = torch.from_numpy(np.concatenate([np.arange(n) for n in packing.lengths])).to(self.device)
        x = self._words[self._padded(ids)] + self._positions[self._padded(positions) + self._first_position]
        norm = self._embedding_norm
        return functional.layer_norm(x, x.shape[1:], norm.gain, norm.bias, norm.epsilon).to(self._dtype), packing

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

    def _layer(self, name: str) -> Weights:
        def dense(part: str) -> Dense:
            return Dense(*(self._weight(f"{name}.{part}.dense.{kind}", self._dtype) for kind in Dense._fields))

        def fused(kind: str) -> Tensor:
            query, key, value = (self._weight(f"{name}.attention.self.{p}.{kind}") for p in ("query", "key", "value"))
            return torch.cat([query * (self._width / self._heads) ** -0.5, key, value]).to(self._dtype)

        return Weights(
            qkv=Dense(fused("weight"), fused("bias")),
            mix=dense("attention.output"),
            first_norm=self._norm(f"{name}.attention.output"),
            up=dense("intermediate"),
            down=dense("output"),
            second_norm=self._norm(f"{name}.output"),
            heads=self._heads,
        )
