"""The estimators that every task has. Each is fitted, stored and backtested, and a live one is in every window."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lingdrift.drift.baselines import FINE_TUNED, MODEL_AGNOSTIC
from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.confidence import Atc, Cbpe, Doc
from lingdrift.estimate.estimator import Estimator
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.format1.second_opinion import SecondOpinion
from lingdrift.estimate.from_text import FromText
from lingdrift.estimate.linguistic import DriftRegression, Linguistic


class EstimatorEntry(NamedTuple):
    kind: type[Estimator]
    live: bool = False
    tier: str | None = None  # what a result calls it, if it may give the headline; later entries are preferred
    fit: Callable[[Labelled], Estimator | None] | None = None  # in place of the kind's own


def _regression(*inputs: str) -> EstimatorEntry:
    return EstimatorEntry(DriftRegression, fit=partial(DriftRegression.fit, inputs=inputs))


ESTIMATORS = {
    "linguistic": EstimatorEntry(Linguistic, live=True),
    "from_text": EstimatorEntry(FromText, tier="linguistic"),
    "cbpe": EstimatorEntry(Cbpe, live=True, tier="cbpe"),
    "second_opinion": EstimatorEntry(SecondOpinion, live=True, tier="second_opinion"),
    "atc": EstimatorEntry(Atc),
    "doc": EstimatorEntry(Doc),
    **{name: _regression(name) for name in (*DIMENSIONS, *MODEL_AGNOSTIC, FINE_TUNED)},
    "baselines_combined": _regression(*MODEL_AGNOSTIC),
}
