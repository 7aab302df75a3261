"""What is in a profile, and in plain words how far to trust it."""

import os
import shlex
from datetime import datetime

from pydantic import BaseModel

from lingdrift.annotate.presets import PRESETS
from lingdrift.estimate.calibration import FEWEST_ERRORS, FEWEST_ROWS, Calibration
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.estimate.judges.panel import Panel
from lingdrift.estimate.judges.probe import Probe
from lingdrift.estimate.linguistic import AMPLE_ERRORS, AMPLE_ROWS
from lingdrift.estimate.posterior.estimator import Posterior
from lingdrift.estimate.second_opinion import SecondOpinion
from lingdrift.profile.profile import Manifest, Profile, Training, Validation
from lingdrift.profile.recipe import Recipe
from lingdrift.stats.intervals import wilson


class Usual(BaseModel):
    mean: float
    deviation: float


class Summary(BaseModel):
    name: str
    hash: str
    format: int
    created: datetime
    recipe: Recipe
    training: Training
    validation: Validation
    validation_accuracy: float | None
    classes: list[str]
    drift: dict[str, Usual]
    estimators: list[str]  # those that the headline may use
    auc: dict[str, float | None]  # on validation, out of fold
    trust: list[str]
    warnings: list[str]


def inspect(profile: Profile | str | os.PathLike[str]) -> Summary:
    profile = profile if isinstance(profile, Profile) else Profile.load(profile)
    manifest, calibration = profile.manifest, profile.manifest.calibration
    trust = _trust(calibration) if calibration else ["This profile measures drift. It does not estimate accuracy."]
    return Summary(
        name=profile.name,
        hash=profile.hash,
        format=manifest.format,
        created=manifest.created,
        recipe=manifest.recipe,
        training=manifest.training,
        validation=manifest.validation,
        validation_accuracy=profile.validation_accuracy,
        classes=manifest.classes,
        drift={name: Usual(mean=s.mean, deviation=s.deviation) for name, s in manifest.normal.drift.items()},
        estimators=calibration.tiers if calibration else [],
        auc=calibration.auc if calibration else {},
        trust=[*trust, caveat] if (caveat := PRESETS[manifest.recipe.preset].caveat) else trust,
        warnings=_warnings(manifest, profile.judges),
    )


def _trust(calibration: Calibration) -> list[str]:
    lower, upper = wilson(calibration.accuracy, calibration.rows)
    lines = [
        f"Validation accuracy is {calibration.accuracy:.1%} on {calibration.rows:,} rows, give or take "
        f"{50 * (upper - lower):.1f} points. Every estimate starts from that."
    ]
    best = next((tier for tier in ("posterior", "second_opinion") if tier in calibration.tiers), None)
    if best and _judges_help(calibration):
        lines.append(
            f"Send predictions with your traffic: the estimate then {_ranks(calibration, best)}, "
            "and notices a model that breaks on unchanged text."
        )
    elif "cbpe" in calibration.tiers:
        lines.append(f"Send probabilities with your traffic: the model's confidence {_ranks(calibration, 'cbpe')}.")
    lines.append(
        f"From text alone the estimate {_ranks(calibration, 'linguistic')}. "
        "Read it over windows, as a rough guide with a wide band."
    )
    if correction := calibration.correction:
        lines.append(f"{correction.labels:,} labels on live traffic correct the estimate on text like theirs.")
    if calibration.band_domains:
        lines.append(f"The band is fitted to {calibration.band_domains} labelled set(s) from your other domains.")
    else:
        tasks = "public tasks of ten kinds" if best == "posterior" else "sentiment tasks"
        lines.append(f"The band's width under drift comes from {tasks}. `calibrate --domain` fits it to yours.")
    return lines


def _judges_help(calibration: Calibration) -> bool:
    if isinstance(posterior := calibration.estimators.get("posterior"), Posterior):
        return posterior.trust >= 0.5
    return "second_opinion" in calibration.tiers


