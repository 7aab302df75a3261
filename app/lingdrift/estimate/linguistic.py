"""The paper's estimator: an unpenalised logistic regression from drift scores to "the model was right"."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field
from scipy.special import expit

from lingdrift.annotate.annotation import Floats
from lingdrift.drift.baselines import FINE_TUNED
from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.estimator import Assessment, Estimator
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.stats.logistic import Logistic
from lingdrift.stats.sums import Counts, Terms

AMPLE_ROWS, AMPLE_ERRORS = 400, 30
PARTS = Counts("part")  # by dimension: its part in the change of the paper's estimate


def shrinkage(validation: Labelled) -> float:
    """1 for an ample validation set; less pulls the fit towards "no drop"."""
    return min(1.0, len(validation) / AMPLE_ROWS, validation.errors / AMPLE_ERRORS)


class DriftRegression(Estimator):
    tag: ClassVar[str] = "drift_regression"

    inputs: list[str]
    model: Logistic
    centre: list[float]
    stand_in: list[float]  # for an undefined score: a high one, since such rows may be the worst drift
    needs_every_input: bool
    usual_parts: list[float] = Field(default_factory=list)

    @classmethod
    def fit(cls, validation: Labelled, inputs: Sequence[str] = tuple(DIMENSIONS)) -> Self | None:
        # Without a tagger, no text has a structural score.
        if not (inputs := [name for name in inputs if not np.isnan(validation.evidence.columns([name])).all()]):
            return None
        defined = validation[~np.isnan(validation.evidence.columns(inputs)).any(1)]
        if not defined.fittable:
            return None
        x = defined.evidence.columns(inputs)
        fitted = cls(
            inputs=list(inputs),
            model=Logistic.fit(x, defined.correct, defined.weights, shrink=shrinkage(validation)),
            centre=x.mean(0).tolist(),
            stand_in=np.quantile(x, 0.95, axis=0).tolist(),
            needs_every_input=FINE_TUNED in inputs,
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


class Linguistic(DriftRegression):
    """The regression on all the dimensions, which also tells a window each one's part."""

    tag: ClassVar[str] = "linguistic"

    def assess(self, evidence: Evidence) -> Assessment:
        rows: list[Terms] = [{} for _ in range(len(evidence))]
        for name, part in zip(self.inputs, self.parts(evidence).T, strict=True):
            PARTS[name].write(rows, part)
        return Assessment(self.predict(evidence), rows)
