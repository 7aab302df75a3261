"""Intervals for an accuracy."""

import math

Z90 = 1.6449


def wilson(share: float, count: float, z: float = Z90) -> tuple[float, float]:
    """Wilson's score interval for a share of `count` trials."""
    pull = z * z / count
    centre = (share + pull / 2) / (1 + pull)
    spread = math.sqrt(max(0.0, share * (1 - share)) * pull + pull * pull / 4) / (1 + pull)
    return clip(centre - spread), clip(centre + spread)


def clip(share: float) -> float:
    return min(1.0, max(0.0, share))
