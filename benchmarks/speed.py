"""Speed and memory: the presets' pipelines, an encoder beside its peers, number formats, the service, and builds.

Run it on an otherwise idle machine, or with --cpu-time.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import transformers

import lingdrift
from benchmarks import growth, peers, serving
from benchmarks.common import Row, arguments, table
from benchmarks.timing import Race
from benchmarks.workload import KINDS, Workload, score_afresh, unlabelled
from lingdrift.annotate import int8
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.hardware import cpu_has_bf16
from lingdrift.annotate.language import forget_texts
from lingdrift.annotate.presets import EXACT, PRESETS
from lingdrift.annotate.rates import examples_a_second
from lingdrift.annotate.sentences import DEFAULT_SENTENCE_ENCODER, SentenceEncoder
from lingdrift.annotate.tokenizer import Tokenizer
from lingdrift.estimate.judges.judge import Vectors

PLAIN = "transformers fp32 RoBERTa and spaCy"
FAITHFUL = 0.999  # mean cosine of token vectors to fp32's
# For oneDNN (and so OpenVINO), torch and our kernels, and the BLAS libraries of transformers and numpy.
# ONNX Runtime has no such setting.
HELD_TO_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
Column = dict[str, str]


def pipelines(args: argparse.Namespace, workload: Workload) -> Column:
    rows = unlabelled(workload.sample(args.batches))
    texts, examples = [row["text"] for row in rows], [lingdrift.Example.model_validate(row) for row in rows]
    scorers = {name: workload.scorer(name) for name in PRESETS if name in ("small", *args.presets)}
    small, nlp, folder = scorers["small"], peers.plain_spacy(), find_hub_model(EXACT.encoder)[0]
    roberta = peers.plain_transformers(folder)
    second = SentenceEncoder(DEFAULT_SENTENCE_ENCODER, workload.runtime, None)
    requests = [small.request(example) for example in examples]
    annotations, tokenise = small.annotator(requests), partial(Tokenizer(folder, {}), _alone(texts))
    small_tokens = [annotation.tokens for annotation in annotations]

    def scoring() -> None:
        forget_texts()
        small.interpret(examples, annotations, marks=False)

    steps: dict[str, Callable[[], object]] = {
        PLAIN: lambda: (list(nlp.pipe(texts)), list(map(roberta, peers.sorted_batches(tokenise(), workload.batch)))),
        **{name: partial(score_afresh, scorer, rows) for name, scorer in scorers.items()},
        "novelty": lambda: (second(requests), small.profile.judges(Vectors.of(annotations))),
        "encoder": lambda: small.annotator.encoder.encode(small_tokens, requests),
        "tagger": lambda: small.annotator.tagger(texts),
        "scoring": scoring,
    }
    race = _race(steps, args, workload)
    predicted = examples_a_second(small.annotator, "auto", texts)
    return {
        "RoBERTa's tokens a text": f"{sum(len(each.ids) for each in tokenise()) / len(rows):.0f}",
        **{f"{name}, examples a second": f"{race.rate(name, len(rows)):.1f}" for name in (PLAIN, *scorers)},
        "The rates that `build` would print": ", ".join(f"{rate:.1f}" for rate in predicted.values()),
        **{f"{name} / {PLAIN}": f"{race.ratio(name, PLAIN):.2f}" for name in scorers},
        **({"fast / exact": f"{race.ratio('fast', 'exact'):.2f}"} if {"fast", "exact"} <= scorers.keys() else {}),
        **{
            f"{name}: time with the sentence encoder and judges / without": (
                f"{1 / (1 - race.ratio(name, 'novelty')):.2f}"
            )
            for name in ("exact", "fast")
            if name in scorers
        },
        **{f"small: the {s}'s share of the time": f"{race.ratio('small', s):.0%}" for s in ("encoder", "tagger")},
        "small: scoring's share of the time": f"{race.ratio('small', 'scoring'):.0%}",
        "small runs on": small.annotator.encoder.network.description,
    }


def beside_peers(args: argparse.Namespace, workload: Workload) -> Column:
    """Each runtime gives every token's vector. In real use ours also skips part of the last layer."""
    encoder = workload.scorer(args.preset).annotator.encoder
    folder = find_hub_model(encoder.identity.name)[0]
    texts = [row["text"] for row in workload.sample(args.batches)]
    tokens = sorted(encoder.tokenizer(_alone(texts)), key=lambda each: len(each.ids))
    batches = list(peers.sorted_batches(tokens, workload.batch))
    calibration = peers.sorted_batches(encoder.tokenizer(_alone([row["text"] for row in workload.rows[:16]])), 1)
    plain = peers.plain_transformers(folder)
    runners: dict[str, peers.Runner] = {"transformers fp32": lambda inputs: plain(inputs).numpy()}
    runners |= peers.other_runtimes(folder, args.work / "peers" / args.preset, encoder.threads, list(calibration))
    requests = [Request("", None, TokenFocus(np.zeros(encoder.tokenizer.size, int)))] * len(tokens)

    def vectors(runner: peers.Runner) -> np.ndarray:
        found = np.concatenate([runner(inputs)[inputs["mask"] == 1] for inputs in batches])
        return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True))

    found = {name: vectors(runner) for name, runner in runners.items()}
    found["lingdrift"] = np.concatenate([e.vectors for e in encoder.encode(tokens, requests) if e.vectors is not None])
    cosines = {name: (own * found["transformers fp32"]).sum(1).mean(dtype=float) for name, own in found.items()}
    steps = {name: partial(lambda runner: list(map(runner, batches)), runner) for name, runner in runners.items()}
    race = _race({**steps, "lingdrift": lambda: encoder.encode(tokens, requests)}, args, workload)
    column = {}
    for name, own in found.items():
        column[f"{name}: tokens a second"] = f"{race.rate(name, len(own)):,.0f}"
        column[f"{name}: token cosine"] = f"{cosines[name]:.5f}"
    for title, least in ((f"the fastest peer with a cosine of {FAITHFUL}", FAITHFUL), ("the fastest of all", -1)):
        ratios = [race.ratio("lingdrift", name) for name in runners if cosines[name] >= least]
        column[f"lingdrift / {title}"] = f"{min(ratios):.2f}"
    return column


