"""When each alarm fires.

An alarm that fires takes more to clear than it took to start, so it does not flap. Each text counts once
however often it was sent, so a retry storm or a health check can neither raise an alarm nor hide one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import bdtr

from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.statistics import DRIFT, EXAMPLES, FLAGS, WORDS
from lingdrift.estimate.window import FEWEST_EXAMPLES, WindowEstimator
from lingdrift.examples.result import Flag, Interval
from lingdrift.labels.corrected import FEWEST_LABELS
from lingdrift.monitor.policy import Policy, Span
from lingdrift.stats.intervals import wilson
from lingdrift.stats.sums import Sums

DEFAULT_DROP, DEFAULT_WINDOW, RECOVERY = 0.055, 1000, 0.02
LANGUAGE_WINDOW, LANGUAGE_FIRES, LANGUAGE_CLEARS = 200, 5.0, 3.0  # examples; standard errors
LENGTH_FIRES, LENGTH_CLEARS = 2.0, 1.5  # times as long, or as short
LABEL_WINDOW = 200
DOUBT_FIRES, DOUBT_CLEARS = 0.04, 0.02  # how far under the threshold the interval reaches
_EXAMPLE_DEVIATION = 0.25  # of one example's part in the headline


class Verdict(NamedTuple):
    firing: bool | None  # None while there is too little to judge by
    detail: str


class Sample(NamedTuple):
    examples: int
    distinct: Sums  # over one example of each text
    undefined: int = 0  # examples with no content word, repeats included

    @property
    def texts(self) -> int:
        return EXAMPLES.count(self.distinct)


class Part(NamedTuple):
    """The examples of a window that one version of the profile scored."""

    gauge: WindowEstimator
    sample: Sample


class Checked(NamedTuple):
    """Accuracy as random labels and the headline put it together."""

    accuracy: Interval
    labels: int
    source: str  # for a sentence: "in the window"


class Observed(NamedTuple):
    accuracy: float
    labels: int
    weight: float  # as many as this many labels that had equal chances
    kind: str
    usual: float | None  # the validation accuracy of the profiles that scored them


def _extra_noise(examples: float, planned: float) -> float:
    """Twice the standard error that a window has beyond that of the size it was planned for."""
    return 2 * _EXAMPLE_DEVIATION * max(0.0, float(examples**-0.5 - planned**-0.5))


def threshold(policy: Policy, validation_accuracy: float | None) -> float | None:
    if policy.threshold is not None or validation_accuracy is None:
        return policy.threshold
    count = Span.named(policy.alarm_window).examples or DEFAULT_WINDOW
    return max(0.0, validation_accuracy - DEFAULT_DROP - _extra_noise(count, DEFAULT_WINDOW))


def _recovery(limit: float, usual: float | None) -> float:
    """Less where the threshold is so near normal that the alarm could otherwise never clear."""
    return RECOVERY if usual is None else max(0.005, min(RECOVERY, (usual - limit) / 2))


def expected_accuracy(
    sample: Sample, gauge: WindowEstimator, policy: Policy, firing: bool, earlier: Sequence[Part] = ()
) -> Verdict:
    """After a rebuild, each version's examples keep that version's estimate and threshold until they leave."""
    every = [Part(gauge, sample), *earlier]
    parts = [(part, part.gauge.calibration.accuracy) for part in every if part.gauge.calibration]
    if not parts:
        return Verdict(None, f"This profile has no {gauge.metric} estimate.")
    examples, texts = sum(part.sample.examples for part in every), sum(part.sample.texts for part, _ in parts)
    count = Span.named(policy.alarm_window).examples
    if examples < (count or FEWEST_EXAMPLES):
        return Verdict(None, f"{examples} of the {count or FEWEST_EXAMPLES} examples needed.")
    if texts < FEWEST_EXAMPLES:
        return Verdict(None, f"Only {texts} different texts among {examples} examples.")
    accuracy = usual = suspected = informative = 0.0
    for part, validated in parts:
        if share := part.sample.texts / texts:
            headline = part.gauge.headline(part.sample.distinct)
            accuracy, usual = accuracy + share * headline.accuracy, usual + share * validated
            suspected += share * headline.suspect
            informative += share * headline.informative
    limit = threshold(policy, usual) or 0.0
    planned = count or (DEFAULT_WINDOW if policy.threshold is None else examples)
    line = limit + _recovery(limit, usual) if firing else limit - _extra_noise(texts * informative, planned)
    detail = f"{accuracy:.1%} over {texts} different texts in {policy.alarm_window}; the threshold is {limit:.1%}"
    if limit <= accuracy < line:
        detail += f", and the alarm clears at {line:.1%}"
    return Verdict(accuracy < line, detail + (". The model may be broken." if suspected > 0.5 else "."))


def checked_by_labels(headline: Verdict, checked: Checked | None, limit: float | None, firing: bool) -> Verdict:
    """Enough random labels overrule the headline, either way. A change of state takes their whole interval."""
    if checked is None or checked.labels < FEWEST_LABELS or limit is None or headline.firing is None:
        return headline
    value, lower, upper = checked.accuracy.value, checked.accuracy.lower, checked.accuracy.upper
    if firing:
        fires = lower < limit and (headline.firing or value < limit)
    else:
        fires = upper < limit or (headline.firing and value < limit)
    said = f"{checked.labels} random labels {checked.source} put it at {value:.1%} ({lower:.1%} to {upper:.1%})"
    return Verdict(fires, f"{headline.detail} {'But ' * (fires != headline.firing)}{said}.")


def unverified(known: Interval | None, limit: float | None, wanted: int | None, firing: bool) -> Verdict:
    """It asks for labels where accuracy may be fine, and may as well be far under the threshold."""
    if known is None or limit is None:
        return Verdict(None, "There is no estimate yet.")
    said = f"The estimate is between {known.lower:.1%} and {known.upper:.1%}, and the threshold is {limit:.1%}."
    fires = known.upper > limit and limit - known.lower > (DOUBT_CLEARS if firing else DOUBT_FIRES)
    return Verdict(fires, f"{said} Label {wanted} random examples to tell." if fires and wanted else said)


def observed_accuracy(observed: Observed, policy: Policy, firing: bool) -> Verdict:
    accuracy, labels, weight, kind, usual = observed
    limit = threshold(policy, usual)
    if limit is None:
        return Verdict(None, "There is no threshold: this profile was built without labelled validation data.")
    if labels < FEWEST_LABELS:
        return Verdict(None, f"{labels} of the {FEWEST_LABELS} labels needed.")
    # A few labels are often under the threshold by luck, so they must also rule out the usual accuracy.
    proven = wilson(accuracy, weight, z=3.5)[1] < max(limit + RECOVERY, usual or 0)
    fires = accuracy < limit + _recovery(limit, usual) if firing else accuracy < limit and proven
    doubt = ", but with so few labels that could be chance" if accuracy < limit and not fires else ""
    return Verdict(fires, f"{accuracy:.1%} over the newest {labels} {kind}; the threshold is {limit:.1%}{doubt}.")


def language_changes(sums: Sums, normal: ReferenceDistribution) -> dict[str, float]:
    """Standard errors between the window and validation, whose own error counts too."""
    changes = {}
    n = EXAMPLES.read(sums)
    # An earlier release, which kept no languages, missed most short texts: its usual share is no baseline.
    shares = {Flag.NON_ENGLISH.value: FLAGS[Flag.NON_ENGLISH].read(sums) / n} if normal.languages else {}
    usual = dict(normal.flags)
    for name, spread in normal.drift.items():
        count = DRIFT[name].count(sums)
        if count >= FEWEST_EXAMPLES / 2 and (score := DRIFT[name].read(sums)) is not None:
            changes[name] = (score - spread.mean) / (spread.deviation * math.sqrt(1 / count + 1 / spread.examples))
        shares[f"{name}_undefined"], usual[f"{name}_undefined"] = (
            1 - count / n,
            1 - spread.examples / normal.examples,
        )
    for name, share in shares.items():
        before = usual.get(name, 0.0)
        pooled = (share * n + before * normal.examples + 2) / (n + normal.examples + 4)
        changes[name] = max(0.0, share - before) / math.sqrt(pooled * (1 - pooled) * (1 / n + 1 / normal.examples))
    return changes


def language(sample: Sample, normal: ReferenceDistribution, firing: bool) -> Verdict:
    if sample.examples < LANGUAGE_WINDOW / 2:
        return Verdict(None, f"{sample.examples} of the {LANGUAGE_WINDOW // 2} examples needed.")
    # Blank texts are all one text, but a flood of them means that something upstream has broken.
    blank = sample.undefined / sample.examples
    if blank - normal.flags.get("vocabulary_undefined", 0) > (0.1 if firing else 0.2):
        return Verdict(True, f"{blank:.0%} of the examples are empty or have no content word.")
    if sample.texts < FEWEST_EXAMPLES:
        return Verdict(None, f"Only {sample.texts} different texts among {sample.examples} examples.")
    changes = language_changes(sample.distinct, normal)
    moved = {name: z for name, z in changes.items() if abs(z) > (LANGUAGE_CLEARS if firing else LANGUAGE_FIRES)}
    words = WORDS.read(sample.distinct) / sample.texts
    error = max(normal.words_deviation, 1.0) * math.sqrt(1 / sample.texts + 1 / normal.examples)
    longer, times = (words - normal.words) / error, max(words, normal.words) / max(min(words, normal.words), 0.5)
    # Lengths have a long tail, so a change of length alone must be large as well as sure.
    sure = abs(longer) > (LANGUAGE_CLEARS if firing else LANGUAGE_FIRES)
    if sure and (moved or times > (LENGTH_CLEARS if firing else LENGTH_FIRES)):
        moved["length"] = longer
    if not moved:
        return Verdict(False, "Within the normal range.")
    listed = ", ".join(f"{name} {z:+.1f}" for name, z in sorted(moved.items(), key=lambda item: -abs(item[1])))
    length = f" Texts have {words:.0f} words on average, against {normal.words:.0f} on validation."
    return Verdict(True, f"Changed, in standard errors: {listed}.{length if 'length' in moved else ''}")


def stale(age: float | None, limit: int) -> Verdict:
    if age is None:
        return Verdict(None, "No example has come yet.")
    shown = f"{age:.0f} s" if age < 120 else f"{age / 60:.0f} min" if age < 7200 else f"{age / 3600:.0f} h"
    return Verdict(age > limit, f"The newest example is {shown} old.")


def split_chance(count: float, total: float, earlier: float, before: float) -> float:
    """That one kind of example would fall this unevenly between the window and validation, to one side."""
    count, earlier = round(count), round(earlier)
    fewer, part = (count, total) if count * before < earlier * total else (earlier, before)
    return float(bdtr(fewer, count + earlier, part / (total + before)))
