"""From a window's mean beliefs to its accuracy, and the doubt about that.

The posterior's mean is right on text like validation's, and too hopeful elsewhere, where the model and the judges
fail together. Each constant here multiplies one sign of that. `python -m benchmarks.tasks` chooses them, and tests
the choice on families of tasks that were left out of it.
"""

import math
from typing import NamedTuple

from lingdrift.estimate.band import Doubt
from lingdrift.stats.intervals import clip


class Discounts(NamedTuple):
    """Signs that the estimate is too high, or the accuracy that each costs."""

    fall_abroad: float  # the fall so far, times how far the traffic has left the training domain
    strangers: float  # a novel minority among familiar text, which is usually a class that training lacked
    discord: float  # the rise in the judges' disagreement with each other


class Doubts(NamedTuple):
    """Signs that the estimate is unreliable, or the standard deviation that each adds."""

    abroad_of_two: float  # how far the traffic has left the training domain, with two classes
    abroad_of_more: float
    strangers: float
    discord: float
    change: float  # between the estimate and validation accuracy
    mix_abroad: float  # the change in the classes that the judges see, times how far abroad


class Signals(NamedTuple):
    usual: float  # validation accuracy
    start: float  # the estimate before any discount
    weight: float  # what part of the estimate the discounts apply to
    discounts: Discounts
    doubts: Doubts  # but for `change`, which depends on the discounts
    new_mix: float  # how much the estimate would change if the judges' classes were a new mix, not a new domain


class Constants(NamedTuple):
    discounts: Discounts
    down: Doubts
    up: Doubts

    def accuracy(self, signals: Signals) -> float:
        discount = sum(cost * sign for cost, sign in zip(self.discounts, signals.discounts, strict=True))
        return clip(signals.start - signals.weight * discount)

    def doubt(self, signals: Signals) -> Doubt:
        signs = signals.doubts._replace(change=self.accuracy(signals) - signals.usual)
        down, up = ([each * sign for each, sign in zip(side, signs, strict=True)] for side in (self.down, self.up))
        new_mix = NEW_MIX * signals.new_mix
        return Doubt(math.hypot(*down, min(0.0, new_mix)), math.hypot(*up, max(0.0, new_mix)))


NEW_MIX = 0.6  # so that the band reaches that other reading of the window
CONSTANTS = Constants(
    Discounts(0.2, 0.28, 0.15),
    down=Doubts(0.02, 0.06, 0.15, 0.5, 0.2, 0.2),
    up=Doubts(0.02, 0.02, 0.1, 0.2, 0.1, 0.05),
)
