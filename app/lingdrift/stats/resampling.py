"""Seeded cross-validation folds, bootstrap intervals, and the root mean square error."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def folds(outcomes: NDArray[Any], count: int = 5, seed: int = 0) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """(rows to fit on, rows to test on), with the errors spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(outcomes))
    fold = np.empty(len(outcomes), int)
    fold[shuffled[np.argsort(outcomes[shuffled], kind="stable")]] = np.arange(len(outcomes)) % count
    for index in range(count):
        yield np.flatnonzero(fold != index), np.flatnonzero(fold == index)


def percentile_interval(draws: Iterable[float | None]) -> tuple[float, float] | None:
    """The central 95% of a statistic's bootstrap draws."""
    values = [draw for draw in draws if draw is not None]
    if not values:
        return None
    lower, upper = np.quantile(values, [0.025, 0.975])
    return float(lower), float(upper)


def rmse(errors: Any) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
