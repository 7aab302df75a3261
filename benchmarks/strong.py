"""Suites from the recorded answers of strong models, which knew more than any text that their profile is given."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import lingdrift
from benchmarks.common import Row, domains_in, labelled
from lingdrift.annotate.annotator import Annotator
from lingdrift.estimate.evidence import Labelled, class_indices
from lingdrift.examples.task import Task

TASKS = ("tweet_subjects", "fomc_stance", "media_bias", "github_sentiment", "hatecheck", "argument_stance")
_LABELLED_ROWS, _TARGET_ROWS = 600, 700


def source_of(folder: Path) -> str:
    """The domain that a task's models know."""
    return (folder / "source.txt").read_text().strip()


def measured(
    folder: Path, annotator: Annotator, out: Path, *, trained: bool
) -> Iterator[tuple[str, dict[str, Any], Labelled, dict[str, Labelled]]]:
    """For each model: the suite's name, its profile's manifest, its validation rows and its other domains.

    With `trained`, a task that has no training rows takes every other labelled row as one. Without, the profile is
    built from labelled rows alone, and a task that has training rows gives no suite.
    """
    domains, source = domains_in(folder), source_of(folder)
    train = [example(row) for row in domains[source] if row["split"] == "train"]
    if train and not trained:
        return
    tests = {domain: [row for row in rows if row["split"] == "test"] for domain, rows in domains.items()}
    texts: dict[str, Labelled] = {}  # measured once, since nothing in that depends on the model
    for model in tests[source][0]["models"]:
        answered = {domain: [example(row, model) for row in rows] for domain, rows in tests.items()}
        validation = answered[source]
        if not trained:
            validation = validation[:_LABELLED_ROWS]
            profile = lingdrift.build(labelled=validation, out=out, annotator=annotator)
        else:
            taught = train or list(map(example, tests[source][1::2]))
            validation = validation if train else validation[::2]
            profile = lingdrift.build(taught, validation, out=out, annotator=annotator)
        answered = {domain: rows[:_TARGET_ROWS] for domain, rows in answered.items()} | {source: validation}
        texts = texts or {domain: labelled(profile, annotator, rows) for domain, rows in answered.items()}
        found = {domain: _with_answers(texts[domain], rows, profile.task) for domain, rows in answered.items()}
        manifest = profile.manifest.model_dump(mode="json")
        yield f"{model}@{source}", manifest, found.pop(source), found


def _with_answers(texts: Labelled, rows: list[Row], task: Task) -> Labelled:
    predicted = class_indices([task.decided(lingdrift.Example(**row)).prediction for row in rows], task.classes)
    correct = (predicted == texts.labels) & (predicted >= 0)
    return Labelled(replace(texts.evidence, predicted=predicted), correct * 1.0, texts.labels)


def example(row: Row, model: str | None = None) -> Row:
    text, _, pair = row["text"].partition(" [SEP] ")
    answer = {"prediction": row["models"][model]["prediction"] or "no answer"} if model else {}
    return {"text": text, "text_pair": pair or None, "label": row["label"]} | answer
