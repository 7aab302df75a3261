"""Making a profile, in one go or from shards."""

import logging
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.classifier import Classifier
from lingdrift.annotate.leftovers import release_freed_memory
from lingdrift.annotate.long_texts import checked_windows
from lingdrift.annotate.options import Runtime
from lingdrift.annotate.presets import PresetName, choose_preset
from lingdrift.building.fitting import Bench, Measured, calibration_of, with_outcomes
from lingdrift.building.scan import MOST_VALIDATION, HeldOut, read_digests, scan_training, scan_validation
from lingdrift.building.training import checkpoint_path, observe, train_shard
from lingdrift.drift.lexicon import read_lexicon
from lingdrift.errors import InputError
from lingdrift.estimate.calibration import FEWEST_ROWS
from lingdrift.estimate.judges import panel
from lingdrift.examples.example import class_map
from lingdrift.examples.limits import MAX_NAME_CHARS
from lingdrift.examples.task import Task
from lingdrift.formats.rows import ReadOptions
from lingdrift.formats.source import Data, Source, as_source
from lingdrift.profile import folder
from lingdrift.profile.profile import Manifest, Profile, Reference, Training, Validation, save
from lingdrift.profile.recipe import Recipe
from lingdrift.profile.shard import Extent, Shard
from lingdrift.profile.summary import inspect
from lingdrift.scoring.progress import chunks
from lingdrift.scoring.scorer import annotator_for
from lingdrift.stats.tally import Table

log = logging.getLogger(__name__)

Place = str | os.PathLike[str]
UNUSED_FIELDS = ("id", "segment", "model_version", "subject", "profile", "timestamp", "record", "explain", "baselines")
_UNUSED_IN_TRAINING = (*UNUSED_FIELDS, "prediction", "probabilities", "confidence", "correct")


@dataclass(frozen=True)
class BuildOptions:
    """The choices that shape a profile."""

    fast: bool = False  # short for preset="fast"
    keep_case: bool = False
    lexicon: Place | None = None  # a CoNLL-U treebank that says which words are content words
    model: str | None = None  # a Hugging Face classifier to supply predictions and embeddings
    classes: Mapping[Any, Any] = field(default_factory=dict)  # other names for classes -> their names
    reading: ReadOptions = field(default_factory=ReadOptions)
    positive_class: Any = None  # the class that matters, and that a lone score is the probability of
    decision_threshold: float | None = None  # on its probability, for examples that come without a prediction
    preset: PresetName | None = None  # "exact", unless `fast` says otherwise
    long_text_windows: int = 1  # read a text beyond 512 tokens in up to this many windows, spread over it

    def __post_init__(self) -> None:
        choose_preset(self.preset, fast=self.fast)
        checked_windows(self.long_text_windows)

    def applied_to(self, task: Task) -> Task:
        """`task` with whatever these options say of it."""
        task = task.also_named(class_map(self.classes))
        if self.positive_class is not None:
            (name,) = class_map({self.positive_class: self.positive_class})
            task = replace(task, positive_class=task.class_map.get(name, name))
        return task if self.decision_threshold is None else replace(task, threshold=self.decision_threshold)


def build(
    train: Data | Source,
    validation: Data | Source | None = None,
    *,
    out: Place,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
    annotator: Annotator | None = None,
) -> Profile:
    """Write a profile to the folder `out`. An interrupted build resumes when it is run again."""
    out = checked_target(out)
    with Job.scanned(train, validation, options or BuildOptions(), runtime or Runtime(), annotator) as job:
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
        source = validation_source(validation, options.reading)
        held_out = scan_validation(source, recipe.task(corpus.labels), read_digests(shard.digests), classifier)
    lexicon = _Lexicon.read(options.lexicon)
    with closing(annotator_for(recipe, runtime, str(shards[0]))) as annotator:
        return _finish(shard, held_out, lexicon, annotator, classifier, out)


def checked_target(out: Place) -> Path:
    out = Path(out)
    name = Path(os.path.abspath(out)).name
    if name.startswith(".") or not name.isprintable() or not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"A profile is named after its folder: up to {MAX_NAME_CHARS} characters, no leading dot.")
    folder.check_target(out)
    return out


def training_source(train: Data | Source, reading: ReadOptions) -> Source:
    return as_source(train, reading, name="the training data", ignore=_UNUSED_IN_TRAINING)


def validation_source(validation: Data | Source, reading: ReadOptions) -> Source:
    return as_source(validation, reading, name="the validation data", ignore=UNUSED_FIELDS)


@dataclass(frozen=True)
class _Lexicon:
    name: str
    words: set[str]

    @classmethod
    def read(cls, path: Place | None) -> "_Lexicon | None":
        return cls(Path(path).name, read_lexicon(Path(path))) if path else None


