"""From examples to their terms, and from the sums of those to a window."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from lingdrift.estimate import band, observed
from lingdrift.estimate.calibration import Calibration, Predictions
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.evidence import NO_CLASS, Evidence
from lingdrift.estimate.notes import notes
from lingdrift.estimate.statistics import DRIFT, EXAMPLES, FLAGS, OTHER, P_CORRECT, P_VARIANCE, PREDICTED, REPEATS, TIER
from lingdrift.examples.result import Window
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Mean, Sum, Sums, Terms

FEWEST_EXAMPLES = 30
_UNCHANGED_TEXT = 1.0  # standard deviations of one example
_PER_UNDEFINED = 0.25  # doubt for the share of examples, beyond the usual, that have no score


@cache
def _mean_p(estimator: str) -> Mean:
    return Mean(Sum(f"estimate:{estimator}"), Sum(f"n:{estimator}"))


class Headline(NamedTuple):
    accuracy: float
    suspect: bool
    estimates: Mapping[str, float | None]


class WindowEstimator(NamedTuple):
    """What a profile needs to read a window."""

    normal: ReferenceDistribution
    calibration: Calibration | None
    classes: Sequence[str]
    positive_class: str | None = None

    def terms(self, evidence: Evidence, predictions: Predictions | None = None) -> list[Terms]:
        """Each example's part in a window."""
        rows = [EXAMPLES.of() for _ in range(len(evidence))]
        for name, statistic in DRIFT.items():
            statistic.write(rows, evidence.scores[name])
        for row, chosen in zip(rows, evidence.predicted.tolist(), strict=True):
            if chosen != NO_CLASS:
                row |= PREDICTED.of([self.classes[chosen] if chosen >= 0 else OTHER])
        if self.calibration:
            predictions = predictions or self.calibration.predict(evidence)
            for row, tier, p in zip(rows, predictions.tier, predictions.headline.tolist(), strict=True):
                row |= P_CORRECT.of(p) | P_VARIANCE.of(round(p * (1 - p), 7)) | TIER.of([tier])
            for name in self.calibration.live:
                assessment = predictions.by_estimator[name]
                _mean_p(name).write(rows, assessment.p)
                for row, own in zip(rows, assessment.terms or (), strict=False):
                    row |= own
        return rows

    def headline(self, sums: Sums) -> Headline:
        """The mean `p_correct`, moved by what each tier's estimator makes of its examples as a whole."""
        assert self.calibration is not None
        n, sources = EXAMPLES.read(sums), self.calibration.sources
        accuracy, suspect = P_CORRECT.read(sums) / n, False
        estimates: dict[str, float | None] = dict.fromkeys(self.calibration.live)
        for name in self.calibration.live:
            if (mean := _mean_p(name).read(sums)) is not None:
                estimate = self.calibration.estimators[name].estimate(sums, _mean_p(name).count(sums), mean)
                estimates[name], suspect = estimate.accuracy, suspect or estimate.suspect
                share = sum(TIER[tier].read(sums) for tier, source in sources.items() if source == name) / n
                accuracy += share * (estimate.accuracy - mean)
        # On very different text, a sound model can be at chance too.
        return Headline(clip(accuracy), suspect and band.distance(sums, self.normal) < _UNCHANGED_TEXT, estimates)

    def error(self, sums: Sums, accuracy: float) -> band.Error:
        """Of a headline of `accuracy`."""
        calibration, n = self.calibration, EXAMPLES.read(sums)
        assert calibration is not None
        situation = band.Situation(sums, self.normal, accuracy - calibration.accuracy)
        residual = down = up = 0.0
        noisiness = 1.0
        for tier, name in calibration.sources.items():
            if (share := TIER[tier].read(sums) / n) > 0:
                estimator = calibration.estimators[name]
                doubt, scale = estimator.doubt(situation), share * calibration.band_scale.get(tier, 1.0)
                down, up = down + scale * doubt.down, up + scale * doubt.up
                residual += share * calibration.residual[tier]
                noisiness += share * estimator.window_noise
        own = max(residual, calibration.dispersion * P_VARIANCE.read(sums) / n)
        noise = noisiness * math.sqrt(own * (1 + REPEATS.read(sums) / n) / n + residual / calibration.rows)
        return band.Error(
            math.hypot(noise, _PER_UNDEFINED * band.undefined_excess(sums, self.normal)), band.Doubt(down, up)
        )

    def window(self, sums: Sums, fewest: int = 1, *, classes: bool = True) -> Window:
        """With under `fewest` examples, there are counts but no estimates. `classes` adds the figures by class."""
        n, labelled, right = EXAMPLES.count(sums), observed.ACCURACY.count(sums), observed.ACCURACY.read(sums)
        window = Window(
            examples=n,
            estimates=dict.fromkeys(self.calibration.live if self.calibration else ()),
            drift={name: statistic.read(sums) for name, statistic in DRIFT.items()},
            labelled=labelled,
            observed_accuracy=None if right is None else clip(right),
            flags={flag: count / n for flag, count in sorted(FLAGS.read(sums).items())},
        )
        if n < max(1, fewest):
            return window
        if self.calibration:
            accuracy, window.model_suspect, estimates = self.headline(sums)
            down, up = self.error(sums, accuracy).reach()
            window.expected_accuracy, window.lower, window.upper = accuracy, clip(accuracy - down), clip(accuracy + up)
            window.estimates = {k: v if _mean_p(k).count(sums) >= fewest else None for k, v in estimates.items()}
            if right is not None:
                expected = observed.P_OF_LABELLED.read(sums) / labelled + accuracy - P_CORRECT.read(sums) / n
                window.bias = expected - right
        window.notes = notes(window, sums, self.normal)
        return window
