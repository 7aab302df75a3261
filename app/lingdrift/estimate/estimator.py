"""What an estimator is. A subclass owns all of itself, and one line in `estimators` puts it everywhere."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, Field

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.judges.judge import Judge
from lingdrift.examples.result import ItemBelief
from lingdrift.stats.sums import Sums, Terms


class Assessment(NamedTuple):
    """An estimator's view of some examples."""

    p: Floats  # each one's chance of being right; NaN where it lacks what the estimator needs
    terms: Sequence[Terms] | None = None  # each one's part in the estimator's own window statistics
    likely: Sequence[str | None] | None = None  # each one's most probable true class
    items: Sequence[list[ItemBelief] | None] | None = None  # for sets: each one's predicted and likely missed items


def stored_as(name: str) -> Any:
    """For a field that profiles hold under another name. Its model needs `populate_by_name`."""
    return Field(validation_alias=name, serialization_alias=name)


class Estimator(BaseModel, populate_by_name=True):
    """Its fields are what a profile stores of it. Only `tag`, `fit` and `predict` must be given."""

    tag: ClassVar[str]  # names the subclass in a stored profile
    judges: ClassVar[tuple[type[Judge], ...]] = ()  # what it needs from training

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        """None if validation lacks what it needs."""
        raise NotImplementedError

    def predict(self, evidence: Evidence) -> Floats:
        """Each example's chance of being right; NaN where it lacks what this estimator needs."""
        raise NotImplementedError

    def assess(self, evidence: Evidence) -> Assessment:
        return Assessment(self.predict(evidence))

    def estimate(self, sums: Sums, examples: int, mean: float) -> float:
        """For a window's `examples` that it judged, whose `predict` averaged `mean`."""
        return mean

    @property
    def useful(self) -> bool:
        """Whether it is fit to give the headline."""
        return True
