"""What labels on live traffic have shown of the headline, carried over to later traffic that is like it.

The labels give an offset: their accuracy less the mean `p_correct` of the same examples. A window's mean plus that
offset is a second estimate. The headline moves to it if the window's text is like the labelled text, part of the way if
it is a mixture of that and the usual traffic, and not at all otherwise.
"""

import math
from typing import NamedTuple, Self

from pydantic import BaseModel

from lingdrift.estimate.band import Doubt, Error
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.statistics import DRIFT, EXAMPLES, NOVELTY, NOVELTY_EDGES, P_CORRECT
from lingdrift.stats.sums import Sums

_REACH = 0.4  # how far off the line from validation to the labelled text the offset still counts for a third
_LEAST_DOUBT = 0.015
_DOUBT_KEPT = 0.25  # text can look alike and still differ in how hard it is
_NOVELTY_MIDDLES = [(a + b) / 2 for a, b in zip((0, *NOVELTY_EDGES), (*NOVELTY_EDGES, 1), strict=True)]
_NOVELTY_DEVIATION = 0.27


class Place(NamedTuple):
    """Where some text lies: its mean scores less validation's, in standard deviations of one example."""

    scores: dict[str, float]
    examples: float

    @classmethod
    def of(cls, sums: Sums, normal: ReferenceDistribution) -> Self:
        means = {name: DRIFT[name].read(sums) for name in normal.drift}
        scores = {k: (v - normal.drift[k].mean) / normal.drift[k].deviation for k, v in means.items() if v is not None}
        if (counts := NOVELTY.read(sums)).any():
            scores["novelty"] = (float(counts @ _NOVELTY_MIDDLES / counts.sum()) - 0.5) / _NOVELTY_DEVIATION
        return cls(scores, EXAMPLES.read(sums))

    def distance(self, other: "Place") -> float:
        """Less what chance would give, with a margin."""
        names = self.scores.keys() | other.scores.keys()
        squared = sum((self.scores.get(name, 0.0) - other.scores.get(name, 0.0)) ** 2 for name in names)
        # Far from training, single examples scatter more than they do on validation.
        scatter = 1 + min(math.hypot(*self.scores.values()), math.hypot(*other.scores.values())) ** 2
        return math.sqrt(max(0.0, squared - 2 * scatter * len(names) * (1 / self.examples + 1 / other.examples)))


class Correction(BaseModel):
    labels: int
    place: Place
    offset: float
    weight: float  # of the labels' estimate against the headline, on text just like theirs
    deviation: float  # of the two together

    @classmethod
    def fit(cls, place: Place, offset: float, noise: float, miss: float, error: Error) -> Self:
        """`noise` is the offset's standard error, `miss` the labels' accuracy less the headline, `error` the latter's.

        A miss that the band allows for may be the labels' own luck. One far beyond the band is taken whole.
        """
        doubt = error.shift.down if miss < 0 else error.shift.up
        prior = max(doubt**2 + _LEAST_DOUBT**2, miss**2 - noise**2)
        weight = prior / (prior + noise**2)
        return cls(
            labels=round(place.examples), place=place, offset=offset, weight=weight, deviation=math.sqrt(weight) * noise
        )

    def change(self, sums: Sums, headline: float, share: float) -> float:
        return share * self.weight * (P_CORRECT.read(sums) / EXAMPLES.read(sums) + self.offset - headline)

    def share(self, sums: Sums, normal: ReferenceDistribution) -> float:
        """How far this window is like the labelled text, from 0 to 1."""
        window, validation = Place.of(sums, normal), Place({}, normal.examples)
        from_validation, from_labels = window.distance(validation), window.distance(self.place)
        detour = min(2 * from_labels, max(0.0, from_validation + from_labels - self.place.distance(validation)))
        # Where the text cannot tell the two apart, the labels are the newer word.
        along = from_validation / (from_validation + from_labels) if from_labels else 1.0
        return along * math.exp(-((detour / _REACH) ** 2))

    def narrowed(self, doubt: Doubt, share: float) -> Doubt:
        return Doubt(*(math.hypot(side * (1 - share * (1 - _DOUBT_KEPT)), share * self.deviation) for side in doubt))
