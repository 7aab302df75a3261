from typing import ClassVar

import numpy as np
import pytest

import lingdrift
from lingdrift.estimate.estimator import Assessment, Estimator
from lingdrift.estimate.estimators import ESTIMATORS, EstimatorEntry
from lingdrift.estimate.judges.judge import Judge
from lingdrift.stats.sums import Sum
from lingdrift.stats.tally import Table
from tests.support import corpus, processes

SEEN = Sum("toy:seen")


class Counter(Judge):
    """Says of every text how many rows training had."""

    name = "counter"

    def __init__(self, rows):
        self.rows = rows

    @classmethod
    def observe(cls, rows):
        return {"counter": Table.ones([0] * len(rows.labels))}

    @classmethod
    def load(cls, tables):
        return cls(tables["counter"].values[0, 0]) if "counter" in tables else None

    def __call__(self, vectors):
        return np.full((len(vectors), 1), self.rows)


class Toy(Estimator):
    tag: ClassVar[str] = "toy"
    judges: ClassVar = (Counter,)

    validated: int

    @classmethod
    def fit(cls, validation):
        return cls(validated=len(validation))

    def predict(self, evidence):
        return evidence.judged["counter"][:, 0] / 1000

    def assess(self, evidence):
        return Assessment(self.predict(evidence), [SEEN.of() for _ in range(len(evidence))])

    def estimate(self, sums, examples, mean):
        return mean + SEEN.read(sums) / 1000


@pytest.mark.slow
def test_an_estimator_from_outside_is_in_windows_metrics_and_backtests(monkeypatch, tmp_path, annotator):
    monkeypatch.setitem(ESTIMATORS, "toy", EstimatorEntry(Toy, live=True))
    path, rows = tmp_path / "films", corpus.reviews(40, 9)
    profile = lingdrift.build(corpus.reviews(200, 1), corpus.reviews(150, 2), out=path, annotator=annotator)
    assert profile.manifest.calibration.estimators["toy"].validated == profile.manifest.validation.labelled
    assert lingdrift.Scorer(profile, annotator).summarize(rows).estimates["toy"] == pytest.approx(0.24)
    assert lingdrift.backtest(path, {"a": rows}).domains[0].estimates["toy"] == pytest.approx(0.24)
    with processes.serving(path, tmp_path / "state.db", annotator) as http:
        assert http.post("/score/batch", json={"examples": rows}).is_success
        (line,) = [each for each in http.get("/metrics").text.splitlines() if '"toy"' in each and "last_1000" in each]
        assert float(line.split()[-1]) == pytest.approx(0.24)
    monkeypatch.delitem(ESTIMATORS, "toy")
    with pytest.raises(lingdrift.ProfileError, match="the estimator toy"):
        lingdrift.Profile.load(path)
