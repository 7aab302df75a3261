"""A GPU's speed beside transformers.

The encoders have random weights, so nothing is downloaded. --data adds the whole `small` pipeline, with real models.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks import peers
from benchmarks.common import table
from benchmarks.random_model import write_random_encoder
from benchmarks.speed import semantics
from benchmarks.timing import Race
from benchmarks.workload import KINDS, Workload, score_afresh, unlabelled
from lingdrift import Runtime, Scorer
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.hardware import choose_device
from lingdrift.annotate.language import forget_texts
from lingdrift.annotate.presets import EXACT, SMALL, Preset

_PEER_BATCHES = (128, 512)  # texts; the quicker counts
_PIPELINE_TEXTS, _SINGLE_TEXTS = 1024, 64
_WARM_UP_SECONDS = 20  # for the tagger's processes to start


def compare(preset: Preset, folder: Path, device: str, texts: int, mean_tokens: int) -> list[str]:
    encoder, draw = Encoder(str(folder), Runtime(device=device)), random.Random(0)
    lengths = [min(500, round(draw.gammavariate(3, mean_tokens / 3))) for _ in range(texts)]
    inputs = [("".join(draw.choices("abcdefgh ", k=length)), None) for length in lengths]
    tokens = encoder.tokenizer(inputs)
    focus = TokenFocus(np.arange(encoder.tokenizer.size) % 3 - 1, np.zeros((2, preset.shape.width), np.float16))
    sentences = encoder.identity if preset is SMALL else None
    requests = [Request(text, None, focus, sentence_encoder=sentences) for text, _ in inputs]

    run = peers.plain_transformers(folder, str(encoder.network.device), torch.float16)

    def plain(batches: list[peers.Inputs], _: int) -> object:
        return [run(batch).sum() for batch in batches][-1].item()  # it waits for the card once

    theirs = {str(size): partial(plain, list(peers.sorted_batches(tokens, size))) for size in _PEER_BATCHES}
    race = Race({**theirs, "us": lambda _: encoder.encode(tokens, requests)}, 9)
    best, total = max(theirs, key=lambda name: race.rate(name, 1)), sum(len(each.ids) for each in tokens)
    rates = [f"{race.rate(name, total):,.0f}" for name in (best, "us")]
    return [preset.name, str(mean_tokens), best, *rates, f"{race.ratio('us', best):.2f}", encoder.network.description]


def pipeline(workload: Workload, scorer: Scorer, unaided: Scorer) -> dict[str, str]:
    """The baseline only tags and encodes, with the same encoder. `unaided` has no tagger processes."""
    rows, encoder = unlabelled(workload.rows[:_PIPELINE_TEXTS]), scorer.annotator.encoder
    texts, nlp = [row["text"] for row in rows], peers.plain_spacy()
    run = peers.plain_transformers(find_hub_model(SMALL.encoder)[0], str(encoder.network.device), torch.float16)
    stages: Counter[str] = Counter()

    def plain(_: int) -> None:
        batches = peers.sorted_batches(encoder.tokenizer([(text, None) for text in texts]), _PEER_BATCHES[0])
        outputs = list(map(run, batches))
        list(nlp.pipe(texts))
        outputs[-1].sum().item()

    def ours(_: int) -> None:
        stages.clear()
        scorer.annotator.on_stage = lambda stage, seconds: stages.update({stage: seconds})
        score_afresh(scorer, rows)

    race = Race({"plain": plain, "unaided": lambda _: score_afresh(unaided, rows), "us": ours}, 3)
    shares = {stage: seconds / race.seconds["us"][-1] for stage, seconds in stages.items()}
    forget_texts()
    alone = Race({"us": lambda number: scorer.score(rows[number])}, _SINGLE_TEXTS)
    (vectors, scores), (found, drift) = (semantics(s, rows) for s in (workload.scorer("small", "reference"), scorer))
    return {
        "transformers fp16 and spaCy, examples a second": f"{race.rate('plain', len(rows)):,.0f}",
        "lingdrift in one process": f"{race.rate('unaided', len(rows)):,.0f}",
        "lingdrift with its tagger processes": f"{race.rate('us', len(rows)):,.0f}",
        "Times as fast": f"{race.ratio('us', 'plain'):.1f}",
        "Share of the time spent tokenising and encoding": f"{shares['encode']:.0%}",
        "Waiting for the tagger, and identifying languages meanwhile": f"{shares['tag']:.0%}",
        "One text alone, ms": f"{1000 / alone.rate('us', 1):.1f}",
        "Token cosine to fp32": f"{(found * vectors).sum(1).mean(dtype=float):.6f}",
        "Largest change in semantic drift": f"{np.nanmax(np.abs(drift - scores)):.5f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--texts", type=int, default=4096)
    parser.add_argument("--layers", type=int, help="default: as many as the preset runs")
    parser.add_argument("--data", type=Path, help="the evaluation data; docs/evidence/benchmarks.md has its layout")
    parser.set_defaults(work=Path("build/benchmarks"), rows=600, cpu_time=False)
    args, rows = parser.parse_args(), []
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = choose_device(args.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}")
    for preset in (EXACT, SMALL):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(write_random_encoder(Path(scratch), preset, args.layers))
            rows += [compare(preset, folder, args.device, args.texts, mean) for mean in (130, 30)]
    header = ["Preset", "Mean tokens", "Their batch", "transformers fp16", "lingdrift", "Times as fast", "Path"]
    table("Tokens a second", header, rows)
    if args.data:
        workloads = [Workload(args, kind, args.device) for kind in KINDS]
        scorer, deadline = workloads[0].scorer("small"), time.monotonic() + _WARM_UP_SECONDS
        while time.monotonic() < deadline:
            score_afresh(scorer, unlabelled(workloads[0].rows[:_PIPELINE_TEXTS]))
        workloads[0].runtime = replace(workloads[0].runtime, tagger_processes=0)
        unaided = workloads[0].scorer("small")
        columns = [pipeline(workload, scorer, unaided) for workload in workloads]
        table("The small pipeline", ["", *KINDS], [[name, *(each[name] for each in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
