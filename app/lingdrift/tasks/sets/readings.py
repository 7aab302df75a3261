"""The two readings that any model of sets has: how many items are right and how many true, by it and by the judges."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import CLAIMED, EXPECTED, ClassUsual, Margins, margins_of, right_by_class
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.targets import NOTHING
from lingdrift.stats.intervals import clip
from lingdrift.tasks.sets.terms import Totals
from lingdrift.window.readings import JUDGES, MODEL, ByClass, Reading, Readings, weight_of_gap
from lingdrift.window.situation import Situation

_FEWEST_ITEMS = 20  # to extend the judges' reading to text that they did not read, or to call a model broken


class UsualItems(BaseModel):
    """Validation."""

    f1: float
    totals: Totals
    trust: float  # in the judges, from 0 to 1
    classes: dict[str, ClassUsual]
    tail: dict[str, float]  # each class's share of the true items that the terms do not list by class


class ItemCounts:
    """A window's items. The model's reading is the posterior's, which leans on the model's own scores."""

    def __init__(self, usual: UsualItems, now: Situation) -> None:
        self.usual, self.now, self.totals = usual, now, Totals.read(now.sums)
        whole, before, totals = self.totals.extended(), usual.totals, self.totals
        self.model = Margins(whole.right, whole.predicted, whole.true)
        # The judges' counts are scaled as they had to be on validation.
        claimed = whole.claimed * before.true / max(before.claimed, 1e-9)
        backed = whole.backed * before.right / max(before.backed, 1e-9)
        self.judges = Margins(min(backed, whole.predicted, claimed), whole.predicted, claimed)
        self.trust = usual.trust * clip(
            (totals.predicted - totals.unread + 1e-6) / (min(totals.predicted, _FEWEST_ITEMS) + 1e-6)
        )
        # While nothing has changed, the model's reading is the closer. Out of domain it always stays in play.
        gap, c = self.f1(self.judges) - self.f1(self.model), now.constants
        self.judges_weight = self.trust * weight_of_gap(gap, now.drift, c) * (1 - c.in_play * now.distance)
        self.believed = self.f1(self.model) + self.judges_weight * gap

    def readings(self) -> Readings:
        judges, c = self.f1(self.judges), self.now.constants
        each = {
            MODEL: Reading(self.f1(self.model), 1 - self.judges_weight),
            JUDGES: Reading(judges, self.judges_weight),
        }
        enough = max(self.totals.predicted, self.totals.claimed) >= _FEWEST_ITEMS
        suspect = self.trust >= 0.5 and enough and judges < c.broken * self.usual.f1 and not self.now.distance
        room = min(1.0, math.sqrt(self.believed / self.usual.f1))  # a model that answers nothing is at 0 for certain
        return Readings(
            each,
            lambda: ByClass(self.by_class),
            topicality=c.sets_topicality,
            blindness=room,
            suspect=suspect,
            noise=c.noise,
        )

    @cached_property
    def by_class(self) -> dict[str, Floats]:
        believed = self.spread({name: own.true for name, own in self.listed.items()}, self.model.true)
        claimed = self.spread(CLAIMED.read(self.now.sums), self.judges.true)
        right = np.array([own.right for own in self.listed.values()])
        return {
            MODEL: self.table(right, believed, self.f1(self.model)),
            JUDGES: self.table(right, claimed, self.f1(self.judges)),
        }

    @cached_property
    def listed(self) -> dict[str, Margins]:
        """By the posterior, for every class of the profile."""
        found = margins_of(EXPECTED.read(self.now.sums))
        return {name: found.get(name, Margins(0.0, 0.0, 0.0)) for name in self.usual.classes}

    def f1(self, own: Margins) -> float:
        """With half an item of validation's, for a window in which there is nothing to find."""
        return (2 * own.right + self.usual.f1) / (own.predicted + own.true + 1)

    def spread(self, listed: Mapping[str, float], total: float) -> Floats:
        """So many true items over the classes, given those that are listed by class."""
        counts = np.array([max(0.0, listed.get(name, 0.0)) for name in self.usual.classes])
        rest, tail = total - counts.sum(), np.array([self.usual.tail[name] for name in self.usual.classes])
        found: Floats = counts * total / (total - rest) if rest < 0 else counts + rest * tail
        return found

    def table(self, right: Floats, true: Floats, f1: float) -> Floats:
        """A reading's counts: with these true items, and with the right ones moved so that it has this F1."""
        predicted = np.array([own.predicted for own in self.listed.values()])
        right = right_by_class(right, predicted, f1 * (self.model.predicted + true.sum()) / 2)
        rows = np.column_stack([right, predicted, np.maximum(true, right), 0 * right])
        return np.vstack([rows, [0.0, EXPECTED.cell(self.now.sums, OTHER, NOTHING), 0.0, 0.0]])
