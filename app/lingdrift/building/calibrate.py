"""Refitting a profile for another model, without encoding the training text again."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from lingdrift.annotate.classifier import Classifier, Predictor
from lingdrift.annotate.options import Runtime
from lingdrift.building.finishing import fitted, write
from lingdrift.building.fitting import Measurer, fit_band, with_outcomes
from lingdrift.building.options import BuildOptions, Place, checked_target, training_source, validation_source
from lingdrift.building.scan import Census, read_digests, scan_validation
from lingdrift.drift.baselines import observe_embeddings
from lingdrift.errors import InputError
from lingdrift.estimate.calibration import FEWEST_ROWS
from lingdrift.formats.source import Data, Source
from lingdrift.profile import folder
from lingdrift.profile.profile import Manifest, Profile, Reference
from lingdrift.scoring.progress import chunks, tracked
from lingdrift.scoring.scorer import annotator_for
from lingdrift.stats.tally import EMPTY, Table, Tally
from lingdrift.tasks.panel import Panel, taught_classes
from lingdrift.window.reader import FEWEST_EXAMPLES

log = logging.getLogger(__name__)


def calibrate(
    profile: Place,
    validation: Data | Source,
    *,
    out: Place,
    domains: Sequence[Data | Source] = (),
    train: Data | Source | None = None,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
) -> Profile:
    """Write a copy of `profile` that is fitted to the predictions in `validation`.

    `domains` are labelled sets from other domains, which the band is fitted to. `train` is read only for the
    new model's embeddings. Of `options`, those that shape the encoding do not apply.
    """
    path, out, options, runtime = Path(profile), checked_target(out), options or BuildOptions(), runtime or Runtime()
    stored = folder.read_manifest(path, "profile")
    old, tables = Manifest.model_validate(stored), folder.read_tables(path, stored)
    classes = old.classes if old.training.folds else taught_classes(tables)
    source = validation_source(validation, options.reading, old.recipe.task(classes))
    task = options.applied_to(old.recipe.task(classes).also_named(source.class_names))
    recipe = old.recipe.deciding_as(task)
    classifier = Classifier.if_named(options.model, runtime)
    held_out = scan_validation(source, task, read_digests(path / folder.DIGESTS), classifier)
    source.require_named_columns()
    if held_out.rows < FEWEST_ROWS and old.training.folds and held_out.also_in_training:
        raise InputError(
            f"{path} was built from {held_out.also_in_training:,} of the texts in {source.name}, so it cannot judge "
            "them. For new answers to the same texts, run `lingdrift build --labelled` on this file."
        )
    if held_out.rows < FEWEST_ROWS:
        raise InputError(f"{source.name} has {held_out.rows} rows that are not in training. It takes {FEWEST_ROWS}.")
    others = [validation_source(domain, options.reading, task) for domain in domains]
    for other in others:
        if (count := Census(other, held_out.task, classifier).outcomes) < FEWEST_EXAMPLES:
            raise InputError(
                f"{other.name} has {count} rows with a label and a prediction. It takes {FEWEST_EXAMPLES}."
            )
    if train is None and len(tables["embeddings"].keys):
        log.warning("Leaving out the fine-tuned baseline, which belongs to the old model. Pass --train to refit it.")
    training = None if train is None else training_source(train, options.reading, task)
    tables["embeddings"] = EMPTY if training is None else _embeddings(training, classifier)

    with closing(annotator_for(recipe, runtime, str(path))) as annotator:
        reference = Reference(tables, old.training.rows, recipe.keep_case)
        measurer = Measurer(reference, annotator, held_out.task, recipe, classifier)
        validated = measurer.measure(held_out, held_out.rows, "Validation")
        manifest = fitted(recipe, old.training, tables, validated, validated, held_out)
        if others and manifest.calibration:
            judges, measured = Panel(tables), (measurer.measure(o, o.count, o.name) for o in others)
            labelled = [with_outcomes(each.labelled(recipe.task(manifest.classes), judges)) for each in measured]
            fit_band(manifest.reader, labelled)
    return write(out, manifest, tables, path / folder.DIGESTS)


def _embeddings(train: Source, classifier: Predictor | None) -> Table:
    tally = Tally()
    for chunk in tracked(chunks(train), train.count, "Training embeddings"):
        tally.add(observe_embeddings(classifier(chunk) if classifier else chunk)["embeddings"])
    return tally.table()