def _ranks(calibration: Calibration, name: str) -> str:
    auc = calibration.auc.get(name)
    if auc is None:
        return "has too few rows to be tested on single errors"
    how = "well" if auc >= 0.8 else "fairly well" if auc >= 0.68 else "poorly"
    return f"picks out single errors {how} (AUC {auc:.2f})"


def _warnings(manifest: Manifest, judges: Panel) -> list[str]:
    validation, calibration = manifest.validation, manifest.calibration
    size = f"{validation.labelled:,} labelled rows and {validation.errors:,.0f} errors"
    warnings = []
    if validation.also_in_training:
        warnings.append(
            f"{validation.also_in_training:,} validation rows also occur in training and were set aside: "
            "they would make ordinary traffic look drifted."
        )
    if 0 < validation.labelled < validation.rows:
        warnings.append(f"{validation.rows - validation.labelled:,} validation rows lack a label or a prediction.")
    if Novelty.name not in judges:
        warnings.append(
            "This profile was built by an earlier release, and keeps that release's estimator, whose band is too "
            "narrow on tasks other than sentiment. It has no novelty and no expected figures by class. To upgrade, run "
            "`lingdrift build` again with the same files and --out; the service keeps its history and labels."
        )
    warnings += _decisions(manifest)
    if calibration is None:
        warnings.append(
            f"No accuracy estimate: {f'validation has {size}' if validation.rows else 'there is no validation set'}. "
            f"It takes {FEWEST_ROWS} rows with drift scores, at least {FEWEST_ERRORS} of them wrong and "
            f"{FEWEST_ERRORS} right. Label that many, add the model's predictions, and build with --validation."
        )
        return warnings
    if calibration.shrinkage < 1:
        warnings.append(
            f'Validation has only {size}, so the fit is shrunk towards "no drop" and may understate a fall. '
            f"{AMPLE_ROWS} rows with {AMPLE_ERRORS} errors are enough."
        )
    if not _judges_help(calibration):
        if Probe.name not in judges:
            cause = "the training rows have no labels to fit a probe on"
        elif not isinstance(opinion := calibration.estimators.get("second_opinion"), SecondOpinion):
            cause = "validation has too few predictions of the training classes"
        else:
            correlation = opinion.correlation
            cause = (
                f"the probe is no help on this task (agreeing with it correlates {correlation:.2f} with being right)"
            )
        fallback = "the model's own confidence" if "cbpe" in calibration.tiers else "the drift scores"
        warnings.append(
            f"No second opinion: {cause}. The headline rests mostly on {fallback}, with a wider band. It cannot see "
            "a model that breaks on unchanged text (swapped classes, a constant answer) or is confidently wrong."
        )
    return warnings


def _decisions(manifest: Manifest) -> list[str]:
    validation, threshold, warnings = manifest.validation, manifest.recipe.decision_threshold, []
    if validation.overruled:
        rule = "the most probable class" if threshold is None else f"what a threshold of {threshold:g} gives"
        remedy = "Send `prediction` with your traffic, or it will be judged on decisions that the model never made."
        if validation.implied_threshold:
            name, implied = validation.implied_threshold
            flags = f"--positive-class {shlex.quote(name)} --decision-threshold {implied:.4g}"
            remedy = f"They fit a threshold. If your traffic sends only probabilities, build with {flags}."
        warnings.append(f"{validation.overruled:,} of validation's predictions are not {rule}. {remedy}")
    accuracy, commonest = validation.accuracy, validation.commonest_share
    if accuracy is not None and commonest is not None and wilson(accuracy, validation.labelled)[0] <= commonest:
        watch = f"recall and precision of {manifest.recipe.positive_class}" if manifest.recipe.positive_class else None
        warnings.append(
            f"The model ({accuracy:.1%}) does not clearly beat always answering the commonest class ({commonest:.1%}), "
            f"so accuracy says little. Watch the {watch or 'rare class, by building with --positive-class'}."
        )
    return warnings
