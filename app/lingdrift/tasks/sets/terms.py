"""What each example's candidates add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.estimate.confusion import CLAIMED, EXPECTED
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.result import ItemBelief
from lingdrift.examples.targets import NOTHING, Span, class_of
from lingdrift.stats.sums import Counts, Sums, Terms, add
from lingdrift.tasks.sets.candidates import Candidates
from lingdrift.tasks.sets.model import ItemBeliefs

_TOTALS = Counts("items")
_LEAST_LISTED = 0.03  # a smaller belief counts in the totals, but not by class, which keeps an example's terms few
_LEAST_SHOWN = 0.2


class Totals(NamedTuple):
    """Numbers of labels or spans. Most are expected ones."""

    predicted: float
    right: float
    true: float
    backed: float  # right, by the judges alone
    claimed: float  # true, by the judges alone
    unread: float  # predicted, where the judges did not read
    examples: float  # that have a candidate

    @classmethod
    def read(cls, sums: Sums) -> "Totals":
        return cls(*(max(0.0, _TOTALS[name].read(sums)) for name in cls._fields))

    @property
    def scale(self) -> float:
        """The whole of the texts over the part that the judges read, going by the predictions."""
        return 1 + self.unread / max(self.predicted - self.unread, 1.0)

    def extended(self) -> "Totals":
        """Taking the parts of the texts that the judges did not read to be like those that they did."""
        true = self.right + (self.true - self.right) * self.scale
        return self._replace(true=true, backed=self.backed * self.scale, claimed=self.claimed * self.scale)


def totals_by_example(found: Candidates, beliefs: ItemBeliefs, examples: int, unlisted: float) -> Floats:
    """A column for each field of `Totals`. There are `unlisted` true items that are no candidate for each that is."""
    p, judged, predicted = beliefs.p, beliefs.of_judges, found.predicted
    parts = predicted, p * predicted, p * (1 + unlisted), judged * predicted, judged * (1 + unlisted), found.unread
    counts = [np.bincount(found.rows, part * 1.0, examples) for part in parts]
    return np.column_stack([*counts, np.bincount(found.rows, minlength=examples) > 0])


def expected_f1(found: Candidates, beliefs: ItemBeliefs, totals: Floats) -> Floats:
    """Of each example. An empty prediction is right if nothing is true."""
    predicted, right, true = totals[:, :3].T
    nothing = np.exp(np.bincount(found.rows, np.log1p(-beliefs.p.clip(max=0.999)), len(totals)))
    return np.where(predicted > 0, 2 * right / (predicted + true).clip(min=1e-9), nothing)


def listed_by_class(found: Candidates, beliefs: ItemBeliefs) -> Bools:
    listed: Bools = found.predicted | (np.maximum(*beliefs) >= _LEAST_LISTED)
    return listed


def terms_of(found: Candidates, beliefs: ItemBeliefs, totals: Floats, classes: Sequence[str]) -> list[Terms]:
    rows: list[Terms] = [{} for _ in totals]
    for name, column in zip(Totals._fields, totals.T, strict=True):
        _TOTALS[name].write(rows, np.where(column > 0, column, np.nan))
    listed = listed_by_class(found, beliefs)
    columns = found.rows, found.classes, found.predicted, beliefs.p.round(9), beliefs.of_judges.round(9)
    for row, at, predicted, p, judged in zip(*(column[listed].tolist() for column in columns), strict=True):
        name = classes[at] if at >= 0 else OTHER
        own = (
            EXPECTED.of(name, name, p) | EXPECTED.of(name, NOTHING, 1 - p)
            if predicted
            else EXPECTED.of(NOTHING, name, p)
        )
        add(rows[row], {key: value for key, value in (own | CLAIMED[name].of(judged)).items() if value})
    return rows


def shown_items(found: Candidates, beliefs: ItemBeliefs, examples: int) -> list[list[ItemBelief]]:
    """Each example's predicted items, then those that it has probably missed, likeliest first."""
    shown: list[list[ItemBelief]] = [[] for _ in range(examples)]
    others: list[int] = np.flatnonzero(~found.predicted & (beliefs.p >= _LEAST_SHOWN)).tolist()
    for at in [*np.flatnonzero(found.predicted).tolist(), *sorted(others, key=lambda at: -beliefs.p[at])]:
        item = found.items[at]
        start, end = (item.start, item.end) if isinstance(item, Span) else (None, None)
        belief = ItemBelief(label=class_of(item), start=start, end=end, predicted=found.predicted[at], p=beliefs.p[at])
        shown[found.rows[at]].append(belief)
    return shown
