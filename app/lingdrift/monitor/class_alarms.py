"""The alarms that look at one class at a time, since a rare class can vanish without moving accuracy."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import chdtrc, ndtri

from lingdrift.estimate.band import mix_change
from lingdrift.estimate.confusion import CLAIMED, EXPECTED, ClassUsual, Margins, margins_of
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.statistics import FLAGS, OTHER, PREDICTED
from lingdrift.estimate.window import WindowEstimator
from lingdrift.examples.result import Flag
from lingdrift.examples.targets import NOTHING
from lingdrift.monitor.alarms import Sample, Verdict, split_chance

FEWEST_PREDICTIONS = 100
_FEWEST_OF_A_CLASS = 10  # expected examples, in the window and on validation
# The figures are sums of probabilities, which vary about half as much as counts of right and wrong would.
_DISPERSION = 0.5
_CLASSES_NAMED = 3
_SMALL_SHARE = 0.3
_NO_CLASS = {OTHER: "Answers that are no class of the model are", NOTHING: "Empty answers are"}


class _Bar(NamedTuple):
    """How large a change must be, and how sure."""

    size: float
    chance: float  # the p-value, over all the classes


QUALITY_FIRES, QUALITY_CLEARS = _Bar(0.25, 1e-3), _Bar(0.15, 0.05)  # the part of its usual value lost; the chance
SHARE_FIRES, SHARE_CLEARS = _Bar(1.5, 1e-4), _Bar(1.25, 1e-2)  # times as common or as rare; the chance of that
MIX_FIRES, MIX_CLEARS = _Bar(0.1, 1e-6), _Bar(0.05, 1.0)  # total variation; the chance of that


class _Fall(NamedTuple):
    errors: float  # standard errors
    name: str
    measure: str
    now: float
    usual: float


def class_quality(sample: Sample, gauge: WindowEstimator, watched: Sequence[str], firing: bool) -> Verdict:
    if (usual := gauge.usual_classes) is None:
        return Verdict(None, "This profile has no estimates by class.")
    if (total := sum(PREDICTED.read(sample.distinct).values())) < FEWEST_PREDICTIONS:
        return _too_few(total)
    margins = margins_of(EXPECTED.read(sample.distinct))
    falls = [
        fall
        for name in watched
        if name in usual
        for fall in _falls(name, margins.get(name, Margins(0, 0, 0)), CLAIMED[name].read(sample.distinct), usual[name])
    ]
    if not falls:
        return Verdict(None, f"No watched class has the {_FEWEST_OF_A_CLASS} examples needed.")
    bar = QUALITY_CLEARS if firing else QUALITY_FIRES
    errors = -ndtri(bar.chance / len(falls))
    # Where the model is seen to decide by another threshold, a fall needs no test of significance.
    normal, overruled = gauge.normal, FLAGS[Flag.OFF_THRESHOLD].read(sample.distinct)
    earlier = normal.flags.get(Flag.OFF_THRESHOLD, 0.0) * normal.examples
    moved = split_chance(overruled, total, earlier, normal.examples) < bar.chance / 100
    found = sorted(
        (f for f in falls if (moved or f.errors > errors) and f.now < (1 - bar.size) * f.usual), reverse=True
    )
    if not found:
        return Verdict(False, "No watched class's expected recall or precision has fallen beyond chance.")
    said = [f"the {f.measure} of {f.name} is about {f.now:.0%}, against {f.usual:.0%}" for f in found[:_CLASSES_NAMED]]
    more = f"; and {len(found) - len(said)} more" * (len(found) > len(said))
    cause = " Its predictions no longer follow the profile's decision threshold." * moved
    return Verdict(True, f"Against validation, {'; '.join(said)}{more}.{cause}")


def _falls(name: str, now: Margins, claimed: float, usual: ClassUsual) -> Iterator[_Fall]:
    before = usual.margins
    # A model that gives a class no probability at all also persuades the posterior, but not the judges.
    true = max(now.true, claimed * usual.share / usual.claimed if usual.claimed else 0.0)
    for measure, count, earlier in (("recall", true, before.true), ("precision", now.predicted, before.predicted)):
        if min(count, earlier) >= _FEWEST_OF_A_CLASS:
            pooled = (now.right + before.right + 2) / (count + earlier + 4)
            error = math.sqrt(_DISPERSION * pooled * (1 - pooled) * (1 / count + 1 / earlier))
            value, was = now.right / count, before.right / earlier
            errors = (was - value) / error
            if measure == "recall" and before.predicted >= _FEWEST_OF_A_CLASS:
                # Predicting the class too seldom for its examples is the surer sign, since wrong predictions count too.
                due = before.predicted * count / earlier
                dispersion = max(_DISPERSION, 1 - before.right / before.predicted)
                errors = max(errors, (due - now.predicted) / math.sqrt(dispersion * due * (1 + count / earlier)))
            yield _Fall(errors, name, measure, value, was)


def class_mix(sample: Sample, normal: ReferenceDistribution, firing: bool) -> Verdict:
    """Either one class's share has changed by a large factor, or many have changed a little."""
    counts = PREDICTED.read(sample.distinct)
    total, before = sum(counts.values()), normal.predictions
    if not normal.classes:
        return Verdict(None, "Validation had no predictions to compare with.")
    if total < FEWEST_PREDICTIONS:
        return _too_few(total)
    shares = {name: (counts.get(name, 0) / total, normal.classes.get(name, 0.0)) for name in {*counts, *normal.classes}}
    chances = {
        name: len(shares) * split_chance(a * total, total, b * before, before) for name, (a, b) in shares.items()
    }
    one, all_ = (SHARE_CLEARS, MIX_CLEARS) if firing else (SHARE_FIRES, MIX_FIRES)
    changed = [name for name, pair in shares.items() if max(pair) > one.size * min(pair) and chances[name] < one.chance]
    statistic = sum((a - b) ** 2 / ((a * total + b * before) / (total + before)) for a, b in shares.values() if a + b)
    chance = chdtrc(max(1, len(shares) - 1), statistic / (1 / total + 1 / before))
    fires = bool(changed) or (mix_change(sample.distinct, normal) > all_.size and chance <= all_.chance)
    # A small class's change is news in itself. Between large ones, the news is which has grown.
    small = [name for name in changed if shares[name][1] < _SMALL_SHARE]
    name = (
        min(small, key=chances.__getitem__) if small else max(sorted(shares), key=lambda k: shares[k][0] - shares[k][1])
    )
    subject = _NO_CLASS.get(name, f"{name} is")
    now, then = (f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}" for share in shares[name])
    return Verdict(bool(fires), f"{subject} {now} of the predictions, against {then} on validation.")


def _too_few(total: float) -> Verdict:
    return Verdict(None, f"{total:.0f} of the {FEWEST_PREDICTIONS} predictions on different texts needed.")
