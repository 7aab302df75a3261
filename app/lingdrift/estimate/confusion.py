"""An expected confusion matrix, which an estimator adds up over a window and the figures by class are read from."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel
from scipy.special import expit, logit

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.targets import NOTHING
from lingdrift.stats.sums import Confusion, Counts

ConfusionCells = dict[tuple[str, str], float]  # by predicted and true class

EXPECTED = Confusion("expected")
CLAIMED = Counts("claimed")  # by class: the judges' own belief, which a broken model cannot sway
_LEAST_RESPONSE = 0.1  # of the judges' belief in a class, to the class's share


class Margins(NamedTuple):
    """One class's part in a confusion matrix."""

    right: float
    predicted: float
    true: float

    @property
    def missed(self) -> float:
        return max(0.0, self.true - self.right)


class ClassUsual(BaseModel):
    """One class on validation. The counts are expected ones, so that they compare with a window's."""

    margins: Margins
    share: float  # how often it is true, for each example
    claimed: float  # the mean of the judges' belief in it
    claimed_if_not: float = 0.0  # the same, on the examples of other classes

    def shortfall(self, claimed: float, expected: float, examples: float) -> float:
        """Its share of a window less the `expected` one, if only the mix has changed and the judges' mean is `claimed`.

        Judges understate a change of mix by a known factor (Lipton et al. 2018). A shortfall within chance is ignored.
        """
        if not self.share or (response := (self.claimed - self.claimed_if_not) / self.share) < _LEAST_RESPONSE:
            return 0.0
        share = min(1.0, max(0.0, (claimed - self.claimed_if_not) / response))
        # Of the judges' scatter about the truth, which is all that separates the two shares by chance.
        variance = max(claimed, self.claimed) * (1 - min(claimed, self.claimed)) * max(0.0, 1 - response) / response
        chance = math.sqrt(variance * (1 / examples + self.share / max(self.margins.true, 1.0)))
        return math.copysign(max(0.0, abs(share - expected) - chance), share - expected)


def margins_of(cells: Mapping[tuple[str, str], float]) -> dict[str, Margins]:
    predicted, true = dict[str, float](), dict[str, float]()
    for (row, column), weight in cells.items():
        predicted[row], true[column] = predicted.get(row, 0.0) + weight, true.get(column, 0.0) + weight
    return {
        name: Margins(cells.get((name, name), 0.0), predicted.get(name, 0.0), true.get(name, 0.0))
        for name in predicted | true
        if name not in (OTHER, NOTHING)
    }


def pooled(cells: Mapping[tuple[str, str], float]) -> Margins:
    """Over all labels or spans, as micro averages are."""
    return Margins(
        right=sum(weight for (row, column), weight in cells.items() if row == column),
        predicted=sum(weight for (row, _), weight in cells.items() if row != NOTHING),
        true=sum(weight for (_, column), weight in cells.items() if column != NOTHING),
    )


def right_by_class(right: Floats, predicted: Floats, total: float) -> Floats:
    """Each class's right predictions, after the one change of log-odds that makes `total` of them all right."""
    odds, shift = logit((right / predicted.clip(min=1e-9)).clip(1e-4, 1 - 1e-4)), 0.0
    for _ in range(8):  # Newton's method
        p = expit(odds + shift)
        shift += max(-1.5, min(1.5, (total - predicted @ p) / max(predicted @ (p * (1 - p)), 1e-9)))
    moved: Floats = predicted * expit(odds + shift)
    return moved
