"""Speed and memory: the encoder beside its peers, the whole pipeline, the service under load, and builds.

Run it on an otherwise idle machine.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np
import spacy
import transformers
from spacy.language import Language

import lingdrift
from benchmarks import growth, peers, serving
from benchmarks.common import Row, arguments, caching_annotator, domains_in, read, table
from benchmarks.timing import Race
from lingdrift.annotate import int8
from lingdrift.annotate.annotation import Request
from lingdrift.annotate.fetch import find_hub_model, find_tagger
from lingdrift.annotate.hardware import cpu_has_bf16
from lingdrift.annotate.options import DEFAULT_ENCODER, Precision
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy
from lingdrift.store.interface import open_store

KINDS = {"Reviews": ("books", 48), "Sentences": ("MR", 192)}  # a domain, and texts in a round
PLAIN = "transformers fp32"


class Workload:
    """A profile of one domain, and real texts that it has not seen."""

    def __init__(self, args: argparse.Namespace, kind: str) -> None:
        domain, self.size = KINDS[kind]
        self.path, texts = args.work / "speed" / domain / "exact", domains_in(args.data / "frozen" / "texts")
        for fast in (False, True):
            if not (path := self.path.with_name("fast") if fast else self.path).exists():
                draw = random.Random(0)  # the predictions only have to exercise the estimators
                validation = [
                    row | {"probabilities": self.output(row["label"], draw)} for row in texts[domain][1100:1500]
                ]
                lingdrift.build(
                    texts[domain][:1100], validation, out=path, annotator=caching_annotator(args.work, fast=fast)
                )
        rest = read(args.data / "reviews_by_category" / "dvd.jsonl.gz") if kind == "Reviews" else texts["sst2"]
        draw = random.Random(1)
        self.rows: list[Row] = [
            {"text": " ".join(row["text"].split()[:200]), "probabilities": self.output(row["label"], draw)}
            for row in draw.sample(rest, len(rest))
        ]

    @staticmethod
    def output(label: str, draw: random.Random) -> dict[str, float]:
        p = draw.betavariate(4, 1.5)
        return {label: p, "positive" if label == "negative" else "negative": 1 - p}

    def scorer(self, *, fast: bool = False, runtime: lingdrift.Runtime | None = None) -> lingdrift.Scorer:
        scorer = lingdrift.load(self.path.with_name("fast") if fast else self.path, runtime)
        scorer.annotator.remembered_tokens = 0
        return scorer

    def other_precisions(self) -> dict[str, lingdrift.Scorer]:
        """Those that this CPU has, besides the one that it chooses."""
        offered: dict[Precision, bool] = {"fp32": cpu_has_bf16(), "int8": int8.works()}
        return {name: self.scorer(runtime=lingdrift.Runtime(precision=name)) for name, has in offered.items() if has}


def encoder_and_pipeline(args: argparse.Namespace, workloads: dict[str, Workload]) -> None:
    folder = find_hub_model(DEFAULT_ENCODER)[0]
    nlp = spacy.load(find_tagger(), exclude=["parser", "ner", "lemmatizer"])
    nlp.add_pipe("sentencizer")
    threads = next(iter(workloads.values())).scorer().annotator.encoder.threads
    runners = {PLAIN: peers.plain_transformers(folder), **peers.other_runtimes(folder, args.work, threads)}
    runners["Matrix products alone"] = peers.matrix_products()
    columns = {kind: _race(workload, runners, nlp, args.rounds) for kind, workload in workloads.items()}
    names = next(iter(columns.values()))
    table("Tokens a second, and ratios", ["", *columns], [[n, *(c[n] for c in columns.values())] for n in names])


def _race(workload: Workload, runners: dict[str, peers.Runner], nlp: Language, rounds: int) -> dict[str, str]:
    rows = workload.rows[: workload.size]
    texts, examples = [row["text"] for row in rows], [lingdrift.Example.model_validate(row) for row in rows]
    tuned, fast = workload.scorer(), workload.scorer(fast=True)
    tokens = tuned.annotator.encoder.tokenizer([(text, None) for text in texts])

    def encoding(scorer: lingdrift.Scorer) -> Callable[[int], object]:
        return lambda _: scorer.annotator.encoder.encode(tokens, [scorer.request(example) for example in examples])

    def running(runner: peers.Runner) -> Callable[[int], object]:
        return lambda _: runner(tokens)

    with tempfile.TemporaryDirectory() as scratch:
        monitor = Monitor(tuned.profile, open_store(f"{scratch}/state.db"), Policy())
        annotations = tuned.annotator([tuned.request(example) for example in examples])
        race = Race(
            {name: running(runner) for name, runner in runners.items()}
            | {
                "lingdrift": encoding(tuned),
                **{f"lingdrift {name}": encoding(scorer) for name, scorer in workload.other_precisions().items()},
                "Whole pipeline": lambda _: list(tuned.pipe(rows)),
                "Whole pipeline, fast mode": lambda _: list(fast.pipe(rows)),
                "spaCy": lambda _: list(nlp.pipe(texts)),
                "marks": lambda _: monitor.record(tuned.interpret(examples, annotations, marks=True)),
                "no marks": lambda _: monitor.record(tuned.interpret(examples, annotations, marks=False)),
            },
            rounds,
        )
    seconds, count = race.seconds, sum(len(each.ids) for each in tokens)
    seconds["plain"] = [a + b for a, b in zip(seconds[PLAIN], seconds.pop("spaCy"), strict=True)]
    marks = min(seconds.pop("marks")) - min(seconds.pop("no marks"))
    found = {"Mean tokens a text": f"{count / len(rows):.0f}"}
    found |= {name: f"{race.rate(name, count):,.0f}" for name in seconds if name != "plain"}
    best = max((name for name in runners if name != "Matrix products alone"), key=lambda name: race.rate(name, 1))
    ratios = {
        f"Encoder / {PLAIN}": ("lingdrift", PLAIN),
        "Encoder / the fastest peer": ("lingdrift", best),
        "Encoder / matrix products alone": ("lingdrift", "Matrix products alone"),
        "fp32 path / ONNX Runtime fp32": ("lingdrift fp32" if cpu_has_bf16() else "lingdrift", "ONNX Runtime fp32"),
        "Fast mode / the whole pipeline": ("Whole pipeline, fast mode", "Whole pipeline"),
        f"Pipeline / {PLAIN} and spaCy": ("Whole pipeline", "plain"),
        "Fast mode / the same": ("Whole pipeline, fast mode", "plain"),
    }
    found |= {title: f"{race.ratio(*pair):.2f}" for title, pair in ratios.items() if pair[1] in seconds}
    return found | {"Window explanations' share of the time": f"{marks * race.rate('Whole pipeline', 1):.1%}"}


def fidelity(workloads: dict[str, Workload]) -> None:
    """What each number format does to token vectors and to semantic drift, against plain transformers."""
    lines = []
    for kind, workload in workloads.items():
        rows = workload.rows[: 2 * workload.size]
        vectors, scores = _semantics(workload.scorer(runtime=lingdrift.Runtime(precision="reference")), rows)
        for scorer in (workload.scorer(), *workload.other_precisions().values()):
            ours, drift = _semantics(scorer, rows)
            cosine, gaps = (ours * vectors).sum(1).mean(dtype=float), drift - scores
            figures = (cosine, np.nanmean(gaps), np.nanmax(np.abs(gaps)), np.nanstd(scores))
            lines.append([f"{kind}: {scorer.annotator.encoder.network.description}", *(f"{x:.5f}" for x in figures)])
    table("Against fp32", ["", "Token cosine", "Drift: mean change", "Largest change", "Spread of the score"], lines)


def _semantics(scorer: lingdrift.Scorer, rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    annotations = scorer.annotator([Request(row["text"], None, scorer.annotator.everything) for row in rows])
    scores = [scorer.profile.reference.semantic.terms(annotation).score for annotation in annotations]
    vectors = [a.encoding.vectors for a in annotations if a.encoding.vectors is not None]
    return np.concatenate(vectors), np.array(scores, dtype=float)


def service(args: argparse.Namespace, workloads: dict[str, Workload]) -> None:
    columns = {}
    for kind, workload in workloads.items():
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(workload.path, Path(scratch, "first"))
            scorer = workload.scorer(runtime=lingdrift.Runtime(precision=args.precision))
            columns[kind] = serving.measure(Path(scratch), args.precision, scorer, workload.rows, 2 * workload.size)
    names = next(iter(columns.values()))
    table("The service", ["", *columns], [[name, *(column[name] for column in columns.values())] for name in names])


def main() -> None:
    parser = arguments(__doc__)
    parts = ["encoder", "fidelity", "service", "builds", "month"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precision", choices=get_args(Precision), default="auto", help="for the service")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    workloads = {kind: Workload(args, kind) for kind in KINDS}
    if "encoder" in args.parts:
        encoder_and_pipeline(args, workloads)
    if "fidelity" in args.parts:
        fidelity(workloads)
    if "service" in args.parts:
        service(args, workloads)
    if "builds" in args.parts:
        growth.builds(args.data)
    if "month" in args.parts:
        growth.month(workloads["Sentences"].scorer(), workloads["Sentences"].rows[:1000])


if __name__ == "__main__":
    main()
