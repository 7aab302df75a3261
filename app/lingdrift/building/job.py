"""The start of a build: its input is checked, and then its models are loaded."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.classifier import Classifier, Predictor
from lingdrift.annotate.options import Runtime
from lingdrift.annotate.presets import choose_preset
from lingdrift.building.finishing import Lexicon, finish
from lingdrift.building.language import has_tagger, language_of
from lingdrift.building.options import BuildOptions, training_source, validation_source
from lingdrift.building.scan import HeldOut, read_digests, scan_training, scan_validation
from lingdrift.building.training import train_shard
from lingdrift.errors import InputError
from lingdrift.examples.task import Task
from lingdrift.formats.source import Data, Source
from lingdrift.profile.profile import Profile
from lingdrift.profile.recipe import Recipe
from lingdrift.profile.shard import Extent, Shard

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A build whose input has all been checked, with its models loaded."""

    train: Source
    whole: Extent
    digests: Path
    held_out: HeldOut | None
    lexicon: Lexicon | None
    annotator: Annotator
    classifier: Predictor | None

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
        if options.extra_classes:
            raise InputError("--extra-class goes with --labelled. A trained model's classes are those of its rows.")
        task = options.new_task()
        source = training_source(train, options.reading, task)
        others = [] if validation is None else [validation_source(validation, options.reading, task)]
        names = {k: v for each in (source, *others) for k, v in each.class_names.items()}
        task = options.applied_to(task.also_named(names))
        lexicon = Lexicon.read(options.lexicon)
        with tempfile.TemporaryDirectory(prefix="lingdrift-") as scratch:
            digests = Path(scratch, "digests")
            corpus = scan_training(source, task, digests)
            (task := task.among(corpus.labels)).check()
            classifier = Classifier.if_named(options.model, runtime)
            held_out = None
            if others:
                held_out = scan_validation(others[0], task, read_digests(digests), classifier)
                source.require_named_columns(*others)
            else:
                source.require_named_columns(only=("text", "text_pair", "label", "embedding"))
            with loaded_models(source, task, options, runtime, annotator) as (models, recipe):
                named = classifier.name if isinstance(classifier, Classifier) else None
                whole = Extent(recipe=recipe, corpus=corpus, model=named, index=1, count=1)
                yield cls(source, whole, digests, held_out, lexicon, models, classifier)

    def extent(self, index: int, count: int) -> Extent:
        return self.whole.model_copy(update={"index": index, "count": count})

    def train_shard(self, index: int, count: int, checkpoint: Path | None) -> Shard:
        extent = self.extent(index, count)
        embedder = self.classifier if extent.model else None  # training takes no predictions, only embeddings
        return train_shard(self.train, extent, self.digests, self.annotator, embedder, checkpoint)

    def finish(self, shard: Shard, out: Path) -> Profile:
        return finish(shard, self.held_out, self.lexicon, self.annotator, self.classifier, out)


@contextmanager
def loaded_models(
    texts: Source, task: Task, options: BuildOptions, runtime: Runtime, annotator: Annotator | None
) -> Iterator[tuple[Annotator, Recipe]]:
    """The models for a new profile, and its recipe. An `annotator` that is given is used, and left open."""
    models = annotator or _annotator(texts, options, runtime)
    try:
        log.info("Encoder: %s (%s).", models.encoder.identity.name, models.encoder.network.description)
        _log_rates(models, runtime, texts)
        recipe = Recipe(
            encoder=models.encoder.identity,
            tagger=models.tagger.identity,
            fast=models.fast,
            keep_case=options.keep_case,
            class_map={},
            sentence_encoder=models.sentence_encoder,
            preset=models.preset.name,
            long_text_windows=options.long_text_windows,
            kind=task.kind,
        )
        yield models, recipe.deciding_as(task)
    finally:
        if annotator is None:
            models.close()


def _annotator(texts: Source, options: BuildOptions, runtime: Runtime) -> Annotator:
    preset, language = choose_preset(options.preset, fast=options.fast), options.language or language_of(texts)
    encoder, tagged = runtime.encoder or preset.encoder, has_tagger(language, runtime)
    return Annotator(encoder, runtime, preset=preset.name, language=language, tagged=tagged)


def _log_rates(annotator: Annotator, runtime: Runtime, texts: Source) -> None:
    """It takes a second or two, so only where someone will read it."""
    if log.isEnabledFor(logging.INFO) and runtime.precision != "reference":
        from lingdrift.annotate.rates import examples_a_second, in_words

        rates = examples_a_second(annotator, runtime.precision, [example.joined for example in islice(texts, 100)])
        log.info("Examples a second on this machine for texts like these, by --preset: about %s.", in_words(rates))
