"""One labelled file with every estimator's view of it."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lingdrift.annotate.annotation import Floats, Ints
from lingdrift.estimate.estimators import ESTIMATORS
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.observed import observed_terms
from lingdrift.estimate.statistics import repeats
from lingdrift.estimate.window import WindowEstimator
from lingdrift.examples.result import Window
from lingdrift.examples.targets import Grade
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Terms, summed

HEADLINE = "headline"


class Trial:
    def __init__(self, gauge: WindowEstimator, rows: Labelled) -> None:
        assert gauge.calibration is not None
        self.gauge, self.rows = gauge, rows
        predictions = gauge.calibration.predict(rows.evidence, ESTIMATORS)
        self.terms = gauge.terms(rows.evidence, predictions)
        # An estimator that cannot judge most of the file would be compared on other examples than the rest.
        usable = {name: own.p for name, own in predictions.by_estimator.items() if np.isnan(own.p).mean() < 0.5}
        self.p = {HEADLINE: predictions.headline} | {
            k: np.where(np.isnan(p), np.nanmean(p), p) for k, p in usable.items()
        }

    @cached_property
    def _matrix(self) -> tuple[list[str], sparse.csr_array]:
        names: dict[str, int] = {}
        columns = [names.setdefault(name, len(names)) for terms in self.terms for name in terms]
        rows = np.repeat(np.arange(len(self.terms)), [len(terms) for terms in self.terms])
        return list(names), sparse.csr_array(([v for terms in self.terms for v in terms.values()], (columns, rows)))

    def sums(self, weights: Floats | Ints) -> Terms:
        """Of a resample that has each example `weights` times."""
        names, matrix = self._matrix
        return dict(zip(names, (matrix @ weights).tolist(), strict=True))

    def window(self, chosen: Ints | None = None, *, labels: bool = False) -> Window:
        """Of the examples at these positions, where one may come many times; by default, of all."""
        chosen = np.arange(len(self.rows)) if chosen is None else chosen
        sums = self.sums(np.bincount(chosen, minlength=len(self.rows))) | repeats(chosen.tolist())
        return self.gauge.window(sums | summed(map(self._observed, chosen.tolist() if labels else ())))

    def _observed(self, row: int) -> Terms:
        rows = self.rows
        graded = Grade(float(rows.correct[row]), float(rows.weights[row]))
        return observed_terms(graded, float(self.p[HEADLINE][row]), *rows.answers(row), self.gauge.classes)

    def noise(self) -> float:
        """The standard error that sampling leaves to a calibrated headline."""
        rows, misses = self.rows, self.p[HEADLINE] - self.rows.correct
        return float(np.linalg.norm(rows.weights * (misses - rows.mean(misses))) / max(rows.weights.sum(), 1.0))

    def estimates(self, weights: Floats | Ints) -> dict[str, float]:
        headline = self.gauge.headline(self.sums(weights))
        means = {name: clip(float(p @ weights / weights.sum())) for name, p in self.p.items()}
        own = {name: estimate.accuracy for name, estimate in headline.estimates.items() if name in means}
        return means | own | {HEADLINE: headline.accuracy}
