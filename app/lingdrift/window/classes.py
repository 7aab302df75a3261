"""Precision, recall and F1, for each class and averaged: expected by an estimator, and observed from labels."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.estimate.confusion import EXPECTED, ConfusionCells, Margins, margins_of, pooled
from lingdrift.estimate.statistics import OTHER, PREDICTED
from lingdrift.examples.result import ClassBaseline, ClassFigures, ClassReport, Figures, Interval, Window
from lingdrift.examples.targets import NOTHING
from lingdrift.stats.intervals import Z90, clip, wilsons
from lingdrift.stats.sums import Sums
from lingdrift.window import observed
from lingdrift.window.combining import Group, reach
from lingdrift.window.constants import Constants
from lingdrift.window.readings import OF_UNSEEN, TaskEstimator
from lingdrift.window.sampling import mean_weight

FEWEST_FOR_MACRO = 5
_CONFUSIONS_SHOWN = 3
_MEASURES = ("precision", "recall", "f1")


class _Table(NamedTuple):
    """Counts, with a row for each class of any profile version, and a last one for all other classes."""

    names: list[str]
    counts: Floats
    others: Sequence[Floats]  # what else the evidence allows
    validation: Floats
    reaches: dict[str, float]  # by measure: the part of an interval that all classes share


def add_classes(
    window: Window, sums: Sums, counts: Sums, judged: Sequence[tuple[TaskEstimator, Group]], c: Constants
) -> None:
    """The classes, most often predicted first, and their averages. `counts` are of every prediction, scored or not."""
    weighted, cells, weight = PREDICTED.read(sums), observed.CONFUSION.read(sums), mean_weight(sums)
    more = defaultdict(lambda: 1.0, {name: weight / mean_weight(sums, name) for name in weighted if weight > 1.001})
    expected = _add_expected(window, EXPECTED.read(sums), _table(judged, c), more) if judged else {}
    labelled, confusions = margins_of(cells), _confusions(cells)
    worth = {name: as_evidence(own, more[name]) for name, own in labelled.items()}
    figures = _observed([*labelled.values()], [*worth.values()], 1 / weight)
    seen = {
        name: ClassFigures(
            predicted=round(own.predicted),
            missed=own.missed,
            confused_with=_commonest(confusions[name], own.predicted),
            **intervals,
        )
        for (name, own), intervals in zip(labelled.items(), figures, strict=True)
    }
    for name in sorted({*counts, *expected, *seen} - {OTHER, NOTHING}, key=lambda name: (-counts.get(name, 0), name)):
        window.classes[name] = report = expected.get(name) or ClassReport(predicted=0)
        spans = max(0, report.predicted - round(weighted.get(name, 0)))  # a text may have several of one class
        report.predicted = round(counts.get(name, 0)) + spans
        report.observed, report.oversampling = seen.get(name), more[name]
    common = [own.f1 for name, own in seen.items() if worth[name].true / weight > FEWEST_FOR_MACRO - 0.5]
    window.observed_macro_f1 = _macro(common, 0.0)
    if window.metric != "accuracy" and cells:
        window.observed_micro = Figures(**_observed([total := pooled(cells)], [total], 1 / weight)[0])


def as_evidence(own: Margins, oversampling: float) -> Margins:
    """A class's counts, in the window's average examples: its predictions are worth more than those that missed it."""
    if oversampling == 1:
        return own
    true = own.true**2 / max(own.right / oversampling + own.missed, 1e-9)
    return Margins(right=own.right * true / max(own.true, 1e-9), predicted=own.predicted * oversampling, true=true)


def _table(judged: Sequence[tuple[TaskEstimator, Group]], c: Constants) -> _Table:
    """The readings' counts, mixed as their values are in the estimate, and added up over the profile's versions."""
    names = list(dict.fromkeys(name for estimator, _ in judged for name in estimator.classes))
    row_of, examples = {name: row for row, name in enumerate(names)}, sum(group.examples for _, group in judged)
    counts, validation = np.zeros((len(names) + 1, 4)), np.zeros((len(names) + 1, 3))
    moves, deviation = [], 0.0
    for estimator, group in judged:
        assert group.readings.by_class is not None
        by_class, rows = group.readings.by_class(), [*map(row_of.__getitem__, estimator.classes), -1]
        mean = np.sum([group.weights[name] * own for name, own in by_class.counts.items()], axis=0)
        counts[rows] += mean
        validation[rows[:-1]] += (
            np.array([own.margins for own in estimator.classes.values()]) * group.examples / examples
        )
        gaps = [reach(group.weights[name], c) * (own - mean) for name, own in by_class.counts.items()]
        for gap in (*gaps, *(limit - mean for limit in by_class.limits)):
            moves.append(np.zeros_like(counts))
            moves[-1][rows] = gap
        deviation += max(group.shift) * group.examples / examples
    # Where the number of true items is unknown too, recall is as uncertain as precision.
    recall = c.class_recall if judged[0][0].items_are_counted else c.class_precision
    reaches = {"precision": c.class_precision, "recall": recall, "f1": (2 * c.class_recall + recall) / 3}
    others = [counts + move for move in moves]
    return _Table(names, counts, others, validation, {name: Z90 * deviation * own for name, own in reaches.items()})


def _add_expected(window: Window, cells: ConfusionCells, table: _Table, oversampling: Sums) -> dict[str, ClassReport]:
    """It adds the averages to the window, and returns the classes."""
    rows = np.stack([table.counts, *table.others], axis=1)[..., :OF_UNSEEN]
    margins = [Margins(*each) for each in rows[:-1, 0].tolist()]
    worth = [as_evidence(own, oversampling[name]) for name, own in zip(table.names, margins, strict=True)]
    figures = _expected(rows[:-1], table.validation[:-1], np.array(worth) * window.effective_share, table.reaches)
    usual = zip(_measured(table.validation)[0].tolist(), table.validation.tolist(), strict=True)
    confusions, reports, common = _confusions(cells), {}, []
    by_name = zip(table.names, margins, worth, figures, usual, table.counts[:, OF_UNSEEN].tolist(), strict=False)
    for name, own, known, intervals, ((precision, recall, _), (_, predicted, true)), unseen in by_name:
        if own.predicted + own.true >= 0.5:
            # The posterior says which classes the wrong predictions are of, and the readings how many they are.
            scale = max(0.0, own.predicted - own.right - unseen) / max(sum(confusions[name].values()), 1e-9)
            wrong = {other: scale * count for other, count in confusions[name].items()}
            wrong[OTHER] = wrong.get(OTHER, 0.0) + unseen
            reports[name] = ClassReport(
                predicted=round(own.predicted),
                missed=own.missed,
                confused_with=_commonest(wrong, own.predicted),
                validation=ClassBaseline(
                    precision=precision if predicted else None,
                    recall=recall if true else None,
                    predicted=predicted,
                    true=true,
                ),
                **intervals,
            )
            common += [reports[name]] * (known.true * window.scored >= FEWEST_FOR_MACRO * window.examples)
    window.macro_precision, window.macro_recall, window.macro_f1 = (
        _macro([getattr(report, name) for report in common], table.reaches[name]) for name in _MEASURES
    )
    if window.metric != "accuracy" and cells:
        total, before = rows.sum(0, keepdims=True), table.validation.sum(0, keepdims=True)
        window.micro = Figures(**_expected(total, before, total[:, 0] * window.effective_share, table.reaches)[0])
        window.micro.f1 = window.micro.f1 and window.band
    return reports


def _expected(readings: Floats, usual: Floats, worth: Floats, reaches: Mapping[str, float]) -> list[dict[str, Any]]:
    """For each class. Its first reading is their mean, and `worth` is what that reading's counts are as evidence."""
    values, counts = _measured(readings)
    value, count, shared = values[:, 0], counts[:, 0], np.array([reaches[name] for name in _MEASURES])
    size = 1 / (1 / _measured(worth)[1].clip(min=1e-9) + 1 / (_measured(usual)[1] + count / 4).clip(min=1e-9))
    lower, upper = wilsons(value, size)
    below = np.sqrt((value - lower) ** 2 + shared**2 + (value - values.min(1)) ** 2)
    above = np.sqrt((upper - value) ** 2 + shared**2 + (values.max(1) - value) ** 2)
    return _intervals(count >= 0.5, value, value - below, value + above)