@dataclass(frozen=True)
class Job:
    """A build whose input has all been checked, with its models loaded."""

    train: Source
    whole: Extent
    digests: Path
    held_out: HeldOut | None
    lexicon: _Lexicon | None
    annotator: Annotator
    classifier: Classifier | None

    @classmethod
    @contextmanager
    def scanned(
        cls,
        train: Data | Source,
        validation: Data | Source | None,
        options: BuildOptions,
        runtime: Runtime,
        annotator: Annotator | None,
    ) -> Iterator["Job"]:
        source = training_source(train, options.reading)
        others = [] if validation is None else [validation_source(validation, options.reading)]
        names = {k: v for each in (source, *others) for k, v in each.class_names.items()}
        task = options.applied_to(Task(class_map=names))
        lexicon = _Lexicon.read(options.lexicon)
        with tempfile.TemporaryDirectory(prefix="lingdrift-") as scratch:
            digests = Path(scratch, "digests")
            corpus = scan_training(source, task.class_map, digests)
            (task := task.among(corpus.labels)).check()
            classifier = Classifier.if_named(options.model, runtime)
            held_out = None
            if others:
                held_out = scan_validation(others[0], task, read_digests(digests), classifier)
                source.require_named_columns(*others)
            else:
                source.require_named_columns(only=("text", "text_pair", "label", "embedding"))
            preset = choose_preset(options.preset, fast=options.fast)
            models = annotator or Annotator(runtime.encoder or preset.encoder, runtime, preset=preset.name)
            log.info("Encoder: %s (%s).", models.encoder.identity.name, models.encoder.network.description)
            _log_rates(models, runtime, source)
            recipe = Recipe(
                encoder=models.encoder.identity,
                tagger=models.tagger.identity,
                fast=models.fast,
                keep_case=options.keep_case,
                class_map=task.class_map,
                sentence_encoder=models.sentence_encoder,
                positive_class=task.positive_class,
                decision_threshold=task.threshold,
                preset=models.preset.name,
                long_text_windows=options.long_text_windows,
            )
            whole = Extent(recipe=recipe, corpus=corpus, model=options.model, index=1, count=1)
            try:
                yield cls(source, whole, digests, held_out, lexicon, models, classifier)
            finally:
                if annotator is None:
                    models.close()

    def extent(self, index: int, count: int) -> Extent:
        return self.whole.model_copy(update={"index": index, "count": count})

    def train_shard(self, index: int, count: int, checkpoint: Path | None) -> Shard:
        extent = self.extent(index, count)
        return train_shard(self.train, extent, self.digests, self.annotator, self.classifier, checkpoint)

    def finish(self, shard: Shard, out: Path) -> Profile:
        return _finish(shard, self.held_out, self.lexicon, self.annotator, self.classifier, out)


def _log_rates(annotator: Annotator, runtime: Runtime, train: Source) -> None:
    """It takes a second or two, so only where someone will read it."""
    if log.isEnabledFor(logging.INFO) and runtime.precision != "reference":
        from lingdrift.annotate.rates import examples_a_second, in_words

        rates = examples_a_second(annotator, runtime.precision, [example.joined for example in islice(train, 100)])
        log.info("Examples a second on this machine for texts like these, by --preset: about %s.", in_words(rates))


def _finish(
    shard: Shard,
    held_out: HeldOut | None,
    lexicon: _Lexicon | None,
    annotator: Annotator,
    classifier: Classifier | None,
    out: Path,
) -> Profile:
    recipe, corpus, statistics = shard.extent.recipe, shard.extent.corpus, shard.statistics
    enough = held_out is not None and held_out.rows >= FEWEST_ROWS
    for chunk in chunks(shard.held_out if enough else []):  # validation will set the percentiles
        observe(statistics, chunk, recipe, annotator, classifier)
    counted = statistics.table("vocabulary").keys
    # The tagger slips now and then, and one slip would make every hyphen or full stop a content token.
    tagged = {word.lower() for word in counted if word.isalpha() and len(word) > 1}
    words = (lexicon.words if lexicon else tagged) - annotator.tagger.stop_words
    release_freed_memory()
    tables = statistics.tables(set(annotator.encoder.tokenizer.whole_words(words).tolist()))
    statistics.clear()  # the largest thing in a build, and saving needs room for two more copies of the tables
    if not counted or not tables["semantic"].keys:
        raise InputError("The training text has no English content words. Check that --text-column is the text.")
    training = Training(
        rows=corpus.rows - (0 if enough else len(shard.held_out)),
        lexicon=lexicon.name if lexicon else None,
        content_words=len(counted),
        content_tokens=len(tables["semantic"].keys),
        pairs=corpus.pairs,
    )
    task = held_out.task if held_out else recipe.task(corpus.labels)
    reference = Reference(tables, training.rows, recipe.keep_case)
    bench = Bench(reference, annotator, task, recipe, classifier)
    validated = bench.measure(held_out, held_out.rows, "Validation") if held_out else Measured()
    usual = validated
    if not enough:
        step = math.ceil(len(shard.held_out) / MOST_VALIDATION)  # over 1 only where its texts repeat
        usual = bench.measure(islice(shard.held_out, 0, None, step), len(shard.held_out) // step, "Held-out text")
    manifest = fitted(recipe, training, tables, validated, usual, held_out)
    return write(out, manifest, tables, shard.digests)


def fitted(
    recipe: Recipe,
    training: Training,
    tables: dict[str, Table],
    validated: Measured,
    usual: Measured,
    held_out: HeldOut | None,
) -> Manifest:
    """It adds the judges to `tables`. `usual` sets the percentiles, and `validated` the estimators."""
    tables |= panel.fit(tables, validated.vectors, [example.label for example in validated.examples], usual.vectors)
    classes = validated.classes(tables["probe_classes"].keys)
    validation, calibration = Validation(), None
    if held_out:
        validation = validated.decisions(recipe.task(classes))
        validation.rows, validation.also_in_training = held_out.rows, held_out.also_in_training
    if validated.examples:
        rows = with_outcomes(validated.labelled(classes, panel.Panel(tables)))
        validation.labelled, validation.errors, calibration = len(rows), rows.errors, calibration_of(rows)
    return Manifest(
        recipe=recipe,
        training=training,
        validation=validation,
        classes=classes,
        normal=usual.normal(classes),
        calibration=calibration,
    )


def write(out: Path, manifest: Manifest, tables: dict[str, Table], digests: Path) -> Profile:
    """It empties `tables`, to make room for the copy that is read back."""
    release_freed_memory()
    save(out, manifest, tables, digests)
    tables.clear()
    profile = Profile.load(out)
    for warning in inspect(profile).warnings:
        log.warning("%s", warning)
    return profile
