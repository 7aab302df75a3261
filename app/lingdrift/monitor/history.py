"""A rolling window over a series of buckets, for charts."""

import math
from collections import deque
from collections.abc import Sequence

from lingdrift.estimate.window import FEWEST_EXAMPLES, WindowEstimator
from lingdrift.monitor.reports import History, Point
from lingdrift.stats.sums import Sums, Terms, add

MOST_POINTS = 100
_NORMAL_RANGE = 3  # standard errors


def rolling(
    gauge: WindowEstimator, buckets: Sequence[tuple[float, Sums]], size: int, since: float = -math.inf
) -> History:
    """At the end of each bucket from `since` on, the fewest whole buckets that hold `size` examples."""
    shown = [index for index, (x, _) in enumerate(buckets) if x >= since]
    chosen = set(shown[:: -max(1, math.ceil(len(shown) / MOST_POINTS))])
    inside: deque[Sums] = deque()
    sums: Terms = {}
    points = []
    for index, (x, bucket) in enumerate(buckets):
        inside.append(bucket)
        add(sums, bucket)
        while sums["n"] - inside[0]["n"] >= size:
            add(sums, inside.popleft(), -1)
        if index in chosen and sums["n"] >= FEWEST_EXAMPLES:
            points.append(_point(gauge, x, sums))
    return History(points=points)


def _point(gauge: WindowEstimator, x: float, sums: Sums) -> Point:
    window = gauge.window(sums, FEWEST_EXAMPLES)
    normal = {}
    for name, spread in gauge.normal.drift.items():
        reach = _NORMAL_RANGE * spread.deviation * math.sqrt(1 / max(1, sums.get(f"n:{name}", 0)) + 1 / spread.examples)
        normal[name] = (spread.mean - reach, spread.mean + reach)
    return Point(
        x=x,
        examples=window.examples,
        expected_accuracy=window.expected_accuracy,
        lower=window.lower,
        upper=window.upper,
        observed_accuracy=window.observed_accuracy if window.labelled >= FEWEST_EXAMPLES else None,
        drift=window.drift,
        normal=normal,
    )