def _observed(margins: Sequence[Margins], worth: Sequence[Margins], share: float) -> list[dict[str, Any]]:
    if not margins:
        return []
    value, count = _measured(np.array(margins))
    lower, upper = wilsons(value, (_measured(np.array(worth))[1] * share).clip(min=1))
    return _intervals(count > 0.5, value, np.minimum(lower, value), np.maximum(upper, value))


def _measured(margins: Floats) -> tuple[Floats, Floats]:
    """In place of the last axis: each measure, and the number of examples that it is a share of."""
    right, predicted, true = np.moveaxis(margins, -1, 0)
    values = right[..., None] / np.stack([predicted, true, (predicted + true) / 2], -1).clip(min=1e-9)
    return values.clip(0, 1), np.stack([predicted, true, predicted + true - right], -1)


def _intervals(known: Bools, value: Floats, lower: Floats, upper: Floats) -> list[dict[str, Any]]:
    return [
        {
            name: Interval(value=own, lower=low, upper=high)
            for name, (is_known, own, low, high) in zip(_MEASURES, row, strict=True)
            if is_known
        }
        for row in np.stack([known, value, lower, upper], -1).clip(0, 1).tolist()
    ]


def _confusions(cells: ConfusionCells) -> dict[str, dict[str, float]]:
    """By predicted class: the other true classes."""
    rows: dict[str, dict[str, float]] = defaultdict(dict)
    for (row, column), count in cells.items():
        if row != column:
            rows[row][column] = count
    return rows


def _commonest(wrong: Mapping[str, float], predicted: float) -> dict[str, float]:
    ranked = sorted(((count, name) for name, count in wrong.items() if count >= 0.5), reverse=True)
    return {name: count / predicted for count, name in ranked[:_CONFUSIONS_SHOWN]}


def _macro(figures: Sequence[Interval | None], shared: float) -> Interval | None:
    """`shared` is the part of each class's interval that all classes have in common, which does not average out."""
    if not (scores := [each for each in figures if each]):
        return None
    value = sum(score.value for score in scores) / len(scores)

    def side(reaches: list[float]) -> float:
        # One class's false positive is another's false negative, so there are about half as many independent errors.
        own = sum(max(0.0, each**2 - shared**2) for each in reaches) / len(reaches) / max(1.0, len(reaches) / 2)
        return math.sqrt(own + shared**2)

    lower = value - side([score.value - score.lower for score in scores])
    return Interval(value=value, lower=clip(lower), upper=clip(value + side([s.upper - s.value for s in scores])))
