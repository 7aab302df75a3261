"""The examples a second that each preset would give on this machine, in about a second and with no download.

One layer of each preset's shape is timed with random weights, which take as long as real ones.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import mean

import torch

from lingdrift.annotate import int8
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.architectures import Shape
from lingdrift.annotate.hardware import choose_dtype
from lingdrift.annotate.kernels import Norm, Packing, choose_kernels
from lingdrift.annotate.layer import Dense, Layer, Weights
from lingdrift.annotate.options import DEFAULT_ENCODER, Precision
from lingdrift.annotate.presets import PRESETS, SMALL, Preset
from lingdrift.annotate.sentences import MAX_TOKENS

_TIMED_TEXTS = 16
_TIMED_TOKENS = {"cpu": 256, "cuda": 16_384}


def examples_a_second(annotator: Annotator, precision: Precision, texts: Sequence[str]) -> dict[str, float]:
    """By preset, for texts like these, on the annotator's device."""
    device, some = annotator.encoder.network.device, texts[:_TIMED_TEXTS]
    lengths = [len(tokens.ids) for tokens in annotator.encoder.tokenizer([(text, None) for text in texts])]
    # Tokenising and scoring take about as long again as tagging.
    rest = 2 * _seconds(lambda: annotator.tagger(some)) * mean(lengths) / sum(lengths[:_TIMED_TEXTS])

    def encoding(preset: Preset, tokens: float) -> float:
        dtype = choose_dtype(precision, device, quantised=preset.quantised)
        return preset.layers * tokens * _seconds_a_token(preset.shape, device, dtype, 16 * max(1, round(tokens / 16)))

    second_encoder = encoding(SMALL, mean(min(length, MAX_TOKENS) for length in lengths))
    return {
        name: 1 / (encoding(preset, mean(lengths)) + second_encoder * (preset.encoder == DEFAULT_ENCODER) + rest)
        for name, preset in PRESETS.items()
    }


def in_words(rates: dict[str, float]) -> str:
    """To two figures, which is more than they deserve on a shared machine."""
    return ", ".join(f"{name} {float(f'{rate:.2g}'):,g}" for name, rate in rates.items())


@cache
@torch.inference_mode()
def _seconds_a_token(shape: Shape, device: torch.device, dtype: torch.dtype, length: int) -> float:
    between = torch.float32 if dtype == torch.int8 else dtype
    draw = partial(torch.rand, generator=torch.Generator().manual_seed(0))

    def dense(outputs: int, inputs: int) -> Dense:
        return Dense(*(((draw(size) - 0.5) / 16).to(device, between) for size in ((outputs, inputs), (outputs,))))

    width, kernels = shape.width, choose_kernels(device, between, shape)
    norm = Norm(torch.ones(width, device=device), torch.zeros(width, device=device), 1e-5)
    up, down = dense(shape.inner, width), dense(width, shape.inner)
    weights = Weights(dense(3 * width, width), dense(width, width), norm, up, down, norm, shape.heads)
    packing = Packing([length] * max(1, _TIMED_TOKENS[device.type] // length), device)
    x = draw((sum(packing.lengths), width)).to(device, between)
    if dtype == torch.int8:
        layer, _ = int8.calibrated(weights, kernels, x[:16], Packing([16], device))
    else:
        layer = Layer.of(weights, kernels)
    return _seconds(lambda: layer.finish(layer.attend(x, packing), x)[0, 0].item()) / len(x)


def _seconds(work: Callable[[], object]) -> float:
    """The best of three, since the first run prepares kernels and fills caches."""
    taken = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return min(taken)
