"""The encoders on a GPU beside transformers. It downloads nothing: the weights are random."""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks import peers
from benchmarks.common import table
from benchmarks.random_model import write_random_encoder
from benchmarks.timing import Race
from lingdrift import Runtime
from lingdrift.annotate.annotation import Focus, Request
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.presets import EXACT, SMALL, Preset


def compare(preset: Preset, folder: Path, device: str, texts: int, mean_tokens: int) -> list[str]:
    encoder, draw = Encoder(str(folder), Runtime(device=device)), random.Random(0)
    lengths = [min(500, round(draw.gammavariate(3, mean_tokens / 3))) for _ in range(texts)]
    inputs = [("".join(draw.choices("abcdefgh ", k=length)), None) for length in lengths]
    tokens = encoder.tokenizer(inputs)
    focus = Focus(np.arange(encoder.tokenizer.size) % 3 - 1, np.zeros((2, preset.shape.width), np.float16))
    requests = [Request(text, None, focus) for text, _ in inputs]

    def plain(dtype: torch.dtype) -> Callable[[int], object]:
        run = peers.plain_transformers(folder, str(encoder.network.device), dtype)
        return lambda _: [run(batch).sum().item() for batch in peers.sorted_batches(tokens, 128)]

    contestants = {
        "fp32": plain(torch.float32),
        "fp16": plain(torch.float16),
        "us": lambda _: encoder.encode(tokens, requests),
    }
    race, total = Race(contestants, 3), sum(len(each.ids) for each in tokens)
    rates = [f"{race.rate(name, total):,.0f}" for name in contestants]
    return [preset.name, str(mean_tokens), *rates, f"{race.ratio('us', 'fp16'):.2f}", encoder.network.description]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--texts", type=int, default=4096)
    parser.add_argument("--layers", type=int, help="default: as many as the preset runs")
    args, rows = parser.parse_args(), []
    for preset in (EXACT, SMALL):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(write_random_encoder(Path(scratch), preset, args.layers))
            rows += [compare(preset, folder, args.device, args.texts, mean) for mean in (130, 30)]
    header = ["Preset", "Mean tokens", "transformers fp32", "fp16", "lingdrift", "lingdrift / fp16", "Path"]
    table("Tokens a second", header, rows)


if __name__ == "__main__":
    main()
