"""From a window's readings to its F1, and the doubt about that.

`python -m benchmarks.sets` chooses the constants, and tests the choice on data that was left out of it.
"""

import math
from typing import NamedTuple

from lingdrift.estimate.band import Doubt
from lingdrift.stats.intervals import Z90, clip

_USUAL_GAP = 0.03  # between the posterior's F1 and the judges', on text like validation's
# The reading for a new mix magnifies any change in the beliefs, so it is dropped once `abroad` times `drift` is this.
# A new mix alone reaches a fifth of it.
_NEW_WORDS = 0.1


class Signals(NamedTuple):
    usual: float  # F1 on validation
    by_posterior: float
    by_judges: float
    trust: float  # in the judges, from 0 to 1
    abroad: float  # the share of the traffic that has left the training domain
    drift: float
    # The rest is for labels.
    new_mix: float = 0.0  # what a new mix of labels adds to F1
    old_mix: float | None = None  # F1 if each label is as common as ever, whatever the beliefs say
    guessed: float = 0.0  # the F1 of the same predictions in a random order, which rests on the mix alone
    swing: float = 0.0  # how far other mixes move F1

    @property
    def heed(self) -> float:
        """What the judges' reading is worth, from 0 to 1. While nothing has changed, the posterior's is closer."""
        gap = self.by_judges - self.by_posterior
        return self.trust * max(self.drift, gap**2 / (gap**2 + _USUAL_GAP**2))


class Weights(NamedTuple):
    """How far the estimate moves from the posterior's reading to each of the others."""

    judges: float
    new_mix: float
    old_mix: float


class Leaning(NamedTuple):
    judges: float  # their largest weight
    old_mix: float
    away: float  # the product of `abroad` and `drift` from which the old mix has its largest weight

    def weights(self, signals: Signals) -> Weights:
        moved = 0.0 if signals.old_mix is None else signals.abroad * signals.drift
        old_mix = self.old_mix * clip(moved / self.away)
        return Weights(self.judges * signals.heed, clip(1 - moved / _NEW_WORDS), old_mix)


class Doubts(NamedTuple):
    """Signs of a shift, or the standard deviation that each adds."""

    change: float  # between the estimate and validation's F1
    abroad: float
    guessed: float  # abroad, where the mix may be any other
    gap: float  # abroad, between the posterior's reading and the judges'


class Constants(NamedTuple):
    leaning: Leaning
    down: Doubts
    up: Doubts

    def f1(self, signals: Signals) -> float:
        return clip(self._as_believed(signals) + sum(self.for_mix(signals)))

    def for_mix(self, signals: Signals) -> tuple[float, float]:
        """What is added for a new mix of labels, and for the old one."""
        weights, gap = self.leaning.weights(signals), (signals.old_mix or 0.0) - self._as_believed(signals)
        return weights.new_mix * signals.new_mix, weights.old_mix * gap

    def room(self, signals: Signals) -> float:
        """For doubt, from 0 to 1. A model that answers nothing is at 0 for certain."""
        return min(1.0, math.sqrt(self.f1(signals) / signals.usual))

    def signs(self, signals: Signals) -> Doubts:
        room, abroad = self.room(signals), signals.abroad
        change, gap = abs(self.f1(signals) - signals.usual), abs(signals.by_judges - signals.by_posterior)
        return Doubts(room * change, room * abroad, abroad * signals.guessed, abroad * gap)

    def doubt(self, signals: Signals) -> Doubt:
        """The band also reaches the estimate without either allowance for the mix.

        New words hide the mix, so there it reaches the old one too, and allows for any other.
        """
        signs, others = self.signs(signals), [-move for move in self.for_mix(signals)]
        hidden = 1 - self.leaning.weights(signals).new_mix
        others.append(hidden * ((signals.old_mix or 0.0) - self.f1(signals)))
        down, up = (math.hypot(*(a * b for a, b in zip(own, signs, strict=True))) for own in (self.down, self.up))
        any_mix = hidden * self.room(signals) * signals.swing
        return Doubt(down, up).plus(any_mix, any_mix).plus(min(0.0, *others) / Z90, max(0.0, *others) / Z90)

    def _as_believed(self, signals: Signals) -> float:
        gap = signals.by_judges - signals.by_posterior
        return signals.by_posterior + self.leaning.weights(signals).judges * gap


CONSTANTS = Constants(Leaning(1.0, 1.0, 0.8), Doubts(0.1, 0.02, 0.35, 0.7), Doubts(0.15, 0.02, 0.0, 0.3))
