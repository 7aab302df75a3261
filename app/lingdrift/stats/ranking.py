"""How well scores rank, and match, outcomes. An outcome is 0, 1 or a quality in between."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]


def auc(scores: Column, outcomes: Column) -> float | None:
    """P(a right example outscores a wrong one), ties counting half. A quality q is q right and 1 - q wrong."""
    return weighted_aucs(scores, outcomes, [np.ones(len(scores))])[0]


def weighted_aucs(scores: Column, outcomes: Column, weightings: Iterable[Column]) -> list[float | None]:
    _, group = np.unique(scores, return_inverse=True)
    aucs = []
    for weights in weightings:
        right, wrong = np.bincount(group, weights * outcomes), np.bincount(group, weights * (1 - outcomes))
        pairs = right.sum() * wrong.sum()
        aucs.append(float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs > 0 else None)
    return aucs


def roc_curve(scores: Column, outcomes: Column, points: int = 100) -> list[tuple[float, float]]:
    """(share of wrong examples accepted, share of right ones), as the threshold falls."""
    _, group = np.unique(-scores, return_inverse=True)
    right, wrong = (np.append(0, np.cumsum(np.bincount(group, w))) for w in (outcomes, 1 - outcomes))
    if not right[-1] or not wrong[-1]:
        return []
    shown = np.unique(np.linspace(0, len(right) - 1, points).round().astype(int))
    return [(float(wrong[i] / wrong[-1]), float(right[i] / right[-1])) for i in shown]


class Bin(NamedTuple):
    predicted: float
    observed: float
    examples: int


def reliability(predicted: Column, outcomes: Column, bins: int = 10) -> list[Bin]:
    """Bins of about equal size. Equal predictions share a bin."""
    edges = np.quantile(predicted, np.linspace(0, 1, bins + 1)[1:-1])
    group = np.searchsorted(edges, predicted)
    masks = (group == index for index in np.unique(group))
    return [Bin(float(predicted[m].mean()), float(outcomes[m].mean()), int(m.sum())) for m in masks]


def calibration_error(predicted: Column, outcomes: Column) -> float:
    return sum(abs(b.predicted - b.observed) * b.examples for b in reliability(predicted, outcomes)) / len(predicted)


class Detection(NamedTuple):
    precision: float | None
    recall: float | None
    f1: float | None


def error_detection(flagged: Column, outcomes: Column) -> Detection:
    caught, errors, flags = float((1 - outcomes)[flagged].sum()), float((1 - outcomes).sum()), int(flagged.sum())
    return Detection(
        caught / flags if flags else None,
        caught / errors if errors else None,
        2 * caught / (errors + flags) if errors + flags else None,
    )
