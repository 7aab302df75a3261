"""From examples to their terms, and from the sums of those to a window."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lingdrift.estimate import band, languages, observed
from lingdrift.estimate.calibration import STRAY, Calibration, Predictions
from lingdrift.estimate.classes import SET_SPREADS, SPREADS, Expectation, add_classes
from lingdrift.estimate.confusion import ClassUsual
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.estimator import Estimate
from lingdrift.estimate.evidence import NO_CLASS, Evidence
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.estimate.no_training import NoTraining
from lingdrift.estimate.notes import notes
from lingdrift.estimate.statistics import (
    DRIFT,
    EXAMPLES,
    FLAGS,
    LANGUAGES,
    NOVELTY,
    NOVELTY_EDGES,
    OTHER,
    P_CORRECT,
    P_VARIANCE,
    PREDICTED,
    TIER,
    counted_as,
)
from lingdrift.examples.result import Window
from lingdrift.examples.task import Metric
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Mean, Sum, Sums, Terms

FEWEST_EXAMPLES = 30
MOST_WATCHED = 20
_UNCHANGED_TEXT = 1.0  # standard deviations of one example
_PER_UNDEFINED = 0.25  # doubt for the share of examples, beyond the usual, that have no score


@cache
def _mean_p(estimator: str) -> Mean:
    return Mean(Sum(f"estimate:{estimator}"), Sum(f"n:{estimator}"))


class Headline(NamedTuple):
    accuracy: float
    suspect: bool
    estimates: Mapping[str, Estimate]  # by each live estimator that judged any example
    situation: band.Situation
    likeness: float = 0.0  # to the text of the calibration's correction
    corrected_by: float = 0.0

    @property
    def informative(self) -> float:
        """The part of the examples that counts as evidence."""
        return min([1.0, *(estimate.items for estimate in self.estimates.values())])


class WindowEstimator(NamedTuple):
    """What a profile needs to read a window."""

    normal: ReferenceDistribution
    calibration: Calibration | None
    classes: Sequence[str]
    positive_class: str | None = None
    metric: Metric = "accuracy"
    no_training: NoTraining | None = None
    reader: languages.Reader = languages.Reader()

    @property
    def usual_classes(self) -> Mapping[str, ClassUsual] | None:
        """Each class on validation, if there are estimates by class."""
        estimators = self.calibration.estimators.values() if self.calibration else ()
        return next((estimator.classes for estimator in estimators if estimator.classes), None)

    def watched(self, named: Sequence[str] = ()) -> Sequence[str]:
        """The classes that get gauges and an alarm: those named, else the positive class, else the commonest."""
        if known := [name for name in named if name in self.classes]:
            return known
        if self.positive_class:
            return [self.positive_class]
        return sorted(self.classes, key=lambda name: -self.normal.classes.get(name, 0.0))[:MOST_WATCHED]

    def terms(self, evidence: Evidence, predictions: Predictions | None = None) -> list[Terms]:
        """Each example's part in a window."""
        rows = [EXAMPLES.of() for _ in range(len(evidence))]
        for name, statistic in DRIFT.items():
            statistic.write(rows, evidence.scores[name])
        for row, chosen in zip(rows, evidence.predicted.tolist(), strict=True):
            if chosen != NO_CLASS:
                row |= PREDICTED.of([self.classes[chosen] if chosen >= 0 else OTHER])
        for at, items in evidence.predicted_sets().items():
            rows[at] |= PREDICTED.of(counted_as(items, self.classes))
        for row, code in zip(rows, () if evidence.languages is None else evidence.languages, strict=False):
            row |= LANGUAGES.of([code])
        if Novelty.name in evidence.judged:
            for row, index in zip(rows, np.digitize(evidence.judged[Novelty.name][:, 0], NOVELTY_EDGES), strict=True):
                row |= NOVELTY.of(index)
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
        n, sources, now = EXAMPLES.read(sums), self.calibration.sources, self._situation(sums)
        accuracy, estimates = P_CORRECT.read(sums) / n, {}
        for name in self.calibration.live:
            if (mean := _mean_p(name).read(sums)) is not None:
                now.judged[name] = _mean_p(name).count(sums)
                estimates[name] = self.calibration.estimators[name].estimate(now, now.judged[name], mean)
                now.estimates[name] = estimates[name].accuracy
                share = sum(TIER[tier].read(sums) for tier, source in sources.items() if source == name) / n
                accuracy += share * (estimates[name].accuracy - mean)
        # On very different text, a sound model can be at chance too.
        suspect = (
            any(each.suspect for each in estimates.values()) and band.distance(sums, self.normal) < _UNCHANGED_TEXT
        )
        likeness = change = 0.0
        if correction := self.calibration.correction:
            likeness = correction.share(sums, self.normal)
            change = correction.change(sums, accuracy, likeness)
        return Headline(clip(accuracy + change), suspect, estimates, now, likeness, change)

    def error(self, headline: Headline) -> band.Error:
        calibration, sums = self.calibration, headline.situation.sums
        assert calibration is not None
        n = EXAMPLES.read(sums)
        # That a stray answer is wrong is certain, so the change that it makes adds no doubt.
        change = headline.accuracy * n / max(n - TIER[STRAY].read(sums), 1) - calibration.accuracy
        residual = variance = down = up = 0.0
        noisiness = 1.0
        for tier, name in calibration.sources.items():
            if (share := TIER[tier].read(sums) / n) > 0:
                estimator = calibration.estimators[name]
                own = headline.estimates.get(name)
                doubt = (own and own.doubt) or estimator.doubt(headline.situation, change)
                scale = share * calibration.band_scale.get(tier, 1.0)
                down, up = down + scale * doubt.down, up + scale * doubt.up
                residual += share * calibration.residual[tier]
                variance += share * own.variance if own else 0.0
                noisiness += share * estimator.window_noise
        shift = band.Doubt(down, up).plus(*headline.situation.new_text.doubt(headline.accuracy, calibration.accuracy))
        if calibration.correction:
            shift = calibration.correction.narrowed(shift, headline.likeness)
        variance = max(residual, variance, calibration.dispersion * P_VARIANCE.read(sums) / n)
        noise = noisiness * math.sqrt(variance / (n * headline.situation.distinct) + residual / calibration.rows)
        return band.Error(math.hypot(noise, _PER_UNDEFINED * band.undefined_excess(headline.situation)), shift)

    def window(self, sums: Sums, fewest: int = 1, *, classes: bool = True) -> Window:
        """With under `fewest` examples, there are counts but no estimates. `classes` adds the figures by class."""
        n = EXAMPLES.count(sums)
        window = Window(
            examples=n,
            metric=self.metric,
            estimates=dict.fromkeys(self.calibration.live if self.calibration else ()),
            drift={name: statistic.read(sums) for name, statistic in DRIFT.items()},
            labelled=observed.LABELLED.count(sums),
            observed_accuracy=observed.accuracy(sums),
            flags={flag: count / n for flag, count in sorted(FLAGS.read(sums).items())},
            languages=languages.shares(sums),
        )
        expectation = None
        if n >= max(1, fewest):
            headline = self.headline(sums) if self.calibration else None
            now = headline.situation if headline else self._situation(sums)
            if any(now.novelty):
                window.novel_share = now.novel_beyond(NOVELTY_EDGES[-1], errors=0)
            if self.classes and (answers := sum(PREDICTED.read(sums).values())) > 0.5:
                window.invalid_share = clip(PREDICTED[OTHER].read(sums) / answers)
            reasons: list[str] = []
            if headline:
                error = self.error(headline)
                self._add_headline(window, headline, error, fewest)
                expectation = self.expectation(headline, error) if classes else None
                reasons = [reason for estimate in headline.estimates.values() for reason in estimate.reasons]
            window.notes = notes(window, now, reasons)
        if classes:
            add_classes(window, sums, expectation)
        return window

    def expectation(self, headline: Headline, error: band.Error) -> Expectation | None:
        """What the figures by class rest on, if an estimator gives them."""
        assert self.calibration is not None
        sums = headline.situation.sums
        for name, estimate in headline.estimates.items():
            if usual := (estimator := self.calibration.estimators[name]).classes:
                # The headline's doubt is over all examples, some of which may have no prediction.
                doubt = error.shift if _mean_p(name).count(sums) == EXAMPLES.count(sums) else estimate.doubt
                corrected = estimate._replace(accuracy=clip(estimate.accuracy + headline.corrected_by))
                matrix = estimator.matrix(headline.situation, corrected)
                spreads = SPREADS if self.metric == "accuracy" else SET_SPREADS
                return Expectation(matrix, doubt or error.shift, usual, headline.situation.distinct, spreads)
        return None

    def _situation(self, sums: Sums) -> band.Situation:
        return band.Situation(sums, self.normal, self.no_training, self.reader.new_text(sums, self.normal))

    def _add_headline(self, window: Window, headline: Headline, error: band.Error, fewest: int) -> None:
        accuracy, sums, (down, up) = headline.accuracy, headline.situation.sums, error.reach()
        window.expected_accuracy, window.lower, window.upper = accuracy, clip(accuracy - down), clip(accuracy + up)
        window.model_suspect = headline.suspect
        window.estimates |= {
            k: own.accuracy for k, own in headline.estimates.items() if _mean_p(k).count(sums) >= fewest
        }
        if window.observed_accuracy is not None:
            expected = observed.P_OF_LABELLED.read(sums) / window.labelled
            window.bias = expected + accuracy - P_CORRECT.read(sums) / window.examples - window.observed_accuracy