def fidelity(args: argparse.Namespace, workload: Workload) -> Column:
    """What each number format does to token vectors and to semantic drift, against plain transformers."""
    rows, column = workload.sample(args.batches), {}
    for preset in PRESETS:
        vectors, scores = semantics(workload.scorer(preset, "reference"), rows)
        for precision in ["bf16"] * cpu_has_bf16() + ["int8"] * int8.works():
            ours, drift = semantics(workload.scorer(preset, precision), rows)
            name, gaps = f"{preset} in {precision}", drift - scores
            column[f"{name}: token cosine"] = f"{(ours * vectors).sum(1).mean(dtype=float):.5f}"
            column[f"{name}: mean change in semantic drift"] = f"{np.nanmean(gaps):.5f}"
            column[f"{name}: largest change"] = f"{np.nanmax(np.abs(gaps)):.5f}"
        column[f"{preset}: spread of semantic drift between texts"] = f"{np.nanstd(scores):.3f}"
    return column


def semantics(scorer: lingdrift.Scorer, rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    annotations = scorer.annotator([Request(row["text"], None, scorer.annotator.everything) for row in rows])
    scores = [scorer.profile.reference.semantic.terms(annotation).score for annotation in annotations]
    vectors = [a.encoding.vectors for a in annotations if a.encoding.vectors is not None]
    return np.concatenate(vectors), np.array(scores, dtype=float)


def service(args: argparse.Namespace, workload: Workload) -> Column:
    return _served(args, workload, partial(serving.throughput, rounds=args.rounds, cpu_time=args.cpu_time))


def overload(args: argparse.Namespace, workload: Workload) -> Column:
    return _served(args, workload, serving.under_load)


def _served(
    args: argparse.Namespace, workload: Workload, measure: Callable[[Path, lingdrift.Scorer, list[Row], int], Column]
) -> Column:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(workload.profile(args.preset), Path(scratch, "first"))
        size = 8 * args.batches * workload.batch
        return measure(Path(scratch), workload.scorer(args.preset), unlabelled(workload.rows), size)


def _race(steps: Mapping[str, Callable[[], object]], args: argparse.Namespace, workload: Workload) -> Race:
    contestants = {name: partial(lambda step, _: step(), step) for name, step in steps.items()}
    return Race(contestants, args.rounds, workload.clock)


def _alone(texts: Sequence[str]) -> list[tuple[str, None]]:
    return [(text, None) for text in texts]


TABLES = {"pipelines": pipelines, "peers": beside_peers, "fidelity": fidelity, "service": service, "overload": overload}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--parts", nargs="+", choices=[*TABLES, "builds", "month"], default=["pipelines", "peers", "service"]
    )
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS), help="for the pipelines")
    parser.add_argument("--preset", choices=["small", "exact"], default="small", help="for the peers and the service")
    parser.add_argument("--avx2", action="store_true", help="hold a newer CPU to AVX2")
    parser.add_argument("--cpu-time", action="store_true", help="one thread, timed by the CPU that it uses")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--batches", type=int, default=3, help="of 8 reviews or 32 sentences, in a round; the service gets 8 times that"
    )
    parser.add_argument("--rows", type=int, default=600, help="that each profile is built from")
    args = parser.parse_args()
    if args.avx2 and not HELD_TO_AVX2.items() <= os.environ.items():  # the libraries read these as they load
        os.execve(sys.executable, sys.orig_argv, os.environ | HELD_TO_AVX2)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    workloads = {kind: Workload(args, kind) for kind in args.kinds}
    for part in (part for part in TABLES if part in args.parts):
        columns = [TABLES[part](args, workload) for workload in workloads.values()]
        table(part.capitalize(), ["", *workloads], [[name, *(each[name] for each in columns)] for name in columns[0]])
    if "builds" in args.parts:
        growth.builds(args.data)
    if "month" in args.parts:
        sentences = Workload(args, "Sentences")
        growth.months(sentences.scorer(args.preset), unlabelled(sentences.rows[:1000]))


if __name__ == "__main__":
    main()
