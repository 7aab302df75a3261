"""The alarms that look at one class at a time, since a rare class can vanish without moving accuracy."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from scipy.special import chdtrc, ndtri

from lingdrift.estimate.confusion import Margins
from lingdrift.estimate.distribution import mix_change
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.result import ClassReport, Flag, Interval, Window
from lingdrift.examples.targets import NOTHING
from lingdrift.monitor.alarms.accuracy import is_familiar
from lingdrift.monitor.alarms.verdict import Verdict, Watched, judged, listing, split_chance
from lingdrift.monitor.reports import FallenClass, Severity
from lingdrift.window.classes import as_evidence
from lingdrift.window.notes import note_on_mapping

FEWEST_PREDICTIONS = 100
_FEWEST_OF_A_CLASS = 10  # expected examples, in the window and on validation
# The figures are sums of probabilities, which vary about half as much as counts of right and wrong would.
_DISPERSION = 0.5
_SMALL_SHARE = 0.3
_NO_CLASS = {OTHER: "Answers that are no class of the model are", NOTHING: "Empty answers are"}


class _Bar(NamedTuple):
    """How large a change must be, and how sure."""

    size: float
    chance: float  # the p-value, over all the classes


QUALITY_FIRES, QUALITY_CLEARS = _Bar(0.25, 1e-3), _Bar(0.15, 0.05)  # the part of its usual value lost; the chance
SHARE_FIRES, SHARE_CLEARS = _Bar(1.5, 1e-4), _Bar(1.25, 1e-2)  # times as common or as rare; the chance of that
_WORTH_NAMING, _MOST_NAMED = _Bar(0.1, 0.01), 3  # as QUALITY_FIRES, in a diagnosis
MIX_FIRES, MIX_CLEARS = _Bar(0.1, 1e-6), _Bar(0.05, 1.0)  # total variation; the chance of that


class _Fall(NamedTuple):
    errors: float  # standard errors
    name: str
    measure: str
    now: Interval
    usual: float


def class_quality(now: Watched, was: Severity | None) -> Verdict:
    window = judged(now.window)
    if (total := window.predictions * window.effective_share) < FEWEST_PREDICTIONS:
        return _too_few(total)
    if not (usual := window.validation) or not any(report.validation for report in window.classes.values()):
        return Verdict(None, "This profile has no estimates by class.")
    watched = (name for name in now.classes if name in window.classes)
    falls = [fall for name in watched for fall in _falls(name, window.classes[name], window.effective_share)]
    if not falls:
        return Verdict(None, f"No watched class has the {_FEWEST_OF_A_CLASS} examples needed.")
    bar = QUALITY_CLEARS if was else QUALITY_FIRES
    errors = -ndtri(bar.chance / len(falls))
    # Where the model is seen to decide by another threshold, a fall needs no test of significance.
    overruled = window.flags.get(Flag.OFF_THRESHOLD, 0.0) * window.effective_examples
    earlier = usual.flags.get(Flag.OFF_THRESHOLD, 0.0) * usual.examples
    moved = split_chance(overruled, total, earlier, usual.examples) < bar.chance / 100
    found = [f for f in falls if (moved or f.errors > errors) and f.now.value < (1 - bar.size) * f.usual]
    if not found:
        return Verdict(False, "No watched class's expected recall or precision has fallen beyond chance.")
    found.sort(key=lambda fall: -fall.errors)
    said = [f"the {f.measure} of {f.name} is about {f.now.value:.0%}, against {f.usual:.0%}" for f in found]
    cause = " Its predictions no longer follow the profile's decision threshold." * moved
    # A class's interval covers every reading, so they agree on a fall that its upper end shows too.
    agreed = any(f.now.upper < (1 - (bar if was == "page" else QUALITY_FIRES).size) * f.usual for f in found)
    pages = moved or agreed or is_familiar(window) or now.policy.page_on_estimate
    advice = " The text is unlike training, so label a random sample to tell." * (not pages)
    return Verdict(True, f"Against validation, {listing(said)}.{cause}{advice}", pages)


def fallen_classes(window: Window) -> list[FallenClass]:
    """Of all the classes, watched or not, those whose fall is surest."""
    window, worst = judged(window), dict[str, FallenClass]()
    falls = [fall for name, report in window.classes.items() for fall in _falls(name, report, window.effective_share)]
    errors = -ndtri(_WORTH_NAMING.chance / max(1, len(falls)))
    for f in sorted(falls, key=lambda fall: -fall.errors):
        if f.errors > errors and f.now.value < (1 - _WORTH_NAMING.size) * f.usual:
            worst.setdefault(f.name, FallenClass(name=f.name, measure=f.measure, value=f.now.value, validation=f.usual))
    return list(worst.values())[:_MOST_NAMED]


def _falls(name: str, report: ClassReport, effective_share: float) -> Iterator[_Fall]:
    if (usual := report.validation) is None:
        return
    right = report.precision.value * report.predicted if report.precision else 0.0
    own = Margins(right=right, predicted=report.predicted, true=right + (report.missed or 0.0))
    worth = as_evidence(own, report.oversampling)
    predicted, true = worth.predicted * effective_share, worth.true * effective_share
    for measure, now, before, count, earlier in (
        ("recall", report.recall, usual.recall, true, usual.true),
        ("precision", report.precision, usual.precision, predicted, usual.predicted),
    ):
        if now and before is not None and min(count, earlier) >= _FEWEST_OF_A_CLASS:
            pooled = (now.value * count + before * earlier + 2) / (count + earlier + 4)
            errors = (before - now.value) / math.sqrt(_DISPERSION * pooled * (1 - pooled) * (1 / count + 1 / earlier))
            if measure == "recall" and usual.predicted >= _FEWEST_OF_A_CLASS:
                # Predicting the class too seldom for its examples is the surer sign, since wrong predictions count too.
                due, dispersion = usual.predicted * count / earlier, max(_DISPERSION, 1 - (usual.precision or 0.0))
                made = count * own.predicted / own.true
                errors = max(errors, (due - made) / math.sqrt(dispersion * due * (1 + count / earlier)))
            yield _Fall(errors, name, measure, now, before)


def class_mix(now: Watched, was: Severity | None) -> Verdict:
    """Either one class's share has changed by a large factor, or many have changed a little."""
    window = judged(now.window)
    if window.effective_examples >= FEWEST_PREDICTIONS and (fault := note_on_mapping(window)):
        return Verdict(True, fault[0])
    if not window.validation or not (usual := window.validation.class_shares):
        return Verdict(None, "Validation had no predictions to compare with.")
    own, total, before = window.class_shares, window.predictions * window.effective_share, window.validation.predictions
    if total < FEWEST_PREDICTIONS:
        return _too_few(total)
    shares = {name: (own.get(name, 0.0), usual.get(name, 0.0)) for name in {*own, *usual}}
    chances = {
        name: len(shares) * split_chance(a * total, total, b * before, before) for name, (a, b) in shares.items()
    }
    one, all_ = (SHARE_CLEARS, MIX_CLEARS) if was else (SHARE_FIRES, MIX_FIRES)
    changed = [name for name, pair in shares.items() if max(pair) > one.size * min(pair) and chances[name] < one.chance]
    statistic = sum((a - b) ** 2 / ((a * total + b * before) / (total + before)) for a, b in shares.values() if a + b)
    chance = chdtrc(max(1, len(shares) - 1), statistic / (1 / total + 1 / before))
    fires = bool(changed) or (mix_change(own, total, usual, before) > all_.size and chance <= all_.chance)
    # A small class's change is news in itself. Between large ones, the news is which has grown.
    small = [name for name in changed if shares[name][1] < _SMALL_SHARE]
    name = (
        min(small, key=chances.__getitem__) if small else max(sorted(shares), key=lambda k: shares[k][0] - shares[k][1])
    )
    subject = _NO_CLASS.get(name, f"{name} is")
    seen, then = (f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}" for share in shares[name])
    return Verdict(bool(fires), f"{subject} {seen} of the predictions, against {then} on validation.")


def _too_few(total: float) -> Verdict:
    return Verdict(None, f"{total:.0f} of the {FEWEST_PREDICTIONS} predictions on different texts needed.")
