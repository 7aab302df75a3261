"""Choosing the posterior's constants on some windows, so that they can be tested on others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.suites import FAMILIES, Suite, with_evidence
from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.posterior.estimator import Posterior
from lingdrift.estimate.posterior.headline import Constants, Discounts, Doubts, Signals
from lingdrift.estimate.statistics import P_CORRECT
from lingdrift.estimate.window import WindowEstimator
from lingdrift.examples.result import Interval
from lingdrift.stats.intervals import Z90
from lingdrift.stats.sums import Terms, summed

MISS_COST = 100  # five times the interval score's own: a band that just fits some tasks is too narrow for the next
_SENTIMENT_WEIGHT = 1.5  # each of its four groups counts as this many families, since its errors are so much smaller


@dataclass(frozen=True)
class Case:
    """One target domain as one window."""

    suite: Suite
    target: str
    gauge: WindowEstimator
    rows: Labelled
    sums: Terms

    @property
    def group(self) -> str:
        return self.suite.group(self.target)

    @property
    def truth(self) -> float:
        return float(self.rows.correct.mean())

    @property
    def posterior(self) -> Posterior:
        assert self.gauge.calibration is not None
        posterior = self.gauge.calibration.estimators["posterior"]
        assert isinstance(posterior, Posterior)
        return posterior

    def signals(self) -> tuple[Signals, float]:
        """The posterior's signals, and the window's sampling error, which no constant affects."""
        headline = self.gauge.headline(self.sums)
        mean = P_CORRECT.read(self.sums) / len(self.rows)
        return self.posterior.signals(headline.situation, len(self.rows), mean), self.gauge.error(headline).noise


def cases_of(suites: Sequence[Suite], level: str = "everything") -> list[Case]:
    cases = []
    for suite in suites:
        gauge = suite.gauge(level if level in ("no judges", "format 1") else "everything")
        for target, rows in suite.targets.items():
            rows = with_evidence(rows, level)
            cases.append(Case(suite, target, gauge, rows, summed(gauge.terms(rows.evidence))))
    return cases


def interval_score(lower: Floats, upper: Floats, truth: Floats) -> Floats:
    """Gneiting and Raftery (2007), for a 90% interval."""
    score: Floats = upper - lower + 20 * (np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0))
    return score


def band_cost(band: Interval, truth: float) -> float:
    """The interval score, with the higher cost of a miss by which constants are chosen."""
    return band.upper - band.lower + MISS_COST * max(0, band.lower - truth, truth - band.upper)


def choose(cases: Sequence[Case]) -> Constants:
    """The discounts with the least mean absolute error, then the doubts with the least interval score."""
    signals, noise = zip(*(case.signals() for case in cases), strict=True)
    sizes = Counter(case.group for case in cases)
    weights = np.array([(1 if case.group in FAMILIES else _SENTIMENT_WEIGHT) / sizes[case.group] for case in cases])
    truth, start = np.array([case.truth for case in cases]), np.array([each.start for each in signals])
    discounts = np.array([np.multiply(each.weight, each.discounts) for each in signals])

    def error(costs: Floats) -> float:
        return float(weights @ np.hypot(start - discounts @ costs - truth, 0.005))

    costs = minimize(error, np.full(len(Discounts._fields), 0.1), bounds=[(0, 1)] * len(Discounts._fields)).x
    estimate = start - discounts @ costs
    new_mix = np.array([each.new_mix for each in signals]) / Z90

    def side(sign: int, signs: Floats, fixed: Floats) -> list[float]:
        """The interval score is a sum of one loss for each end, which is smoothed here to help the solver."""
        scale = 0.01 / (signs**2).max(0)
        fixed = fixed**2 + np.square(noise) + np.maximum(sign * new_mix, 0) ** 2

        def loss(x: Floats) -> float:
            reach = Z90 * np.sqrt(fixed + signs**2 @ (x * scale))
            miss = 0.01 * np.logaddexp(0, (sign * (truth - estimate) - reach) / 0.01)
            return float(weights @ (reach + MISS_COST * miss))

        fitted = minimize(loss, np.full(len(scale), 0.5), bounds=[(0, 1000)] * len(scale)).x
        return [round(float(value), 2) for value in np.sqrt(fitted * scale)]

    change = estimate - np.array([each.usual for each in signals])
    down = side(-1, np.array([each.doubts for each in signals]), np.zeros(len(cases)))
    (up,) = side(1, change[:, None], (start - estimate) / Z90)
    return Constants(Discounts(*costs.round(2).tolist()), Doubts(*down), up)
