"""An example's part in a window. Every figure of a window derives from sums of these, so buckets merge.

The names are stored in monitor state: add to them freely, but never change what one means.
"""

import math
from collections.abc import Sequence

from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.calibration import Calibration, Predictions
from lingdrift.estimate.estimators import LIVE
from lingdrift.estimate.evidence import NO_CLASS, Evidence
from lingdrift.estimate.statistics import OTHER
from lingdrift.stats.sums import Sums, Terms


def example_terms(
    evidence: Evidence, classes: Sequence[str], calibration: Calibration | None, predictions: Predictions | None
) -> list[Terms]:
    columns = {f"drift:{name}": evidence.scores[name] for name in DIMENSIONS}
    rows: list[Terms] = [{"n": 1.0} for _ in range(len(evidence))]
    for row, chosen in zip(rows, evidence.predicted.tolist(), strict=True):
        if chosen != NO_CLASS:
            row[f"class:{classes[chosen] if chosen >= 0 else OTHER}"] = 1.0
    if calibration and predictions:
        paper, p = calibration.estimators["linguistic"], predictions.headline
        columns |= {
            f"estimate:{name}": predictions.by_estimator[name] for name in LIVE if name in calibration.estimators
        }
        columns |= {f"part:{name}": part for name, part in zip(paper.inputs, paper.parts(evidence).T, strict=True)}
        for row, tier, value in zip(rows, predictions.tier, p.tolist(), strict=True):
            row.update({"p": value, "variance": round(value * (1 - value), 7), f"tier:{tier}": 1.0})
        if calibration.second_opinion:
            for row, more in zip(rows, calibration.second_opinion.terms(evidence), strict=True):
                row.update(more)
    for name, column in columns.items():
        counted = None if name.startswith("part:") else f"n:{name.partition(':')[2]}"
        for row, value in zip(rows, column.round(9).tolist(), strict=True):
            if not math.isnan(value):
                row[name] = value
                if counted:
                    row[counted] = 1.0
    return rows


def label_terms(outcome: float | None, p: float | None, sample: str | None) -> Terms:
    """`sample` is "random" for a label marked so, "drawn" for one that answers the review sample, else None."""
    if outcome is None:
        return {}
    terms = {"labelled": 1.0, "right": outcome}
    if p is not None:
        terms["labelled:p"] = p
    if sample:
        f = p or 0.0
        moments = {"n": 1.0, "y": outcome, "p": f, "yy": outcome * outcome, "pp": f * f, "yp": outcome * f}
        terms |= {f"{sample}:{name}": value for name, value in moments.items()}
    return terms


def group(sums: Sums, prefix: str) -> Terms:
    """The sums whose names start with `prefix:`, without it."""
    return {name[len(prefix) + 1 :]: value for name, value in sums.items() if name.startswith(f"{prefix}:")}


def mean(sums: Sums, kind: str, name: str) -> float | None:
    count = round(sums.get(f"n:{name}", 0))
    return sums[f"{kind}:{name}"] / count if count else None
