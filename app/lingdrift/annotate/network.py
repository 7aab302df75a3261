"""What the encoder asks of a transformer, whichever way it is run."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from lingdrift.annotate.annotation import Tokens


class Hidden(NamedTuple):
    middle: Tensor  # the probe's layer, for every token
    last: Tensor  # the last layer, for the rows that were asked for
    below: Tensor  # the layer before it, for the same rows


class Network(Protocol):
    device: torch.device
    description: str

    def forward(self, batch: Sequence[Tokens], rows: Tensor) -> Hidden:
        """Run the sequences. Their tokens lie end to end, and `rows` indexes into that."""
