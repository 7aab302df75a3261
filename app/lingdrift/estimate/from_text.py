"""The headline where only the text is known: the paper's regression, kept from extrapolating.

On far domains the paper's straight line is much too gloomy, mostly because a change of casing or length
inflates semantic drift without hurting a model. So drift counts only as far as vocabulary drift bears it
out, and the fall is capped. The probe adds what the text alone can say: whether it is a clear case.
"""

from typing import Self

import numpy as np
from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.linguistic import DriftRegression, shrinkage
from lingdrift.stats.logistic import Logistic

_LEAD = 0.5  # standard deviations that another dimension may run ahead of vocabulary
_MOST_FALL, _MOST_FALL_IN_ERROR_RATES = 0.15, 1.5  # whichever is more
_CLARITY_WEIGHT = 0.5


class FromText(BaseModel):
    paper: DriftRegression
    deviation: list[float]
    drift: Logistic
    clarity: Logistic | None
    floor: float
    offset: float  # makes the mean over validation its accuracy

    @classmethod
    def fit(cls, validation: Labelled, paper: DriftRegression) -> Self:
        evidence, y, shrink = validation.evidence, validation.correct, shrinkage(validation)
        fitted = cls(
            paper=paper,
            deviation=(paper.features(evidence).std(0) + 1e-9).tolist(),
            drift=paper.model,
            clarity=Logistic.fit(_clarity(evidence), y, penalty=1, shrink=shrink) if evidence.probe.shape[1] else None,
            floor=y.mean() - max(_MOST_FALL, _MOST_FALL_IN_ERROR_RATES * (1 - y.mean())),
            offset=0.0,
        )
        fitted.drift = Logistic.fit(fitted._borne_out(evidence), y, shrink=shrink)
        fitted.offset = float(y.mean() - fitted._unclipped(evidence).mean())
        return fitted

    def predict(self, evidence: Evidence) -> Floats:
        return self._unclipped(evidence).clip(0.001, 0.999)

    def _unclipped(self, evidence: Evidence) -> Floats:
        p = np.maximum(self.drift.predict(self._borne_out(evidence)), self.floor) + self.offset
        return p + _CLARITY_WEIGHT * self.clarity.predict(_clarity(evidence)) if self.clarity else p

    def _borne_out(self, evidence: Evidence) -> Floats:
        z = (self.paper.features(evidence) - self.paper.centre) / self.deviation
        vocabulary = z[:, [self.paper.inputs.index("vocabulary")]]
        capped: Floats = np.minimum(z, np.maximum(vocabulary, 0) + _LEAD)
        return capped


def _clarity(evidence: Evidence) -> Floats:
    """How far the probe's first choice leads its second."""
    return np.diff(np.sort(evidence.probe, axis=1)[:, -2:], axis=1)
