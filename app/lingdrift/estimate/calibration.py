"""Everything fitted on labelled validation rows, and the headline's choice among the estimators."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, field_validator

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.estimators import ESTIMATORS, LIVE
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.from_text import FromText
from lingdrift.estimate.linguistic import shrinkage
from lingdrift.estimate.second_opinion import SecondOpinion

FEWEST_ROWS, FEWEST_ERRORS = 100, 10
TIERS = ("linguistic", "cbpe", "second_opinion")  # the headline's sources, from the least evidence up


class Predictions(NamedTuple):
    by_estimator: dict[str, Floats]
    headline: Floats
    tier: list[str]


class Calibration(BaseModel):
    rows: int
    accuracy: float
    shrinkage: float
    estimators: dict[str, Any]
    from_text: FromText
    dispersion: float = 1.0  # under 1 where outcomes are qualities, which vary less than right or wrong
    residual: dict[str, float] = {}  # by tier: the mean squared error of `p_correct`
    band_scale: dict[str, float] = {}  # by tier, where a user's own domains have set it
    band_domains: int = 0
    auc: dict[str, float | None] = {}  # out of fold

    @field_validator("estimators")
    @classmethod
    def _typed(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return {name: ESTIMATORS[name].stored_as.model_validate(value) for name, value in stored.items()}

    @classmethod
    def fit(cls, validation: Labelled, names: Iterable[str] = tuple(ESTIMATORS)) -> Self | None:
        estimators = {name: fitted for name in names if (fitted := ESTIMATORS[name].fit(validation))}
        if "linguistic" not in estimators:
            return None
        fitted = cls(
            rows=len(validation),
            accuracy=validation.correct.mean(),
            shrinkage=shrinkage(validation),
            estimators=estimators,
            from_text=FromText.fit(validation, estimators["linguistic"]),
        )
        y = validation.correct
        predictions = fitted.predict(validation.evidence)
        sources = predictions.by_estimator | {"linguistic": fitted.from_text.predict(validation.evidence)}
        fitted.residual = {tier: float(np.nanmean((y - sources[tier]) ** 2)) for tier in TIERS if tier in sources}
        fitted.dispersion = float(y.var() / (y.mean() * (1 - y.mean())))
        return fitted

    @property
    def second_opinion(self) -> SecondOpinion | None:
        return self.estimators.get("second_opinion")

    @property
    def tiers(self) -> list[str]:
        """Those that the headline may use."""
        useless = self.second_opinion is not None and not self.second_opinion.useful
        return [tier for tier in TIERS if tier in self.estimators and not (tier == "second_opinion" and useless)]

    def predict(self, evidence: Evidence, names: Iterable[str] = LIVE) -> Predictions:
        """Each example gets the best estimator that its fields allow."""
        wanted = dict.fromkeys([*LIVE, *names])
        by_estimator = {name: self.estimators[name].predict(evidence) for name in wanted if name in self.estimators}
        headline, tier = self.from_text.predict(evidence), np.zeros(len(evidence), int)
        for name in self.tiers[1:]:
            known = ~np.isnan(by_estimator[name])
            headline[known], tier[known] = by_estimator[name][known], TIERS.index(name)
        return Predictions(by_estimator, headline, [TIERS[index] for index in tier.tolist()])
