"""New topics: whether a planted class is found, how often the alarm is false, and what topics cost.

Each class in turn is left out of training, and makes up 50 of a window's 1,000 different texts.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

import lingdrift
from benchmarks.common import Row, arguments, caching_annotator, domains_in, table
from benchmarks.planted import FAMILIES, World, worlds
from lingdrift.analysis.details import Details
from lingdrift.analysis.topics.clusters import TrainingSample
from lingdrift.analysis.topics.describing import FoundTopics, TopicText
from lingdrift.analysis.topics.vectors import packed
from lingdrift.annotate.annotation import Ints
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.presets import PRESETS
from lingdrift.drift.causes import Marks
from lingdrift.estimate.judges.judge import Vectors
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy
from lingdrift.scoring.progress import chunks
from lingdrift.store.opening import open_store
from lingdrift.tasks.panel import Panel

_NO_MARKS = Marks(words=[], constructions=[], senses={})
_PLANTED_TRIALS, _QUIET_TRIALS = 100, 150  # about, for each family
_BATCH, _TIMED = 50, 400


def scorer_for(rows: list[Row], annotator: Annotator, out: Path) -> lingdrift.Scorer:
    train, test = ([row for row in rows if row["split"] == split] for split in ("train", "test"))
    validation = [row | {"prediction": row["label"]} for row in test]
    return lingdrift.Scorer(lingdrift.build(train, validation, out=out, annotator=annotator), annotator)


def examples_of(rows: list[Row]) -> list[lingdrift.Example]:
    return [lingdrift.Example(text=row["text"], prediction=row["label"]) for row in rows]


def trials(world: World, planted: int, quiet: int) -> Iterator[tuple[str, bool]]:
    training, random = (
        TrainingSample(world.judges.exemplars),
        np.random.default_rng(len(world.traffic) + len(world.labels)),
    )
    details = [Details(marks=_NO_MARKS, sentence=packed(sentence)) for sentence in world.sentences]

    def look(window: Ints) -> FoundTopics:
        return FoundTopics(
            training, [TopicText(world.labels[at], None, world.novelty[at], details[at]) for at in window]
        )

    for name in world.unseen:
        for _ in range(planted):
            first = (found := look(world.planted(name, random))).topics()[:1]
            yield "found", any(2 * topic.ids.count(name) > topic.examples for topic in first)
            yield "fires", bool(found.confident)
    for _ in range(quiet):
        yield "in-domain", bool(look(world.in_domain(random)).confident)
        yield "mixed", bool(look(world.mixed(random)).confident)


def detection(args: argparse.Namespace) -> None:
    header = ["First topic is mostly that class", "Alarm fires", "False alarms in-domain", "In another mix"]
    table("New topics", ["", "Classes planted", *header], _families(args))


def _families(args: argparse.Namespace) -> Iterator[list[object]]:
    annotator = caching_annotator(args.work, args.preset)
    for name, family in FAMILIES.items():
        texts = domains_in(args.data / "tasks" / name / "texts")
        # Any profile of the preset asks for the same vectors.
        scorer = scorer_for(texts[family.same_mix[0]][::10], annotator, args.work / "planted" / name)
        wanted = (*family.same_mix, family.other_mix, family.foreign and family.foreign[0])
        domains = {
            domain: (own, Vectors.of(annotator(list(map(scorer.request, examples_of(own))))))
            for domain, own in texts.items()
            if domain in wanted
        }
        every = list(worlds(family, domains, development=args.development))
        outcomes = defaultdict(list)
        for world in every:
            planted = -(-_PLANTED_TRIALS // sum(len(each.unseen) for each in every))
            for measure, outcome in trials(world, planted, -(-_QUIET_TRIALS // len(every))):
                outcomes[measure].append(outcome)
        classes = len({unseen for world in every for unseen in world.unseen})
        yield [name, classes, *(f"{np.mean(each):.1%} of {len(each)}" for each in outcomes.values())]


def cost(args: argparse.Namespace) -> None:
    """Against scoring without a cache. The alarms are judged after every batch, far oftener than a service does."""
    texts = domains_in(args.data / "tasks" / "intents" / "texts")
    cached = scorer_for(texts["banking"], caching_annotator(args.work, args.preset), args.work / "planted" / "cost")
    examples = examples_of([row for name, own in texts.items() if name != "banking" for row in own])
    scored = [each for chunk in chunks(examples) for each in cached.observe(chunk, marks=True)]
    scorer = lingdrift.load(args.work / "planted" / "cost", lingdrift.Runtime(device="cpu"))
    scorer.observe(examples[:_BATCH])
    started = time.process_time()
    scorer.observe(examples[:_TIMED], marks=True)
    scoring, kept = (time.process_time() - started) / _TIMED, {}
    for topics in (False, True):
        stream = scored if topics else [replace(each, sentence=None) for each in scored]
        profile = cached.profile if topics else replace(cached.profile, judges=Panel({}))
        with tempfile.TemporaryDirectory() as folder, closing(open_store(f"{folder}/state.db")) as store:
            monitor, started = Monitor(profile, store, Policy()), time.process_time()
            for start in range(0, len(stream), _BATCH):
                monitor.record(stream[start : start + _BATCH])
                monitor.judge()
            kept[topics] = (time.process_time() - started) / len(stream)
    row = [f"{1000 * each:.2f} ms" for each in (scoring, *kept.values())]
    header = ["Scoring", "Storing and judging", "The same with topics", "Topics' share"]
    table("CPU for an example", header, [[*row, f"{(kept[True] - kept[False]) / (scoring + kept[True]):.1%}"]])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--preset", choices=PRESETS, default="fast")
    parser.add_argument("--development", action="store_true", help="on the classes that constants are chosen on")
    parser.add_argument("--cost", action="store_true", help="measure the CPU time instead")
    args = parser.parse_args()
    (cost if args.cost else detection)(args)


if __name__ == "__main__":
    main()
