"""Each class's precision, recall and F1: expected from the posterior, and observed from labels."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from scipy.special import expit, logit

from lingdrift.estimate import observed
from lingdrift.estimate.band import Doubt
from lingdrift.estimate.posterior.confusion import CLAIMED, EXPECTED, ClassUsual, Margins, at_new_mix, margins_of
from lingdrift.estimate.statistics import OTHER, PREDICTED
from lingdrift.examples.result import ClassFigures, ClassReport, Interval
from lingdrift.stats.intervals import Z90, clip, wilson
from lingdrift.stats.sums import Sums

Cells = dict[tuple[str, str], float]  # by predicted and true class
FEWEST_FOR_MACRO = 5
_CONFUSIONS_SHOWN = 3


class Spread(NamedTuple):
    """One class's doubt on each side, for each point of the window's doubt below the headline."""

    down: float
    up: float


# `python -m benchmarks.tasks` chooses these.
SPREADS = {"precision": Spread(2.0, 1.3), "recall": Spread(0.6, 0.6), "f1": Spread(0.6, 0.6)}


class Expectation(NamedTuple):
    """What a window's headline says of the examples that have a prediction."""

    accuracy: float
    strangers: float  # the share that was discounted as being of no known class
    doubt: Doubt
    usual: Mapping[str, ClassUsual]
    distinct: float  # the part of the examples that is fresh evidence, given how texts repeat
    at_home: float  # the share of the traffic that is of the training domain
    spreads: Mapping[str, Spread] = SPREADS


def by_class(
    sums: Sums, expectation: Expectation | None
) -> tuple[dict[str, ClassReport], Interval | None, Interval | None]:
    """The classes, most often predicted first, then the expected and the observed macro F1."""
    counts = PREDICTED.read(sums)
    expected, macro = _expected(sums, expectation) if expectation else ({}, None)
    cells = observed.CONFUSION.read(sums)
    labelled, confusions = margins_of(cells), _confusions(cells)
    seen = {name: _observed(margins, confusions.get(name, {})) for name, margins in labelled.items()}
    reports = {}
    for name in sorted({*counts, *expected, *seen} - {OTHER}, key=lambda name: (-counts.get(name, 0), name)):
        reports[name] = report = expected.get(name) or ClassReport(predicted=0)
        report.predicted, report.observed = round(counts.get(name, 0)), seen.get(name)
    common = [f1 for name, own in seen.items() if labelled[name].true > FEWEST_FOR_MACRO - 0.5 and (f1 := own.f1)]
    return reports, macro, _macro(common, 0.0, 0.0)


def reconciled(sums: Sums, expectation: Expectation) -> Cells:
    """The posterior's matrix, with its rows moved so that it has the headline's accuracy."""
    if not (cells := EXPECTED.read(sums)):
        return {}
    # Elsewhere, the judges' classes may as well have moved because of the new domain.
    cells = at_new_mix(cells, sums, expectation.usual, expectation.at_home)
    margins, total = margins_of(cells), sum(cells.values())
    rows = {name: own for name, own in margins.items() if own.predicted > 0}
    # Texts of no known class are taken from the classes that absorb the novel ones.
    absorbed = {name: cells.get((name, OTHER), 0.0) for name in rows}
    scale = expectation.strangers * total / max(sum(absorbed.values()), 1e-9)
    lost = {name: min(0.8, scale * absorbed[name] / own.predicted) for name, own in rows.items()}
    right = {name: own.right * (1 - lost[name]) for name, own in rows.items()}
    odds = {name: float(logit(min(1 - 1e-4, max(1e-4, right[name] / own.predicted)))) for name, own in rows.items()}
    shift, wanted = 0.0, expectation.accuracy * sum(own.predicted for own in rows.values())
    for _ in range(8):  # Newton's method, for the one change of log-odds that all classes share
        precisions = [(rows[name].predicted, 1 / (1 + math.exp(-value - shift))) for name, value in odds.items()]
        step = (wanted - sum(n * p for n, p in precisions)) / max(sum(n * p * (1 - p) for n, p in precisions), 1e-9)
        shift += max(-1.5, min(1.5, step))
    moved = {}
    for (row, column), weight in cells.items():
        if row in rows:
            kept, precision = right[row], float(expit(odds[row] + shift))
            if column == row:
                weight = precision * rows[row].predicted
            else:
                weight += (rows[row].right - kept) * (column == OTHER)
                weight *= (1 - precision) * rows[row].predicted / max(rows[row].predicted - kept, 1e-9)
        moved[row, column] = weight
    return moved


