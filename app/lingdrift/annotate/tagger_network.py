"""The heavy layers of spaCy's tagger on torch. Thinc's own are single-threaded, and were half of the tagger's time."""

from collections.abc import Callable
from typing import Any

import torch
from thinc.api import Model
from torch.nn import functional

from lingdrift.annotate.annotation import Floats
from lingdrift.annotate.layer import linear

_EPSILON = 1e-8  # thinc's


def accelerate(network: Model[Any, Any]) -> None:
    """In place, and for prediction only."""
    for node in list(network.walk()):
        if node.name == "maxout>>layernorm":
            network.replace_node(node, _maxout_and_norm(*node.layers))


def _maxout_and_norm(maxout: Model[Any, Any], norm: Model[Any, Any]) -> Model[Floats, Floats]:
    weight, bias = (torch.tensor(maxout.get_param(name)) for name in ("W", "b"))
    gain, shift = (torch.tensor(norm.get_param(name)) for name in ("G", "b"))
    width, pieces = bias.shape
    # Piece by piece, so that the maximum is taken between contiguous runs.
    product = linear(weight.transpose(0, 1).flatten(0, 1), bias.T.flatten())

    def forward(model: Model[Floats, Floats], x: Floats, is_train: bool) -> tuple[Floats, Callable[..., None]]:
        step = 16 if len(x) <= 64 else 128  # oneDNN keeps a kernel for each number of rows
        rows = functional.pad(torch.from_numpy(x), (0, 0, 0, -len(x) % step))
        best = product(rows)[: len(x)].view(-1, pieces, width).amax(1)
        return functional.layer_norm(best, (width,), gain, shift, _EPSILON).numpy(), lambda gradient: None

    return Model("maxout_and_norm", forward)
