"""The estimate that a few random labels correct: PPI++ (Angelopoulos, Duchi and Zrnic 2023).

    accuracy = mean(y) + λ (mean of p over the window - mean of p over the labelled),  λ = cov(y, p) / var(p)

It is unbiased however poor `p_correct` is, provided that the labelled examples were drawn at random. Where their
chances differed, the means are weighted by the inverse, and the sample counts for its effective size (Kish 1965).
The grades of sets are weighted in the same way.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from lingdrift.examples.result import Interval
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Joint

FEWEST_LABELS = 30
NO_MOMENTS = Joint(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class RandomLabels(NamedTuple):
    """A random sample of a window."""

    labels: int
    moments: Joint  # of (outcome, p_correct), with weights that add up to the effective size
    window_p: float  # the mean `p_correct` of the window
    window_size: float

    @classmethod
    def of(cls, outcomes: Sequence[float], p: Sequence[float], window_p: float, window_size: float) -> "RandomLabels":
        """Each with the same chance of being drawn."""
        return cls(len(outcomes), moments(outcomes, p, [1.0] * len(p), range(len(p))), window_p, window_size)


def moments(outcomes: Sequence[float], p: Sequence[float], weights: Sequence[float], ids: Sequence[Hashable]) -> Joint:
    """The model versions of one id are one piece of evidence."""
    by_id: dict[Hashable, float] = defaultdict(float)
    for identifier, weight in zip(ids, weights, strict=True):
        by_id[identifier] += weight
    if not any(by_id.values()):
        return NO_MOMENTS
    scale = sum(by_id.values()) / sum(weight * weight for weight in by_id.values())
    rows = [(w, w * y, w * f, w * y * y, w * f * f, w * y * f) for y, f, w in zip(outcomes, p, weights, strict=True)]
    return Joint(*(scale * sum(column) for column in zip(*rows, strict=True)))


class Correction(NamedTuple):
    value: float
    residual: float  # the variance of one outcome, less what `p_correct` explains
    unseen: float  # the share of the window that has no label


def fit(labels: RandomLabels) -> Correction:
    count = labels.moments.n
    y, p, yy, pp, yp = (total / count for total in labels.moments[1:])
    covariance, variance = yp - y * p, pp - p * p
    weight = clip(covariance / variance) if variance > 1e-9 else 0.0
    residual = max(0.0, yy - y * y - 2 * weight * covariance + weight**2 * variance)
    return Correction(clip(y + weight * (labels.window_p - p)), residual, max(0.0, 1 - count / labels.window_size))


def corrected(labels: RandomLabels) -> Interval | None:
    count = labels.moments.n
    if labels.labels < FEWEST_LABELS or count < FEWEST_LABELS / 3:
        return None
    value, residual, unseen = fit(labels)
    # One pseudo-error keeps the interval open when every label agrees.
    half = Z90 * math.sqrt((count * residual + 1) / (count - 1) / count * unseen)
    return Interval(value=value, lower=clip(value - half), upper=clip(value + half))
