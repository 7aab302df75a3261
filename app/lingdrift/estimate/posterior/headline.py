"""From a window's mean beliefs to its accuracy, and the doubt about that.

The posterior's mean is right on text like validation's, and too hopeful elsewhere, where the model and the judges
fail together. Each constant here multiplies one sign of that. `python -m benchmarks.tasks` chooses them, and tests
the choice on families of tasks that were left out of it.
"""

import math
from typing import NamedTuple

from lingdrift.estimate.band import Doubt
from lingdrift.stats.intervals import Z90, clip


class Discounts(NamedTuple):
    """Signs that the estimate is too high, or the accuracy that each costs."""

    strangers: float  # a novel minority among familiar text, which is usually a class that training lacked
    exposure: float  # the accuracy above chance that rests on subjects which the traffic has left behind


class Doubts(NamedTuple):
    """Signs that the truth may be lower still, or the standard deviation that each adds."""

    strangers: float
    exposure: float
    exposed_mix: float  # the change in the classes that the judges see, where new subjects could fake it
    abroad: float  # how far the traffic has left the training domain; with over two classes only


class Signals(NamedTuple):
    usual: float  # validation accuracy
    start: float  # the estimate before any discount
    weight: float  # what part of the estimate the discounts apply to
    discounts: Discounts
    doubts: Doubts
    new_mix: float  # how much the estimate would change if the judges' classes were a new mix, not a new domain


class Constants(NamedTuple):
    discounts: Discounts
    down: Doubts
    up: float  # for each point between the estimate and validation accuracy

    def accuracy(self, signals: Signals) -> float:
        discount = sum(cost * sign for cost, sign in zip(self.discounts, signals.discounts, strict=True))
        return clip(signals.start - signals.weight * discount)

    def doubt(self, signals: Signals) -> Doubt:
        """The band also reaches the window's other readings: with a new mix, and with nothing to discount."""
        accuracy, new_mix = self.accuracy(signals), signals.new_mix / Z90
        down = (each * sign for each, sign in zip(self.down, signals.doubts, strict=True))
        up = self.up * (accuracy - signals.usual), (signals.start - accuracy) / Z90
        return Doubt(math.hypot(*down, min(0.0, new_mix)), math.hypot(*up, max(0.0, new_mix)))


CONSTANTS = Constants(Discounts(0.26, 0.23), Doubts(0.36, 0.27, 1.17, 0.14), 0.36)
