"""How close the estimates of some windows are, beside the baselines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from benchmarks.cases import FEWEST_TRUE, interval_score
from benchmarks.common import table
from benchmarks.sets.cases import Case
from lingdrift.estimate.evidence import Labelled
from lingdrift.examples.result import Interval, Window
from lingdrift.examples.targets import Span
from lingdrift.stats.ranking import auc
from lingdrift.stats.sums import summed

Figures = list[tuple[str, float]]  # a name may come several times


def mean_confidence(rows: Labelled) -> float | None:
    """The mean score of the predicted labels or spans; None if the model gives none."""
    evidence, scores = rows.evidence, []
    for row, items in evidence.predicted_sets().items():
        by_label = dict(zip(evidence.classes, evidence.probabilities[row].tolist(), strict=True))
        scores += [item.score if isinstance(item, Span) else by_label.get(item) for item in items]
    given = [score for score in scores if score is not None]
    return float(np.mean(given)) if given else None


def _scored(name: str, interval: Interval | None, truth: Interval | None) -> Figures:
    if interval is None or truth is None:
        return []
    return [
        (f"{name}: error", abs(interval.value - truth.value)),
        (f"{name}: holds, %", interval.lower <= truth.value <= interval.upper),
    ]


def _by_class(window: Window) -> Figures:
    found = []
    for report in window.classes.values():
        if seen := report.observed:
            right = seen.predicted * seen.precision.value if seen.precision else 0.0
            found += _scored("F1 by class", report.f1, seen.f1) * (right + (seen.missed or 0) >= FEWEST_TRUE)
    return found


def _of_errors(case: Case) -> float | None:
    """The AUC of `p_correct`, for telling the examples that are wholly right from the rest."""
    return auc(case.trial.p["headline"][case.chosen], (case.rows.correct == 1) * 1.0)


def figures_of(case: Case) -> Figures:
    window, truth = case.window(), case.rows.accuracy
    band, expected, observed = window.band, window.micro, window.observed_micro
    assert band and expected and observed, "every window has predictions and labels"
    baselines = {"No drop": case.suite.validation.accuracy, "Mean confidence": mean_confidence(case.rows)}
    found = [("True F1", truth)]
    found += [(f"{name}: error", abs(value - truth)) for name, value in baselines.items() if value is not None]
    found += _scored("Headline", band, observed.f1)
    found.append(("Headline: width", band.upper - band.lower))
    found.append(("Headline: interval score", interval_score(band, truth)))
    found += _scored("Precision", expected.precision, observed.precision)
    found += _scored("Recall", expected.recall, observed.recall)
    found += [*_by_class(window), ("AUC of `p_correct`, %", _of_errors(case) or 0.5)]
    reader = case.suite.reader
    from_text = reader.window(summed(reader.terms(case.rows.evidence.text_only())), classes=False)
    return found + _scored("Text alone", from_text.band, observed.f1)


def show(title: str, columns: Mapping[str, Sequence[Figures]]) -> None:
    """Each figure is the mean over a column's windows, in points or percent."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for column, windows in columns.items():
        for name, value in chain(*windows):
            values[name][column].append(100 * value)
    rows = ([name, *(f"{np.mean(own[c]):.1f}" if own[c] else "" for c in columns)] for name, own in values.items())
    table(title, ["", *columns], rows)
