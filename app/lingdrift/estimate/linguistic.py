"""The paper's estimator: an unpenalised logistic regression from drift scores to "the model was right"."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.stats.logistic import Logistic

AMPLE_ROWS, AMPLE_ERRORS = 400, 30


def shrinkage(validation: Labelled) -> float:
    """1 for an ample validation set; less pulls the fit towards "no drop"."""
    return min(1.0, len(validation) / AMPLE_ROWS, validation.errors / AMPLE_ERRORS)


class DriftRegression(BaseModel):
    inputs: list[str]
    model: Logistic
    centre: list[float]
    stand_in: list[float]  # for an undefined score: a high one, since such rows may be the worst drift
    needs_every_input: bool
    usual_parts: list[float] = []

    @classmethod
    def fit(cls, validation: Labelled, inputs: Sequence[str], *, needs_every_input: bool = False) -> Self | None:
        defined = validation[~np.isnan(validation.evidence.columns(inputs)).any(1)]
        if not defined.fittable:
            return None
        x = defined.evidence.columns(inputs)
        fitted = cls(
            inputs=list(inputs),
            model=Logistic.fit(x, defined.correct, shrink=shrinkage(validation)),
            centre=x.mean(0).tolist(),
            stand_in=np.quantile(x, 0.95, axis=0).tolist(),
            needs_every_input=needs_every_input,
        )
        fitted.usual_parts = fitted.parts(validation.evidence).mean(0).tolist()
        return fitted

    def features(self, evidence: Evidence) -> Floats:
        x = evidence.columns(self.inputs)
        return x if self.needs_every_input else np.where(np.isnan(x), self.stand_in, x)

    def predict(self, evidence: Evidence) -> Floats:
        return self.model.predict(self.features(evidence))

    def parts(self, evidence: Evidence) -> Floats:
        """Each input's part of the change from validation's mean estimate. A row's parts add up to its change.

        The change in probability is shared out in proportion to each input's change in log-odds.
        """
        moves = (self.features(evidence) - self.centre) * self.model.slopes
        start, total = self.model.logits(np.array(self.centre)), moves.sum(1, keepdims=True)
        step = np.where(np.abs(total) < 1e-6, 1e-6, total)
        parts: Floats = moves * (expit(start + step) - expit(start)) / step - (self.usual_parts or 0.0)
        return parts
