"""When each alarm fires.

An alarm that fires takes more to clear than it took to start, so it does not flap. Each text counts once
however often it was sent, so a retry storm or a health check can neither raise an alarm nor hide one.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from scipy.special import chdtrc

from lingdrift.estimate.band import mix_change
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.terms import group, mean
from lingdrift.estimate.window import FEWEST_EXAMPLES, WindowEstimator
from lingdrift.examples.result import Flag
from lingdrift.monitor.layout import Record, outcome_of
from lingdrift.monitor.policy import Policy, Span
from lingdrift.stats.intervals import wilson
from lingdrift.stats.sums import Sums, Terms, summed

KINDS = ("expected_accuracy", "observed_accuracy", "language", "class_mix", "stale")
DEFAULT_DROP, DEFAULT_WINDOW, RECOVERY = 0.055, 1000, 0.02
LANGUAGE_WINDOW, LANGUAGE_FIRES, LANGUAGE_CLEARS = 200, 5.0, 3.0  # examples; standard errors
LABEL_WINDOW = 200
MIX_FIRES, MIX_CLEARS, MIX_CHANCE = 0.1, 0.05, 1e-6
_EXAMPLE_DEVIATION = 0.25  # of one example's part in the headline


class Verdict(NamedTuple):
    firing: bool | None  # None while there is too little to judge by
    detail: str


class Sample(NamedTuple):
    examples: int
    distinct: Sums  # over one example of each text
    undefined: int = 0  # examples with no content word, repeats included

    @classmethod
    def of(cls, newest_first: Iterable[Record]) -> "Sample":
        first: dict[int, Terms] = {}
        examples = undefined = 0
        for record in newest_first:
            examples += 1
            undefined += "n:vocabulary" not in record["terms"]
            first.setdefault(record["digest"], record["terms"])
        return cls(examples, summed(first.values()), undefined)

    @property
    def texts(self) -> int:
        return round(self.distinct.get("n", 0))


def _extra_noise(examples: float, planned: float) -> float:
    """Twice the standard error that a window has beyond that of the size it was planned for."""
    return 2 * _EXAMPLE_DEVIATION * max(0.0, examples**-0.5 - planned**-0.5)


def threshold(policy: Policy, validation_accuracy: float | None) -> float | None:
    if policy.threshold is not None or validation_accuracy is None:
        return policy.threshold
    count = Span.named(policy.alarm_window).examples or DEFAULT_WINDOW
    return max(0.0, validation_accuracy - DEFAULT_DROP - _extra_noise(count, DEFAULT_WINDOW))


def _recovery(limit: float, usual: float | None) -> float:
    """Less where the threshold is so near normal that the alarm could otherwise never clear."""
    return RECOVERY if usual is None else max(0.005, min(RECOVERY, (usual - limit) / 2))


def expected_accuracy(sample: Sample, gauge: WindowEstimator, policy: Policy, firing: bool) -> Verdict:
    if gauge.calibration is None:
        return Verdict(None, "This profile has no accuracy estimate.")
    limit = threshold(policy, gauge.calibration.accuracy)
    assert limit is not None
    count = Span.named(policy.alarm_window).examples
    if sample.examples < (count or FEWEST_EXAMPLES):
        return Verdict(None, f"{sample.examples} of the {count or FEWEST_EXAMPLES} examples needed.")
    if sample.texts < FEWEST_EXAMPLES:
        return Verdict(None, f"Only {sample.texts} different texts among {sample.examples} examples.")
    accuracy, suspect, _ = gauge.headline(sample.distinct)
    planned = count or (DEFAULT_WINDOW if policy.threshold is None else sample.examples)
    line = (
        limit + _recovery(limit, gauge.calibration.accuracy) if firing else limit - _extra_noise(sample.texts, planned)
    )
    detail = (
        f"{accuracy:.1%} over {sample.texts} different texts in {policy.alarm_window}; the threshold is {limit:.1%}"
    )
    if accuracy < line and accuracy >= limit:
        detail += f", and the alarm clears at {line:.1%}"
    return Verdict(accuracy < line, detail + (". The model may be broken." if suspect else "."))


def observed_accuracy(newest_first: Iterable[Record], usual: float | None, policy: Policy, firing: bool) -> Verdict:
    limit = threshold(policy, usual)
    if limit is None:
        return Verdict(None, "There is no threshold: this profile has no validation accuracy.")
    every: dict[int, float] = {}
    drawn: dict[int, float] = {}
    for record in newest_first:
        if (outcome := outcome_of(record)) is not None and record["truth"]["random"] is not False:
            every.setdefault(record["digest"], outcome)
            if record["truth"]["random"] or "review" in record:
                drawn.setdefault(record["digest"], outcome)
    kind, chosen = ("random labels", drawn) if len(drawn) >= FEWEST_EXAMPLES else ("labels", every)
    outcomes = list(chosen.values())[:LABEL_WINDOW]
    if len(outcomes) < FEWEST_EXAMPLES:
        return Verdict(None, f"{len(outcomes)} of the {FEWEST_EXAMPLES} labels needed.")
    accuracy = sum(outcomes) / len(outcomes)
    # A few labels are often under the threshold by luck, so they must also rule out the usual accuracy.
    proven = wilson(accuracy, len(outcomes), z=3.5)[1] < max(limit + RECOVERY, usual or 0)
    fires = accuracy < limit + _recovery(limit, usual) if firing else accuracy < limit and proven
    doubt = ", but so few labels could be luck" if accuracy < limit and not fires else ""
    return Verdict(
        fires, f"{accuracy:.1%} over the newest {len(outcomes)} {kind}; the threshold is {limit:.1%}{doubt}."
    )


def language_changes(sums: Sums, normal: ReferenceDistribution) -> dict[str, float]:
    """Standard errors between the window and validation, whose own error counts too."""
    changes = {}
    shares = {Flag.NON_ENGLISH.value: sums.get(f"flag:{Flag.NON_ENGLISH}", 0) / sums["n"]}
    usual = dict(normal.flags)
    for name, spread in normal.drift.items():
        count = sums.get(f"n:{name}", 0)
        if count >= FEWEST_EXAMPLES / 2 and (score := mean(sums, "drift", name)) is not None:
            changes[name] = (score - spread.mean) / (spread.deviation * math.sqrt(1 / count + 1 / spread.examples))
        shares[f"{name}_undefined"], usual[f"{name}_undefined"] = (
            1 - count / sums["n"],
            1 - spread.examples / normal.examples,
        )
    for name, share in shares.items():
        before = usual.get(name, 0.0)
        pooled = (share * sums["n"] + before * normal.examples + 2) / (sums["n"] + normal.examples + 4)
        changes[name] = max(0.0, share - before) / math.sqrt(
            pooled * (1 - pooled) * (1 / sums["n"] + 1 / normal.examples)
        )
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
    listed = ", ".join(f"{name} {z:+.1f}" for name, z in sorted(moved.items(), key=lambda item: -abs(item[1])))
    return Verdict(bool(moved), f"Changed, in standard errors: {listed}." if moved else "Within the normal range.")


def class_mix(sample: Sample, normal: ReferenceDistribution, firing: bool) -> Verdict:
    counts = group(sample.distinct, "class")
    total, before = sum(counts.values()), normal.predictions
    if not normal.classes:
        return Verdict(None, "Validation had no predictions to compare with.")
    if total < 100:
        return Verdict(None, f"{total:.0f} of the 100 predictions on different texts needed.")
    pairs = {name: (counts.get(name, 0) / total, normal.classes.get(name, 0.0)) for name in {*counts, *normal.classes}}
    statistic = sum((a - b) ** 2 / ((a * total + b * before) / (total + before)) for a, b in pairs.values() if a + b)
    chance = chdtrc(max(1, len(pairs) - 1), statistic / (1 / total + 1 / before))
    change = mix_change(sample.distinct, normal)
    name, (now, then) = max(sorted(pairs.items()), key=lambda item: item[1][0] - item[1][1])
    fires = change > MIX_CLEARS if firing else change > MIX_FIRES and chance < MIX_CHANCE
    return Verdict(bool(fires), f"{name} is {now:.0%} of the predictions, against {then:.0%} on validation.")


def stale(age: float | None, limit: int) -> Verdict:
    if age is None:
        return Verdict(None, "No example has come yet.")
    shown = f"{age:.0f} s" if age < 120 else f"{age / 60:.0f} min" if age < 7200 else f"{age / 3600:.0f} h"
    return Verdict(age > limit, f"The newest example is {shown} old.")
