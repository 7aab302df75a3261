"""Precision, recall and F1, for each class and averaged: expected by an estimator, and observed from labels."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lingdrift.estimate import observed
from lingdrift.estimate.band import Doubt
from lingdrift.estimate.confusion import Cells, ClassUsual, Margins, Matrix, margins_of, pooled, total_of
from lingdrift.estimate.statistics import OTHER, PREDICTED
from lingdrift.examples.result import ClassFigures, ClassReport, Figures, Interval, Window
from lingdrift.examples.targets import NOTHING
from lingdrift.stats.intervals import Z90, clip, wilson
from lingdrift.stats.sums import Sums

FEWEST_FOR_MACRO = 5
_CONFUSIONS_SHOWN = 3


class Spread(NamedTuple):
    """One class's doubt on each side, for each point of the window's doubt below the headline."""

    down: float
    up: float


# `python -m benchmarks.tasks` chooses these.
SPREADS = {"precision": Spread(2.0, 1.3), "recall": Spread(0.6, 0.6), "f1": Spread(0.6, 0.6)}
# With sets, the number of true items is unknown too, which leaves recall as uncertain as precision.
SET_SPREADS = {"precision": Spread(2.0, 2.0), "recall": Spread(2.0, 2.0), "f1": Spread(1.3, 1.3)}


class Expectation(NamedTuple):
    """What a window's headline says of the examples that have a prediction."""

    matrix: Matrix
    doubt: Doubt
    usual: Mapping[str, ClassUsual]
    distinct: float  # the part of the examples that is fresh evidence, given how texts repeat
    spreads: Mapping[str, Spread] = SPREADS

    def reach(self, measure: str) -> tuple[float, float]:
        """The part of an interval, below and above, that comes of the window's doubt. All classes share it."""
        down, up = self.spreads[measure]
        return Z90 * down * self.doubt.down, Z90 * up * self.doubt.down


def add_classes(window: Window, sums: Sums, expectation: Expectation | None) -> None:
    """The classes, most often predicted first, and their averages."""
    counts, cells = PREDICTED.read(sums), observed.CONFUSION.read(sums)
    expected = _add_expected(window, expectation) if expectation else {}
    labelled, confusions = margins_of(cells), _confusions(cells)
    seen = {
        name: ClassFigures(
            predicted=round(own.predicted), missed=own.missed, confused_with=confusions.get(name, {}), **_observed(own)
        )
        for name, own in labelled.items()
    }
    for name in sorted({*counts, *expected, *seen} - {OTHER, NOTHING}, key=lambda name: (-counts.get(name, 0), name)):
        window.classes[name] = report = expected.get(name) or ClassReport(predicted=0)
        report.predicted = max(report.predicted, round(counts.get(name, 0)))  # a text may have several spans of it
        report.observed = seen.get(name)
    common = [own.f1 for name, own in seen.items() if labelled[name].true > FEWEST_FOR_MACRO - 0.5]
    window.observed_macro_f1 = _macro(common, 0.0, 0.0)
    if window.metric != "accuracy" and cells:
        window.observed_micro = Figures(**_observed(pooled(cells)))


def _add_expected(window: Window, expectation: Expectation) -> dict[str, ClassReport]:
    """It adds the averages to the window, and returns the classes."""
    (cells, readings), usual = expectation.matrix, expectation.usual
    margins, confusions = margins_of(cells), _confusions(cells)
    reports = {
        name: ClassReport(
            predicted=round(own.predicted),
            missed=own.missed,
            confused_with=confusions.get(name, {}),
            **_expected(own, usual[name].margins, readings[name], expectation),
        )
        for name, own in margins.items()
        if own.predicted + own.true >= 0.5
    }
    common = [report for name, report in reports.items() if margins[name].true >= FEWEST_FOR_MACRO]
    window.macro_precision, window.macro_recall, window.macro_f1 = (
        _macro([getattr(report, name) for report in common], *expectation.reach(name)) for name in _MEASURES
    )
    if window.metric != "accuracy" and cells:
        before, others = total_of([own.margins for own in usual.values()]), zip(*readings.values(), strict=True)
        window.micro = Figures(**_expected(pooled(cells), before, list(map(total_of, others)), expectation))
        if window.micro.f1 and window.lower is not None and window.upper is not None:
            value = window.micro.f1.value  # the headline's, unless some examples came without a prediction
            window.micro.f1 = Interval(value=value, lower=min(value, window.lower), upper=max(value, window.upper))
    return reports


def _expected(
    own: Margins, usual: Margins, readings: Sequence[Margins], expectation: Expectation
) -> dict[str, Interval]:
    figures = {}
    for name, measure in _MEASURES.items():
        value, count = measure(own)
        if count >= 0.5:
            evidence = 1 / (1 / (count * expectation.distinct) + 1 / (measure(usual)[1] + count / 4))
            (lower, upper), (down, up) = wilson(value, evidence), expectation.reach(name)
            others = [value, *(measure(reading)[0] for reading in readings)]
            below = math.hypot(value - lower, down, value - min(others))
            above = math.hypot(upper - value, up, max(others) - value)
            figures[name] = Interval(value=value, lower=clip(value - below), upper=clip(value + above))
    return figures


def _precision(own: Margins) -> tuple[float, float]:
    """The figure, and the number of examples that it is a share of."""
    return clip(own.right / max(own.predicted, 1e-9)), own.predicted


def _recall(own: Margins) -> tuple[float, float]:
    return clip(own.right / max(own.true, 1e-9)), own.true


def _f1(own: Margins) -> tuple[float, float]:
    return clip(2 * own.right / max(own.predicted + own.true, 1e-9)), own.predicted + own.true - own.right


_MEASURES = {"precision": _precision, "recall": _recall, "f1": _f1}


def _observed(own: Margins) -> dict[str, Interval]:
    figures = {}
    for name, measure in _MEASURES.items():
        value, count = measure(own)
        if count > 0.5:
            lower, upper = wilson(value, max(count, 1))
            figures[name] = Interval(value=value, lower=min(lower, value), upper=max(upper, value))
    return figures


def _confusions(cells: Cells) -> dict[str, dict[str, float]]:
    rows: dict[str, list[tuple[float, str]]] = {}
    for (row, column), weight in cells.items():
        rows.setdefault(row, []).append((weight, column))
    found = {}
    for row, own in rows.items():
        total = sum(weight for weight, _ in own)
        wrong = sorted(((weight, name) for weight, name in own if name != row and weight >= 0.5), reverse=True)
        found[row] = {name: weight / total for weight, name in wrong[:_CONFUSIONS_SHOWN]}
    return found


def _macro(figures: Sequence[Interval | None], down: float, up: float) -> Interval | None:
    """`down` and `up` are the parts of each class's reach that all classes share, and that do not average out."""
    if not (scores := [each for each in figures if each]):
        return None
    value = sum(score.value for score in scores) / len(scores)

    def reach(reaches: list[float], shared: float) -> float:
        # One class's false positive is another's false negative, so there are about half as many independent errors.
        own = sum(max(0.0, each**2 - shared**2) for each in reaches) / len(reaches) / max(1.0, len(reaches) / 2)
        return math.sqrt(own + shared**2)

    lower = value - reach([score.value - score.lower for score in scores], down)
    return Interval(value=value, lower=clip(lower), upper=clip(value + reach([s.upper - s.value for s in scores], up)))
