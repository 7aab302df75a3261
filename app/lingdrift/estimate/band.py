"""A 90% band for a window's true accuracy.

Four errors add in quadrature: the luck of the window, the luck of the validation set, a change of class
mix, and the shift itself, which no label-free estimate follows exactly. The last grows with how far the
language has moved and with how large a change the estimate claims.
"""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.terms import group, mean
from lingdrift.stats.intervals import Z90
from lingdrift.stats.sums import Sums


class Allowance(NamedTuple):
    """Standard deviations of the error, in accuracy."""

    drifted: float  # approached as the language moves far
    per_change: float  # for each point between the estimate and validation accuracy
    per_mix: float  # for each point of predictions that has moved to another class


# Chosen, and tested on sources left out of the choice, by `python -m benchmarks.band`.
ALLOWANCES = {
    "second_opinion": Allowance(0.025, 0.1, 0.1),
    "cbpe": Allowance(0.02, 0.75, 0.3),
    "linguistic": Allowance(0.045, 0.3, 0.05),
}
_WINDOW_FIT_NOISE = 0.1  # the second opinion's window-level steps are noisier than a mean of `p_correct`
_MANY_CLASS_DOUBT = 2.5  # out-of-scope text costs more than any estimator sees
_PER_UNDEFINED = 0.25  # for the share of examples, beyond the usual, that have no score
_PRIOR_DOMAINS = 2  # the allowances weigh as much as this many of a user's own domains


class Error(NamedTuple):
    noise: float
    shift: float

    def half_width(self, scale: float = 1.0) -> float:
        return Z90 * math.hypot(self.noise, scale * self.shift)


def distance(sums: Sums, normal: ReferenceDistribution) -> float:
    """Between the window's mean drift and validation's, in standard deviations of one example, less chance."""
    squared = 0.0
    for name, spread in normal.drift.items():
        if (score := mean(sums, "drift", name)) is not None:
            squared += ((score - spread.mean) / spread.deviation) ** 2 - 1 / sums[f"n:{name}"] - 1 / spread.examples
    return math.sqrt(max(0.0, squared))


def mix_change(sums: Sums, normal: ReferenceDistribution) -> float:
    """Total variation between the predicted classes' shares and validation's, less chance."""
    counts = group(sums, "class")
    total = sum(counts.values())
    if total < 1 or not normal.classes:
        return 0.0
    gap = sum(abs(counts.get(name, 0) / total - normal.classes.get(name, 0)) for name in {*counts, *normal.classes})
    chance = sum(
        math.sqrt(2 / math.pi * p * (1 - p) * (1 / total + 1 / normal.predictions)) for p in normal.classes.values()
    )
    return max(0.0, gap - chance) / 2


def undefined_excess(sums: Sums, normal: ReferenceDistribution) -> float:
    shares = (
        1 - sums.get(f"n:{name}", 0) / sums["n"] - (1 - s.examples / normal.examples)
        for name, s in normal.drift.items()
    )
    return max(0.0, *shares, 0.0)


def movement(
    tier: str, sums: Sums, estimate: float, normal: ReferenceDistribution, calibration: Calibration
) -> list[float]:
    """What the three parts of an Allowance multiply."""
    drifted, change = math.tanh(distance(sums, normal)), abs(estimate - calibration.accuracy)
    if tier == "second_opinion" and calibration.second_opinion:
        # A probe that follows the model's errors loosely on validation follows them less under drift.
        drifted *= (1 - min(0.75, calibration.second_opinion.correlation)) / 0.4
        change *= _MANY_CLASS_DOUBT if calibration.second_opinion.many_classes else 1
    return [drifted, change, mix_change(sums, normal)]


def error(sums: Sums, estimate: float, normal: ReferenceDistribution, calibration: Calibration) -> Error:
    n = sums["n"]
    tiers = {tier: count / n for tier, count in group(sums, "tier").items() if count > 0}
    residual = sum(share * calibration.residual[tier] for tier, share in tiers.items())
    own = max(residual, calibration.dispersion * sums["variance"] / n)
    noise = math.sqrt(own * (1 + sums.get("repeats", 0) / n) / n + residual / calibration.rows)
    noise *= 1 + _WINDOW_FIT_NOISE * tiers.get("second_opinion", 0)
    shift = 0.0
    for tier, share in tiers.items():
        parts = map(operator.mul, ALLOWANCES[tier], movement(tier, sums, estimate, normal, calibration))
        shift += share * calibration.band_scale.get(tier, 1.0) * math.hypot(*parts)
    return Error(math.hypot(noise, _PER_UNDEFINED * undefined_excess(sums, normal)), shift)


def fit_scale(misses: Sequence[tuple[float, Error]]) -> float:
    """The factor on the shift's part that suits these (estimate - truth, error) of a user's own domains.

    A few domains can widen the band at once, until it holds nine in ten of them, but narrow it only slowly.
    """
    usable = [(miss, error) for miss, error in misses if error.shift > error.noise / 4]
    squares = [max(0.0, miss**2 - error.noise**2) / error.shift**2 for miss, error in usable]
    needed = sorted(math.sqrt(max(0.0, (miss / Z90) ** 2 - e.noise**2)) / e.shift for miss, e in usable)
    typical = math.sqrt((sum(squares) + _PRIOR_DOMAINS) / (len(squares) + _PRIOR_DOMAINS))
    return max(typical, 1.001 * needed[math.ceil(0.9 * len(needed)) - 1]) if needed else 1.0
