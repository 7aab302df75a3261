"""The estimate that a few random labels correct: PPI++ (Angelopoulos, Duchi and Zrnic 2023).

    accuracy = mean(y) + λ (mean of p over the window - mean of p over the labelled),  λ = cov(y, p) / var(p)

It is unbiased however poor `p_correct` is, provided that the labelled examples were drawn at random.
"""

import math

from lingdrift.estimate.terms import group
from lingdrift.examples.result import Interval
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Sums, Terms, add

FEWEST_LABELS = 30
# Until most of a review sample is answered, its labels may be only the examples that people complained of.
LEAST_RESPONSE = 0.8


def random_moments(sums: Sums) -> Terms:
    marked, drawn = group(sums, "random"), group(sums, "drawn")
    return add(marked, drawn) if sums.get("answered", 0) >= LEAST_RESPONSE * sums.get("asked", 0) - 1e-6 else marked


def corrected(sums: Sums) -> Interval | None:
    moments = random_moments(sums)
    count = round(moments.get("n", 0))
    if count < FEWEST_LABELS:
        return None
    y, p, yy, pp, yp = (moments[name] / count for name in ("y", "p", "yy", "pp", "yp"))
    covariance, variance = yp - y * p, pp - p * p
    weight = clip(covariance / variance) if variance > 1e-9 else 0.0
    value = clip(y + weight * (sums.get("p", 0) / sums["n"] - p))
    # One pseudo-error keeps the interval open when every label agrees.
    residual = (count * max(0.0, yy - y * y - 2 * weight * covariance + weight**2 * variance) + 1) / (count - 1)
    half = Z90 * math.sqrt(residual / count * max(0.0, 1 - count / sums["n"]))
    return Interval(value=value, lower=clip(value - half), upper=clip(value + half))
