"""The same encoder in other runtimes, with length-sorted batches, and the bare matrix products."""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from lingdrift.annotate.annotation import Tokens
from lingdrift.annotate.hardware import cpu_has_bf16
from lingdrift.annotate.layer import linear

Runner = Callable[[Sequence[Tokens]], object]
_SHAPES = ((2304, 768), (768, 768), (3072, 768), (768, 3072))
_LAYERS = 12


class _LastTwoLayers(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder, add_pooling_layer=False)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        states = self.model(ids, mask, output_hidden_states=True).hidden_states
        return states[-1] + states[-2]


def _sorted_batches(tokens: Sequence[Tokens], size: int) -> Iterator[dict[str, np.ndarray]]:
    ordered = sorted((each.ids for each in tokens), key=len)
    for start in range(0, len(ordered), size):
        batch = ordered[start : start + size]
        ids = np.array([np.pad(each, (0, len(batch[-1]) - len(each)), constant_values=1) for each in batch])
        yield {"ids": ids, "mask": (ids != 1).astype(np.int64)}


def plain_transformers(folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32, batch: int = 8) -> Runner:
    model = _LastTwoLayers(folder).to(device, dtype).eval()

    @torch.inference_mode()
    def run(tokens: Sequence[Tokens]) -> None:
        for inputs in _sorted_batches(tokens, batch):
            model(*(torch.from_numpy(each).to(device) for each in inputs.values())).sum().item()

    return run


def other_runtimes(folder: Path, work: Path, threads: int) -> dict[str, Runner]:
    if not all(map(importlib.util.find_spec, ("onnxruntime", "onnxscript", "openvino"))):
        print("Leaving out ONNX Runtime and OpenVINO: install the `peers` extra.")
        return {}
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import onnxruntime
    import openvino

    if not (path := work / "roberta.onnx").exists():
        ids, free = torch.full((2, 9), 5), {0: "batch", 1: "length"}
        shapes = {"ids": free, "mask": free}
        torch.onnx.export(
            _LastTwoLayers(folder).eval(),
            (ids, torch.ones_like(ids)),
            path,
            input_names=list(shapes),
            dynamic_shapes=shapes,
            verbose=False,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    precision = "bf16" if cpu_has_bf16() else "f32"
    hints = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    compiled = openvino.Core().compile_model(path, "CPU", hints)
    return {
        "ONNX Runtime fp32": lambda tokens: [session.run(None, inputs) for inputs in _sorted_batches(tokens, 8)],
        f"OpenVINO {precision}": lambda tokens: [
            compiled(each, share_outputs=True) for each in _sorted_batches(tokens, 8)
        ],
    }


def matrix_products(rows: int = 1024) -> Runner:
    """Every token through every layer's four products, with one layer's weights staying in cache."""
    draw = partial(torch.randn, dtype=torch.bfloat16 if cpu_has_bf16() else torch.float32)
    products = [(linear(draw(shape), draw(shape[0])), draw(rows, shape[1])) for shape in _SHAPES]

    def run(tokens: Sequence[Tokens]) -> None:
        for _ in range(round(_LAYERS * sum(len(each.ids) for each in tokens) / rows)):
            for product, x in products:
                product(x)

    return run
