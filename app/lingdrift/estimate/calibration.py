"""Everything fitted on labelled validation rows, and the headline's choice among the estimators."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, field_serializer, field_validator

from lingdrift.annotate.annotation import Floats
from lingdrift.errors import ProfileError
from lingdrift.estimate.estimator import Assessment, Estimator
from lingdrift.estimate.estimators import ESTIMATORS, EstimatorEntry
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.linguistic import shrinkage
from lingdrift.examples.result import ItemBelief

FEWEST_ROWS, FEWEST_ERRORS = 100, 10
STRAY = "unknown_class"  # the tier of a prediction that is no class of the model, and so is wrong


class Predictions(NamedTuple):
    by_estimator: dict[str, Assessment]
    headline: Floats
    tier: list[str]
    likely: Sequence[str | None]
    items: Sequence[list[ItemBelief] | None]


class LabelledPeriod(BaseModel):
    """Random labels of one day, beside what each reading said of those very examples."""

    labels: int
    accuracy: float
    variance: float  # of `accuracy` about a reading that is right
    readings: dict[str, float]
    distance: float  # from the training domain, from 0 to 1
    newest: int = 0  # the order of its newest example
    segments: list[str] = []


class Calibration(BaseModel):
    rows: int
    accuracy: float
    shrinkage: float
    estimators: dict[str, Estimator]
    dispersion: float = 1.0  # under 1 where outcomes are qualities, which vary less than right or wrong
    residual: dict[str, float] = {}  # by tier: the mean squared error of `p_correct`
    band_scale: dict[str, float] = {}  # by tier, where a user's own domains have set it
    band_domains: int = 0
    periods: dict[str, LabelledPeriod] = {}  # from `calibrate --from-store`
    correction: dict[str, Any] | None = None  # what that command stored in an earlier release; it is not applied
    auc: dict[str, float | None] = {}  # out of fold

    @field_validator("estimators", mode="before")
    @classmethod
    def _untagged(cls, stored: Mapping[str, Any]) -> dict[str, Estimator]:
        kinds = {entry.kind.tag: entry.kind for entry in ESTIMATORS.values()}
        for name, fields in stored.items():
            if not (isinstance(fields, Estimator) or (name in ESTIMATORS and fields["kind"] in kinds)):
                raise ProfileError(f"The profile uses the estimator {name}, which this release lacks. Build it again.")
        return {k: v if isinstance(v, Estimator) else kinds[v["kind"]].model_validate(v) for k, v in stored.items()}

    @field_serializer("estimators")
    def _tagged(self, estimators: Mapping[str, Estimator]) -> dict[str, Any]:
        return {
            name: {"kind": each.tag, **each.model_dump(mode="json", by_alias=True)} for name, each in estimators.items()
        }

    @classmethod
    def fit(cls, validation: Labelled, own: type[Estimator], names: Iterable[str] | None = None) -> Self | None:
        """The task's `own` estimator and every other; or only those that windows need, and these `names`."""
        extra = set(ESTIMATORS if names is None else names)
        wanted = {name: entry for name, entry in ESTIMATORS.items() if entry.live or entry.tier or name in extra}
        fits = {name: entry.fit or entry.kind.fit for name, entry in wanted.items()} | {own.tag: own.fit}
        estimators = {name: found for name, fit in fits.items() if (found := fit(validation))}
        if "linguistic" not in estimators:
            return None
        y, accuracy = validation.correct, validation.accuracy
        fitted = cls(rows=len(y), accuracy=accuracy, shrinkage=shrinkage(validation), estimators=estimators)
        weights = validation.weights / validation.weights.mean()
        for tier, name in fitted.sources.items():
            misses = y - estimators[name].predict(validation.evidence)
            fitted.residual[tier] = float(np.nanmean((weights * misses) ** 2))
        fitted.dispersion = float(np.mean((weights * (y - accuracy)) ** 2) / (accuracy * (1 - accuracy)))
        return fitted

    @cached_property
    def _entries(self) -> dict[str, EstimatorEntry]:
        """The task's own comes last, and so is preferred."""
        own = {name: EstimatorEntry(type(each), live=True, tier=name) for name, each in self.estimators.items()}
        shared = {name: entry for name, entry in ESTIMATORS.items() if own.pop(name, None)}
        return shared | own

    @cached_property
    def live(self) -> list[str]:
        return [name for name, entry in self._entries.items() if entry.live]

    @cached_property
    def sources(self) -> dict[str, str]:
        """The estimator behind each tier that the headline may use, from the least evidence up."""
        present = ((name, entry.tier) for name, entry in self._entries.items())
        return {tier: name for name, tier in present if tier and self.estimators[name].useful}

    @property
    def tiers(self) -> list[str]:
        return list(self.sources)

    def predict(self, evidence: Evidence, names: Iterable[str] = ()) -> Predictions:
        """Each example gets the best estimator that its fields allow. `names` are assessed besides the live ones."""
        wanted = dict.fromkeys([*self.live, *self.sources.values(), *names])
        assessed = {name: self.estimators[name].assess(evidence) for name in wanted if name in self.estimators}
        headline, tiers = np.full(len(evidence), np.nan), np.empty(len(evidence), object)
        for tier, name in self.sources.items():
            known = ~np.isnan(assessed[name].p)
            headline[known], tiers[known] = assessed[name].p[known], tier
        headline[evidence.strays], tiers[evidence.strays] = 0.0, STRAY
        unknown = [None] * len(evidence)
        likely = next((own.likely for own in reversed(assessed.values()) if own.likely), unknown)
        items = next((own.items for own in reversed(assessed.values()) if own.items), unknown)
        return Predictions(assessed, headline, tiers.tolist(), likely, items)