def _expected(sums: Sums, expectation: Expectation) -> tuple[dict[str, ClassReport], Interval | None]:
    if not (cells := reconciled(sums, expectation)):
        return {}, None
    examples, usual = sum(cells.values()), expectation.usual
    margins, confusions = margins_of(cells), _confusions(cells)
    plain = EXPECTED.read(sums)
    other_mixes = margins_of(plain), margins_of(at_new_mix(plain, sums, usual))
    reaches = {name: [Z90 * side * expectation.doubt.down for side in own] for name, own in expectation.spreads.items()}
    reports, common = {}, []
    for name, own in margins.items():
        if own.predicted + own.true < 0.5:
            continue
        before = usual[name]
        readings = [other[name] for other in other_mixes]
        if len(usual) == 2:
            readings.append(own._replace(true=max(own.true, CLAIMED[name].read(sums))))
            if before.share < 0.5:
                readings.append(_unnoticed(own, before, examples))
        figures: list[Interval | None] = []
        for measure, (down, up) in zip((_precision, _recall, _f1), reaches.values(), strict=True):
            value, count = measure(own)
            if count < 0.5:
                figures.append(None)
                continue
            evidence = 1 / (1 / (count * expectation.distinct) + 1 / (measure(before.margins)[1] + count / 4))
            lower, upper = wilson(value, evidence)
            others = [value, *(measure(reading)[0] for reading in readings)]
            below, above = (
                math.hypot(value - lower, down, value - min(others)),
                math.hypot(upper - value, up, max(others) - value),
            )
            figures.append(Interval(value=value, lower=clip(value - below), upper=clip(value + above)))
        precision, recall, f1 = figures
        reports[name] = ClassReport(
            predicted=0, precision=precision, recall=recall, f1=f1, confused_with=confusions.get(name, {})
        )
        if f1 and own.true >= FEWEST_FOR_MACRO:
            common.append(f1)
    return reports, _macro(common, *reaches["f1"])


def _unnoticed(now: Margins, before: ClassUsual, examples: float) -> Margins:
    """If a class that seems rarer is as common as ever, with as many false alarms, and the judges miss it too."""
    true = before.share * examples
    usual = Margins(*(count * true / max(before.margins.true, 1e-9) for count in before.margins))
    if now.predicted >= usual.predicted:
        return now
    false_alarms = usual.predicted - usual.right
    right = max(0.0, now.predicted - false_alarms - Z90 * math.sqrt(false_alarms))
    # Brought in gradually, so that a chance dip in the predictions hardly counts.
    weight = min(1.0, (usual.predicted - now.predicted) / (2 * math.sqrt(usual.predicted)))
    unnoticed = Margins(min(right, now.right), now.predicted, max(true, now.true))
    return Margins(*(a + weight * (b - a) for a, b in zip(now, unnoticed, strict=True)))


def _precision(own: Margins) -> tuple[float, float]:
    """The figure, and the number of examples that it is a share of."""
    return clip(own.right / max(own.predicted, 1e-9)), own.predicted


def _recall(own: Margins) -> tuple[float, float]:
    return clip(own.right / max(own.true, 1e-9)), own.true


def _f1(own: Margins) -> tuple[float, float]:
    return clip(2 * own.right / max(own.predicted + own.true, 1e-9)), own.predicted + own.true - own.right


def _observed(own: Margins, confusions: dict[str, float]) -> ClassFigures:
    figures = []
    for value, count in (measure(own) for measure in (_precision, _recall, _f1)):
        lower, upper = wilson(value, max(count, 1))
        figures.append(Interval(value=value, lower=min(lower, value), upper=max(upper, value)) if count > 0.5 else None)
    precision, recall, f1 = figures
    return ClassFigures(
        predicted=round(own.predicted), precision=precision, recall=recall, f1=f1, confused_with=confusions
    )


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


def _macro(scores: list[Interval], down: float, up: float) -> Interval | None:
    """`down` and `up` are the parts of each class's reach that all classes share, and that do not average out."""
    if not scores:
        return None
    value = sum(score.value for score in scores) / len(scores)

    def reach(reaches: list[float], shared: float) -> float:
        # One class's false positive is another's false negative, so there are about half as many independent errors.
        own = sum(max(0.0, each**2 - shared**2) for each in reaches) / len(reaches) / max(1.0, len(reaches) / 2)
        return math.sqrt(own + shared**2)

    lower = value - reach([score.value - score.lower for score in scores], down)
    return Interval(value=value, lower=clip(lower), upper=clip(value + reach([s.upper - s.value for s in scores], up)))
