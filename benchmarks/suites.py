"""The frozen suites: 14 trained classifiers, each measured on its own validation set and 14 other domains."""

import argparse
import gzip
import json
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import lingdrift
from benchmarks.common import Row, arguments, caching_annotator, domains_in, labelled
from lingdrift.annotate.annotation import Ints
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.window import WindowEstimator

TRAIN_ROWS = 1100
# Constants are chosen on the models of these sources. The others' are only ever reported on.
DEVELOPMENT = ("MR", "apparel", "electronics", "kitchen_housewares", "software")
FAR = ("airline_tweets", "android_apps", "financial_phrasebank", "opentable_cebab", "uci_yelp")
GROUPS = ("TF-IDF near", "TF-IDF far", "Transformers near", "Transformers far")


@dataclass(frozen=True)
class Suite:
    name: str  # model@source
    classes: list[str]
    validation: Labelled
    targets: dict[str, Labelled]

    @property
    def development(self) -> bool:
        return self.name.split("@")[1] in DEVELOPMENT

    def group(self, target: str) -> str:
        return GROUPS[2 * (not self.name.startswith("tfidf")) + (target in FAR)]

    def gauge(self, rows: Labelled | None = None) -> WindowEstimator:
        """What `build` fits, from all of validation or from these rows of it."""
        rows = self.validation if rows is None else rows
        scores = {name: rows.evidence.scores[name] for name in ("vocabulary", "structural", "semantic")}
        predictions = [self.classes[index] for index in rows.evidence.predicted]
        normal = ReferenceDistribution.of(
            scores, dict.fromkeys(scores, 0.0), [[]] * len(rows), [0] * len(rows), predictions
        )
        return WindowEstimator(normal, Calibration.fit(rows, ["atc", "doc"]), self.classes)

    def halves(self, splits: int) -> Iterator[tuple[WindowEstimator, Labelled]]:
        """A gauge from one half of validation, and the other half as in-domain traffic."""
        for seed in range(splits):
            order = np.random.default_rng(seed).permutation(len(self.validation))
            yield self.gauge(self.validation[order[::2]]), self.validation[order[1::2]]


def suite_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = arguments(description)
    parser.add_argument("--fast", action="store_true", help="with fast-mode profiles")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--reuse", action="store_true", help="keep the last run's drift scores and probe outputs")
    return parser


def load_suites(args: argparse.Namespace) -> list[Suite]:
    kept = args.work / f"suites-{Path(args.encoder).name}{'-fast' * args.fast}.pickle"
    if not (args.reuse and kept.exists()):
        suites = list(_measure(args))
        kept.write_bytes(pickle.dumps(suites))
    loaded: list[Suite] = pickle.loads(kept.read_bytes())
    return loaded


def _measure(args: argparse.Namespace) -> Iterator[Suite]:
    annotator = caching_annotator(args.work, encoder=args.encoder, fast=args.fast)
    texts = domains_in(args.data / "frozen" / "texts")
    for path in sorted((args.data / "frozen" / "predictions").glob("*.json.gz")):
        name = path.name.removesuffix(".json.gz")
        source = name.split("@")[1]
        rows = {
            domain: _with_predictions(texts[domain][TRAIN_ROWS * (domain == source) :], positive)
            for domain, positive in json.loads(gzip.decompress(path.read_bytes())).items()
        }
        train = texts[source][:TRAIN_ROWS]
        profile = lingdrift.build(train, rows[source], out=args.work / "suite", annotator=annotator)
        seen = {lingdrift.Example(text=row["text"]).digest for row in train}
        rows[source] = [row for row in rows[source] if lingdrift.Example(text=row["text"]).digest not in seen]
        measured = {domain: labelled(profile, annotator, own) for domain, own in rows.items()}
        yield Suite(name, profile.manifest.classes, measured.pop(source), measured)


def _with_predictions(rows: list[Row], positive: list[float]) -> list[Row]:
    return [row | {"probabilities": {"negative": 1 - p, "positive": p}} for row, p in zip(rows, positive, strict=True)]


def at_mix(rows: Labelled, common: int, random: np.random.Generator) -> Ints:
    """Positions that make the true classes 90 to 10."""
    many, few = (random.permutation(np.flatnonzero(side)) for side in (rows.labels == common, rows.labels != common))
    return np.concatenate([many, few[: len(many) // 9]])


def with_evidence(rows: Labelled, level: str) -> Labelled:
    """The same examples from a caller who sends less, or with a probe that is no help."""
    evidence = rows.evidence
    reduced = {
        "everything": evidence,
        "predictions": evidence.without_confidence(),
        "text": evidence.text_only(),
        "no probe": replace(evidence, judged={}),
    }
    return replace(rows, evidence=reduced[level])
