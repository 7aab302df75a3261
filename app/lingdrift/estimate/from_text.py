"""The headline where only the text is known.

It is the paper's regression with a floor, because on far domains that straight line is much too gloomy. The
probe adds what else the text alone can say: whether it is a clear case.
"""

from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.band import Allowance, Doubt, Situation
from lingdrift.estimate.estimator import Estimator
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.items.mix import swing
from lingdrift.estimate.judges.judge import Judge
from lingdrift.estimate.judges.probe import Probe
from lingdrift.estimate.linguistic import DriftRegression, shrinkage
from lingdrift.estimate.topicality import topicality
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.logistic import Logistic

_MOST_FALL = 0.2  # from drift alone, for one example
_CLARITY_WEIGHT = 0.5
_PER_TOPICALITY = 0.3  # further doubt in another domain, where the class goes by the subject


class FromText(Estimator):
    tag: ClassVar[str] = "from_text"
    judges: ClassVar[tuple[type[Judge], ...]] = (Probe,)
    allowance: ClassVar[Allowance] = Allowance(0.045, 0.3, 0.05, 0.12)

    paper: DriftRegression
    clarity: Logistic | None
    floor: float
    offset: float = 0.0  # makes the mean over validation its accuracy
    topicality: float = 0.0
    swing: float = 0.0  # how far a new mix of labels, which text alone does not show, moves a multi-label model

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        if (paper := DriftRegression.fit(validation)) is None:
            return None
        evidence, accuracy, clarity = validation.evidence, validation.accuracy, None
        if Probe.name in evidence.judged:
            clarity = Logistic.fit(_clarity(evidence), validation.correct, penalty=1, shrink=shrinkage(validation))
        fitted = cls(paper=paper, clarity=clarity, floor=accuracy - _MOST_FALL, topicality=topicality(validation))
        fitted.swing = swing(validation)
        fitted.offset = accuracy - float(fitted._unclipped(evidence).mean())
        return fitted

    def predict(self, evidence: Evidence) -> Floats:
        return self._unclipped(evidence).clip(0.001, 0.999)

    def doubt(self, now: Situation, change: float) -> Doubt:
        abroad = self.allowance.abroad + _PER_TOPICALITY * self.topicality
        doubt = self.allowance._replace(abroad=abroad).doubt(now, change).plus(self.swing, self.swing)
        if now.no_training:
            usual = self.floor + _MOST_FALL
            share, estimate = now.no_training.from_text * now.drift / Z90, clip(usual + change)
            return doubt.plus(share * estimate, share * (1 - estimate))
        return doubt

    def _unclipped(self, evidence: Evidence) -> Floats:
        p = np.maximum(self.paper.predict(evidence), self.floor) + self.offset
        return p + _CLARITY_WEIGHT * self.clarity.predict(_clarity(evidence)) if self.clarity else p


def _clarity(evidence: Evidence) -> Floats:
    """How far the probe's first choice leads its second."""
    return np.diff(np.sort(evidence.judged[Probe.name], axis=1)[:, -2:], axis=1)
