"""The slow pass over the training text, in shards and with checkpoints."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from lingdrift.annotate.annotation import Annotation
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.leftovers import release_freed_memory
from lingdrift.errors import ProfileError
from lingdrift.examples.example import Example
from lingdrift.formats.source import Source
from lingdrift.profile.recipe import Recipe
from lingdrift.profile.shard import Extent, HeldOutRows, Shard, extent_matches
from lingdrift.profile.statistics import Statistics
from lingdrift.scoring.progress import CHUNK, chunks, tracked

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60.0
Predict = Callable[[Sequence[Example]], list[Example]]


def checkpoint_path(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f".{out.name}.partial")


def observe(
    statistics: Statistics, examples: Sequence[Example], recipe: Recipe, annotator: Annotator, predict: Predict | None
) -> None:
    task = recipe.task(())
    for some, annotations in annotated(examples, recipe, annotator, predict):
        taught = [example.model_copy(update={"label": task.truth(example.label)}) for example in some]
        statistics.observe(taught, annotations, recipe.keep_case)


def annotated(
    examples: Sequence[Example], recipe: Recipe, annotator: Annotator, predict: Predict | None
) -> Iterator[tuple[list[Example], list[Annotation]]]:
    """In batches, with all that it takes to learn from an example or to measure it against any tables."""
    if examples:
        size = CHUNK // recipe.long_text_windows  # each token's vector is held meanwhile
        for some in chunks(predict(examples) if predict else examples, size):
            yield some, annotator([recipe.request(example, annotator.everything, pooled=True) for example in some])


def train_shard(
    train: Source,
    extent: Extent,
    digests: Path,
    annotator: Annotator,
    predict: Predict | None,
    checkpoint: Path | None = None,
) -> Shard:
    """Shard i of N takes every Nth chunk, so that its batches are those of a single process."""
    corpus = extent.corpus
    shard = _resumed(checkpoint, extent) or Shard(extent, Statistics(), _held_out(train, extent), digests)
    shard.digests = digests
    first = extent.index - 1 + shard.chunks_done * extent.count
    total = sum(min(CHUNK, corpus.rows - start) for start in range(first * CHUNK, corpus.rows, extent.count * CHUNK))
    due = time.monotonic() + CHECKPOINT_SECONDS
    for chunk in tracked(islice(chunks(train), first, None, extent.count), total, "Training text"):
        kept = [example for example in chunk if example.digest >= corpus.held_out_below]
        observe(shard.statistics, kept, extent.recipe, annotator, predict)
        shard.chunks_done += 1
        if checkpoint and time.monotonic() >= due:
            release_freed_memory()
            shard.save(checkpoint)
            due = time.monotonic() + CHECKPOINT_SECONDS
    shard.finished = True
    return shard


def _held_out(train: Source, extent: Extent) -> HeldOutRows:
    return HeldOutRows.of(example for example in train if example.digest < extent.corpus.held_out_below)


def _resumed(checkpoint: Path | None, extent: Extent) -> Shard | None:
    if checkpoint is None or not checkpoint.exists():
        return None
    try:
        shard = Shard.load(checkpoint)
    except ProfileError as error:
        log.warning("Starting again: %s", error)
        return None
    if not extent_matches(shard.extent, extent):
        log.info("Starting again: the interrupted build had other input or options.")
        return None
    log.info("Resuming after %d rows.", shard.chunks_done * CHUNK)
    return shard
