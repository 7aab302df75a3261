"""A profile's estimates against the truth on labelled files."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import compress
from pathlib import Path

import numpy as np

from lingdrift.annotate.classifier import Classifier
from lingdrift.annotate.options import Runtime
from lingdrift.building.fitting import Measurer
from lingdrift.building.options import BuildOptions, Place, validation_source
from lingdrift.building.scan import Census, read_digests
from lingdrift.errors import InputError, ProfileError
from lingdrift.evaluate.error_analysis import error_analysis
from lingdrift.evaluate.findings import Backtest, Domain
from lingdrift.evaluate.performance import performances
from lingdrift.evaluate.trial import HEADLINE, Trial
from lingdrift.formats.source import Data, Source
from lingdrift.profile import folder
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import annotator_for
from lingdrift.stats.resampling import rmse
from lingdrift.window.sums import text_key

log = logging.getLogger(__name__)


def backtest(
    profile: Profile | Place,
    domains: Sequence[Place | Source] | Mapping[str, Data | Source],
    *,
    options: BuildOptions | None = None,
    runtime: Runtime | None = None,
) -> Backtest:
    """Each of `domains` is one window. Of `options`, those that shape the encoding do not apply."""
    digests = None if isinstance(profile, Profile) else Path(profile, folder.DIGESTS)
    profile = profile if isinstance(profile, Profile) else Profile.load(profile)
    options, runtime, recipe = options or BuildOptions(), runtime or Runtime(), profile.manifest.recipe
    if profile.manifest.calibration is None:
        raise ProfileError(f"{profile.name} has no accuracy estimate to test. Give it one with `lingdrift calibrate`.")
    if isinstance(domains, Mapping):
        sources = {name: validation_source(data, options.reading, profile.task) for name, data in domains.items()}
    else:
        listed = [domains] if isinstance(domains, str | os.PathLike) else domains
        sources = {(source := validation_source(data, options.reading, profile.task)).name: source for data in listed}
    if not sources:
        raise InputError("A backtest takes at least one labelled file.")
    tasks = {
        name: options.applied_to(profile.task.also_named(profile.known_names(source.class_names)))
        for name, source in sources.items()
    }
    next(iter(tasks.values())).check()
    classifier = Classifier.if_named(options.model, runtime)
    censuses = {name: Census(source, tasks[name], classifier) for name, source in sources.items()}
    for name, census in censuses.items():
        census.require_outcomes()
        census.require_known(profile.manifest.classes)
        if not census.outcomes:
            raise InputError(f"{name} has no `label` or `correct`, so there is no truth to test against.")
        if census.outcomes < census.rows:
            log.warning("%s: leaving out %d rows with no label or prediction.", name, census.rows - census.outcomes)

    trials, lengths = {}, []
    with closing(annotator_for(recipe, runtime, profile.name)) as annotator:
        for name, source in sources.items():
            measurer = Measurer(profile.reference, annotator, tasks[name], recipe, classifier)
            measured = measurer.measure(source, censuses[name].rows, name)
            if digests and profile.manifest.training.folds:
                _warn_of_known_texts(name, measured.digests, digests)
            rows = measured.labelled(profile.task, profile.judges)
            known = ~np.isnan(rows.correct)
            keys = map(text_key, measured.digests, (example.model_version for example in measured.examples))
            trials[name] = Trial(profile.reader, rows[known], list(compress(keys, known)))
            lengths.append(np.array(measured.lengths)[known])
    return _report(profile, trials, np.concatenate(lengths))


def _warn_of_known_texts(name: str, own: Sequence[int], digests: Path) -> None:
    """Whoever has one labelled file is apt to test on it too."""
    if known := np.isin(own, np.concatenate(list(read_digests(digests)))).sum():
        log.warning(
            "%s: the profile learnt the labels of %d of its %d rows, so the test flatters it. Use other texts.",
            name,
            known,
            len(own),
        )


def _report(profile: Profile, trials: Mapping[str, Trial], lengths: np.ndarray) -> Backtest:
    calibration = profile.manifest.calibration
    assert calibration is not None
    domains = [_domain(name, trial) for name, trial in trials.items()]
    no_drop = rmse([calibration.accuracy - domain.accuracy for domain in domains])
    noise = rmse([trial.noise() for trial in trials.values()])
    return Backtest(
        profile=profile.name,
        metric=profile.task.metric,
        validation_accuracy=calibration.accuracy,
        no_drop_rmse=no_drop,
        noise_rmse=noise,
        noise_percent=100 * noise / no_drop if no_drop > 1e-9 else None,
        coverage=np.mean([domain.covered for domain in domains]),
        mean_half_width=np.mean([(domain.upper - domain.lower) / 2 for domain in domains]),
        domains=domains,
        estimators=performances(list(trials.values()), calibration.accuracy, calibration.auc),
        error_analysis=error_analysis(list(trials.values()), lengths),
    )


def _domain(name: str, trial: Trial) -> Domain:
    window, truth = trial.window(labels=True), trial.rows.accuracy
    assert window.lower is not None and window.upper is not None
    estimates = trial.estimates(np.ones(len(trial.rows)))
    return Domain(
        name=name,
        examples=len(trial.rows),
        accuracy=truth,
        expected_accuracy=estimates[HEADLINE],
        lower=window.lower,
        upper=window.upper,
        covered=window.lower <= truth <= window.upper,
        estimates=estimates,
        errors={estimator: estimate - truth for estimator, estimate in estimates.items()},
        readings=window.readings,
        notes=window.notes,
        novel_share=window.novel_share,
        classes=window.classes,
        micro=window.micro,
        observed_micro=window.observed_micro,
        macro_precision=window.macro_precision,
        macro_recall=window.macro_recall,
        macro_f1=window.macro_f1,
        observed_macro_f1=window.observed_macro_f1,
    )
