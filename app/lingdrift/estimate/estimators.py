"""The estimators. One that is listed here is fitted, stored and backtested; a live one is in every window."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from lingdrift.drift.baselines import FINE_TUNED, MODEL_AGNOSTIC
from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.confidence import Atc, Cbpe, Doc
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.linguistic import DriftRegression
from lingdrift.estimate.second_opinion import SecondOpinion


class Kind(NamedTuple):
    stored_as: type[BaseModel]
    fit: Callable[[Labelled], Any]  # an Estimator, or None if validation lacks what it needs
    live: bool = False


def _regression(*inputs: str, live: bool = False) -> Kind:
    fit = partial(DriftRegression.fit, inputs=inputs, needs_every_input=FINE_TUNED in inputs)
    return Kind(DriftRegression, fit, live)


ESTIMATORS = {
    "linguistic": _regression(*DIMENSIONS, live=True),
    "cbpe": Kind(Cbpe, Cbpe.fit, live=True),
    "second_opinion": Kind(SecondOpinion, SecondOpinion.fit, live=True),
    "atc": Kind(Atc, Atc.fit),
    "doc": Kind(Doc, Doc.fit),
    **{name: _regression(name) for name in (*DIMENSIONS, *MODEL_AGNOSTIC, FINE_TUNED)},
    "baselines_combined": _regression(*MODEL_AGNOSTIC),
}
LIVE = tuple(name for name, kind in ESTIMATORS.items() if kind.live)
