"""The BERT family on the tuned path: sequences packed without padding."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import int8, native
from lingdrift.annotate.annotation import Tokens
from lingdrift.annotate.architectures import ARCHITECTURES, NARROW, Architecture, Shape, architecture_of
from lingdrift.annotate.kernels import Norm, Packing, choose_kernels
from lingdrift.annotate.layer import Dense, Layer, Weights
from lingdrift.annotate.network import Hidden
from lingdrift.annotate.tokenizer import Tokenizer


def supports(config: Mapping[str, Any], folder: Path) -> bool:
    return architecture_of(config) is not None and (folder / "model.safetensors").is_file()


def _row_steps(dtype: torch.dtype, shape: Shape) -> tuple[int, int, int]:
    """What up to 64 rows, up to 256 and more are rounded up to a multiple of.

    oneDNN compiles and keeps a kernel for each number of rows, so only a few numbers may occur: fewer still for a
    narrow encoder, whose rows are cheap and whose weights would take less memory than those kernels.
    """
    if dtype == torch.int8 and not int8.has_vnni():
        return 1, 1, 1
    return (16, 32, 64) if shape.width <= NARROW else (2, 8, 32)


def _compact(table: Tensor) -> Tensor:
    """RoBERTa was trained in fp16, so its largest table fits in half the memory with no loss."""
    lossless = table.dtype == torch.float32 and all(
        torch.equal(part.half().float(), part) for part in table.split(1024)
    )
    return table.half() if lossless else table


class Packed:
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
        self._path, self._epsilon = folder / "model.safetensors", config.get("layer_norm_eps", 1e-12)
        names = ARCHITECTURES[config["model_type"]]
        self._stored = _stored_names(self._path, names.prefix)
        self._shape = names.shape(config)
        if dtype == torch.int8 and not native.takes(self._shape.width, self._shape.inner):
            dtype = torch.float32
        self._dtype = torch.float32 if dtype == torch.int8 else dtype
        self._row_steps = _row_steps(dtype, self._shape)
        self._first_position = config.get("pad_token_id", 1) + 1 if names.counts_from_padding else 0
        kernels = choose_kernels(device, self._dtype, self._shape)
        # Beside int8 products, what fp16 loses of the largest table is nothing.
        words = torch.float16 if dtype == torch.int8 else self._dtype
        self._words = _compact(self._weight("embeddings.word_embeddings.weight", words))
        self._positions = self._weight("embeddings.position_embeddings.weight")
        self._types = None  # what each token type adds beyond the first, which the positions take in
        if names.token_types:
            types = self._weight(names.token_types)
            self._positions += types[0]
            self._types = types - types[0] if len(types) > 1 else None
        self._embedding_norm = self._norm("embeddings.LayerNorm")
        weights = (self._layer(names, index) for index in range(layers))
        self._layers = []
        self.int8_cosine: float | None = None  # of its token vectors to fp32's, on the sample
        if dtype == torch.int8:
            sample, packing = self._embed(tokenizer([(text, None) for text in int8.sample_texts()]))
            sample = sample[: sum(packing.lengths)]
            ours = sample
            for each in weights:
                layer, sample = int8.calibrated(each, kernels, sample, packing)
                self._layers.append(layer)
                ours = layer.finish(layer.attend(ours, packing), ours)
            self.int8_cosine = float(functional.cosine_similarity(ours, sample).mean())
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
        return Hidden(middle[: sum(packing.lengths)], top[: len(rows)], below[: len(rows)])

    def _embed(self, batch: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        packing = Packing([len(tokens.ids) for tokens in batch], self.device)
        ids = torch.from_numpy(np.concatenate([tokens.ids for tokens in batch])).to(self.device)
        positions = torch.from_numpy(np.concatenate([np.arange(n) for n in packing.lengths])).to(self.device)
        x = self._words[self._padded(ids)] + self._positions[self._padded(positions) + self._first_position]
        if self._types is not None and (types := np.concatenate([tokens.types for tokens in batch])).any():
            x += self._types[self._padded(torch.from_numpy(types).to(self.device))]
        norm = self._embedding_norm
        return functional.layer_norm(x, x.shape[1:], norm.gain, norm.bias, norm.epsilon).to(self._dtype), packing

    def _padded(self, indices: Tensor) -> Tensor:
        if self.device.type != "cpu":
            return indices
        count = len(indices)
        step = self._row_steps[(count > 64) + (count > 256)]
        return functional.pad(indices, (0, -count % step if count else step))

    def _weight(self, name: str, dtype: torch.dtype = torch.float32) -> Tensor:
        # Opened for each tensor, so that the mapped file never counts towards resident memory as a whole.
        with safe_open(self._path, "pt") as file:
            tensor: Tensor = file.get_tensor(self._stored[name]).to(self.device, dtype, copy=True)
        return tensor

    def _norm(self, name: str) -> Norm:
        return Norm(self._weight(f"{name}.weight"), self._weight(f"{name}.bias"), self._epsilon)

    def _layer(self, names: Architecture, index: int) -> Weights:
        layer = f"{names.layer}.{index}"

        def dense(part: str) -> Dense:
            return Dense(*(self._weight(f"{layer}.{part}.{kind}", self._dtype) for kind in Dense._fields))

        def fused(kind: str) -> Tensor:
            query, key, value = (self._weight(f"{layer}.{part}.{kind}") for part in names.qkv)
            return torch.cat([query * (self._shape.width / self._shape.heads) ** -0.5, key, value]).to(self._dtype)

        return Weights(
            qkv=Dense(fused("weight"), fused("bias")),
            mix=dense(names.mix),
            first_norm=self._norm(f"{layer}.{names.first_norm}"),
            up=dense(names.up),
            down=dense(names.down),
            second_norm=self._norm(f"{layer}.{names.second_norm}"),
            heads=self._shape.heads,
        )


def _stored_names(path: Path, prefix: str) -> dict[str, str]:
    """Each weight's name in the file, by its plain name. The first BERTs kept TensorFlow's "gamma" and "beta"."""
    with safe_open(path, "pt") as file:
        names = list(file.keys())
    return {n.removeprefix(f"{prefix}.").replace(".gamma", ".weight").replace(".beta", ".bias"): n for n in names}
