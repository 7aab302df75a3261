"""Making a profile: in one go, from shards, or from labelled rows alone."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.classifier import Classifier
from lingdrift.annotate.options import Runtime
from lingdrift.building.cross_fitting import build_cross_fitted
from lingdrift.building.finishing import Lexicon, finish
from lingdrift.building.job import Job
from lingdrift.building.options import BuildOptions, Place, checked_target, validation_source
from lingdrift.building.scan import read_digests, scan_validation
from lingdrift.building.training import checkpoint_path
from lingdrift.errors import InputError
from lingdrift.formats.source import Data, Source
from lingdrift.profile.profile import Profile
from lingdrift.profile.shard import Shard
from lingdrift.scoring.scorer import annotator_for


def build(
    train: Data | Source | None = None,
    validation: Data | Source | None = None,
    *,
    out: Place,
    labelled: Data | Source | None = None,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
    annotator: Annotator | None = None,
) -> Profile:
    """Write a profile to the folder `out`. An interrupted build from `train` resumes when it is run again.

    For a model with no training set, give `labelled` alone: a few hundred rows with labels and the model's answers.
    """
    out, options, runtime = checked_target(out), options or BuildOptions(), runtime or Runtime()
    if labelled is not None:
        if train is not None or validation is not None:
            raise InputError(
                "--labelled takes the place of both --train and --validation. "
                "To add text that has no labels, repeat --labelled with its file."
            )
        return build_cross_fitted(labelled, out, options, runtime, annotator)
    if train is None:
        raise InputError("A build takes --train, or --labelled for a model that has no training set.")
    with Job.scanned(train, validation, options, runtime, annotator) as job:
        profile = job.finish(job.train_shard(1, 1, checkpoint_path(out)), out)
    shutil.rmtree(checkpoint_path(out), ignore_errors=True)
    return profile


def build_shard(
    train: Data | Source,
    index: int,
    count: int,
    *,
    out: Place,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
) -> None:
    """Write shard `index` (from 1) of `count`. Every shard is given the whole training set."""
    if not 1 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. Shards are numbered from 1 to N.")
    out = checked_target(out)
    with Job.scanned(train, None, options or BuildOptions(), runtime or Runtime(), None) as job:
        job.train_shard(index, count, checkpoint_path(out)).save(out)
    shutil.rmtree(checkpoint_path(out), ignore_errors=True)


def merge(
    shards: Sequence[Place],
    validation: Data | Source | None = None,
    *,
    out: Place,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
) -> Profile:
    """The profile that a single build would give. The shards fix every option but `lexicon` and `reading`."""
    out, options, runtime = checked_target(out), options or BuildOptions(), runtime or Runtime()
    if not shards:
        raise InputError("There are no shards to merge.")
    shard = Shard.merged([Path(path) for path in shards])
    recipe, corpus = shard.extent.recipe, shard.extent.corpus
    classifier = Classifier.if_named(shard.extent.model, runtime)
    held_out = None
    if validation is not None:
        task = recipe.task(corpus.labels)
        source = validation_source(validation, options.reading, task)
        held_out = scan_validation(source, task, read_digests(shard.digests), classifier)
    lexicon = Lexicon.read(options.lexicon)
    with closing(annotator_for(recipe, runtime, str(shards[0]))) as annotator:
        return finish(shard, held_out, lexicon, annotator, classifier, out)
