"""What an estimator is. A subclass owns all of itself, and one line in `estimators` puts it everywhere."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.band import Allowance, Doubt, Situation
from lingdrift.estimate.confusion import ClassUsual, Matrix
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.judges.judge import Judge
from lingdrift.examples.result import ItemBelief
from lingdrift.stats.sums import Terms


class Assessment(NamedTuple):
    """An estimator's view of some examples."""

    p: Floats  # each one's chance of being right; NaN where it lacks what the estimator needs
    terms: Sequence[Terms] | None = None  # each one's part in the estimator's own window statistics
    likely: Sequence[str | None] | None = None  # each one's most probable true class
    items: Sequence[list[ItemBelief] | None] | None = None  # for sets: each one's predicted and likely missed items


class Estimate(NamedTuple):
    accuracy: float
    doubt: Doubt | None = None
    suspect: bool = False  # the predictions look like those of a broken model
    reasons: Sequence[str] = ()  # for the doubt, in plain words
    strangers: float = 0.0  # the share of its examples that it took to be of no known class
    variance: float = 0.0  # of one example's part in the truth, where that is more than `p_correct` implies
    items: float = 1.0  # labels or spans for each example; under 1 where most texts have none, and so say nothing


class Estimator(BaseModel):
    """Its fields are what a profile stores of it. Only `tag`, `fit` and `predict` must be given."""

    tag: ClassVar[str]  # names the subclass in a stored profile
    judges: ClassVar[tuple[type[Judge], ...]] = ()  # what it needs from training
    allowance: ClassVar[Allowance] = Allowance(0.045, 0.75, 0.3, 0.12)

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        """None if validation lacks what it needs."""
        raise NotImplementedError

    def predict(self, evidence: Evidence) -> Floats:
        """Each example's chance of being right; NaN where it lacks what this estimator needs."""
        raise NotImplementedError

    def assess(self, evidence: Evidence) -> Assessment:
        return Assessment(self.predict(evidence))

    def estimate(self, now: Situation, examples: int, mean: float) -> Estimate:
        """For a window's `examples` that it judged, whose `predict` averaged `mean`."""
        return Estimate(mean)

    def doubt(self, now: Situation, change: float) -> Doubt:
        """About a headline that is `change` from validation accuracy, where `estimate` gave no doubt of its own."""
        return self.allowance.doubt(now, change)

    @property
    def window_noise(self) -> float:
        """How much noisier its window estimate is than a mean of `predict`."""
        return 0.0

    @property
    def useful(self) -> bool:
        """Whether it is fit to give the headline."""
        return True

    @property
    def classes(self) -> Mapping[str, ClassUsual] | None:
        """Each class on validation, if its terms include an expected confusion matrix."""
        return None

    def matrix(self, now: Situation, estimate: Estimate) -> Matrix:
        """The window's expected confusion matrix, with this estimate's accuracy. Asked only if it has `classes`."""
        raise NotImplementedError
