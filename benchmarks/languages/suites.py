"""Each frozen model with its English validation set and the other languages, as a profile measures them."""

import argparse
import gzip
import json
import pickle

import numpy as np

import lingdrift
from benchmarks.common import caching_annotator, labelled
from benchmarks.languages.data import MODELS, SOURCES, frozen_path, splits
from benchmarks.suites import Suite, with_model
from lingdrift.estimate.evidence import Labelled


def load_suites(args: argparse.Namespace, preset: str) -> list[Suite]:
    suites = []
    for family, (english, _) in SOURCES.items():
        measured = _measured(args, family, preset)
        for model in (model for model in MODELS if frozen_path(args.work, model, family).exists()):
            frozen = json.loads(gzip.decompress(frozen_path(args.work, model, family).read_bytes()))
            # Validation has a few classes that training lacked, and the model gives those no probability.
            columns = np.equal.outer(frozen["classes"], measured[english].evidence.classes)
            found = {name: with_model(rows, frozen["probabilities"][name] @ columns) for name, rows in measured.items()}
            suites.append(Suite(f"{model}@{english}", family, found.pop(english), found))
    return suites


def _measured(args: argparse.Namespace, family: str, preset: str) -> dict[str, Labelled]:
    kept = args.work / "languages" / f"{family}-{preset}.pickle"
    if not (args.reuse and kept.exists()):
        train, tests = splits(args.data, family)
        annotator, out = caching_annotator(args.work, preset), kept.with_suffix("")
        validation = [row | {"prediction": row["label"]} for row in tests[SOURCES[family][0]]]
        profile = lingdrift.build(train, validation, out=out, annotator=annotator)
        kept.write_bytes(pickle.dumps({name: labelled(profile, annotator, rows) for name, rows in tests.items()}))
    measured: dict[str, Labelled] = pickle.loads(kept.read_bytes())
    return measured
