"""A 90% band for a window's true accuracy.

Sampling error in the window, sampling error in validation, and the estimator's own doubt about a shift add in
quadrature. The doubt may be larger on one side than on the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.languages import NewText
from lingdrift.estimate.no_training import NoTraining
from lingdrift.estimate.statistics import DRIFT, EXAMPLES, NOVELTY, NOVELTY_EDGES, PREDICTED, REPEATS
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Sums

_PRIOR_DOMAINS = 2  # the built-in allowances weigh as much as this many of a user's own domains


class Doubt(NamedTuple):
    """Standard deviations of the truth about the estimate, on each side."""

    down: float
    up: float

    def plus(self, down: float, up: float) -> "Doubt":
        return Doubt(math.hypot(self.down, down), math.hypot(self.up, up))


class Error(NamedTuple):
    noise: float
    shift: Doubt

    def reach(self) -> tuple[float, float]:
        """Of the band, below the estimate and above it."""
        return Z90 * math.hypot(self.noise, self.shift.down), Z90 * math.hypot(self.noise, self.shift.up)


@dataclass
class Situation:
    """How a window differs from validation."""

    sums: Sums
    normal: ReferenceDistribution
    no_training: NoTraining | None = None  # set where the model has no training set
    new_text: NewText = field(default_factory=NewText)
    estimates: dict[str, float] = field(default_factory=dict)  # by the estimators that have been asked so far
    judged: dict[str, int] = field(default_factory=dict)  # how many examples each of those estimates is of

    @cached_property
    def drift(self) -> float:
        """From 0, for unchanged language, towards 1."""
        return math.tanh(distance(self.sums, self.normal))

    @cached_property
    def mix(self) -> float:
        return mix_change(self.sums, self.normal)

    @property
    def distinct(self) -> float:
        """The part of the examples that is fresh evidence, given how texts repeat."""
        return 1 / (1 + REPEATS.read(self.sums) / EXAMPLES.read(self.sums))

    def novel_beyond(self, edge: float, errors: float = 1.0) -> float:
        """The share of the traffic that would have to be more novel than `edge` for so much of it to be.

        It is less so many standard errors, and 0 for a profile that does not measure novelty.
        """
        counts = self.novelty
        if (total := sum(counts)) < 0.5:
            return 0.0
        chance = errors * math.sqrt(edge * (1 - edge) * (1 / total + 1 / self.normal.examples))
        familiar = sum(counts[: NOVELTY_EDGES.index(edge) + 1]) / total
        return clip(1 - familiar / max(edge - chance, 1e-9))

    @cached_property
    def novelty(self) -> list[float]:
        counts: list[float] = NOVELTY.read(self.sums).tolist()
        return counts


class Allowance(NamedTuple):
    """Standard deviations of the error, in accuracy."""

    drifted: float  # approached as the language moves far
    per_change: float  # for each point between the estimate and validation accuracy
    per_mix: float  # for each point of predictions that has moved to another class
    abroad: float = 0.0  # below the estimate only, as the traffic leaves the training domain

    def doubt(self, now: Situation, change: float) -> Doubt:
        deviation = math.hypot(self.drifted * now.drift, self.per_change * change, self.per_mix * now.mix)
        return Doubt(math.hypot(deviation, self.abroad * math.sqrt(now.novel_beyond(0.75, 2))), deviation)


def distance(sums: Sums, normal: ReferenceDistribution) -> float:
    """Between the window's mean drift and validation's, in standard deviations of one example, less chance."""
    squared = 0.0
    for name, spread in normal.drift.items():
        if (score := DRIFT[name].read(sums)) is not None:
            chance = 1 / DRIFT[name].count(sums) + 1 / spread.examples
            squared += ((score - spread.mean) / spread.deviation) ** 2 - chance
    return math.sqrt(max(0.0, squared))


def mix_change(sums: Sums, normal: ReferenceDistribution) -> float:
    """Total variation between the predicted classes' shares and validation's, less chance."""
    counts = PREDICTED.read(sums)
    total = sum(counts.values())
    if total < 1 or not normal.classes:
        return 0.0
    gap = sum(abs(counts.get(name, 0) / total - normal.classes.get(name, 0)) for name in {*counts, *normal.classes})
    chance = sum(
        math.sqrt(2 / math.pi * p * (1 - p) * (1 / total + 1 / normal.predictions)) for p in normal.classes.values()
    )
    return max(0.0, gap - chance) / 2


def undefined_excess(now: Situation) -> float:
    """The share of examples that lack a drift score, beyond the usual. In a new language, that is to be expected."""
    sums, normal, n = now.sums, now.normal, EXAMPLES.read(now.sums)
    shares = (s.examples / normal.examples - DRIFT[name].count(sums) / n for name, s in normal.drift.items())
    return max(0.0, max(shares, default=0.0) - now.new_text.read)


def fit_scale(misses: Sequence[tuple[float, Error]]) -> float:
    """The factor on the doubt that suits these (estimate - truth, error) of a user's own domains.

    A few domains can widen the band at once, until it holds nine in ten of them, but narrow it only slowly.
    """
    sided = [(miss, error.noise, error.shift.down if miss > 0 else error.shift.up) for miss, error in misses]
    usable = [(miss, noise, shift) for miss, noise, shift in sided if shift > noise / 4]
    squares = [max(0.0, miss**2 - noise**2) / shift**2 for miss, noise, shift in usable]
    needed = sorted(math.sqrt(max(0.0, (miss / Z90) ** 2 - noise**2)) / shift for miss, noise, shift in usable)
    typical = math.sqrt((sum(squares) + _PRIOR_DOMAINS) / (len(squares) + _PRIOR_DOMAINS))
    return max(typical, 1.001 * needed[math.ceil(0.9 * len(needed)) - 1]) if needed else 1.0
