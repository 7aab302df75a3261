"""Where the errors are, and whether `p_correct` knows it: by class, length and drift."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.evaluate.findings import Slice
from lingdrift.evaluate.trial import HEADLINE, Trial

_PERCENTILES = (0, 25, 50, 75, 95, 100)


def error_analysis(trials: Sequence[Trial], lengths: Floats) -> dict[str, list[Slice]]:
    gauge = trials[0].gauge
    correct = np.concatenate([trial.rows.correct for trial in trials])
    p = np.concatenate([trial.p[HEADLINE] for trial in trials])
    labels = np.concatenate([trial.rows.labels for trial in trials])
    predicted = np.concatenate([trial.rows.evidence.predicted for trial in trials])
    edges = np.unique([0, *np.quantile(lengths, [0.25, 0.5, 0.75]).astype(int) + 1, int(lengths.max()) + 1])
    groups: dict[str, dict[str, Bools]] = {
        "true class": {name: labels == index for index, name in enumerate(gauge.classes)},
        "predicted class": {name: predicted == index for index, name in enumerate(gauge.classes)},
        "length": {f"{a} to {b - 1} words": (lengths >= a) & (lengths < b) for a, b in pairwise(edges)},
    }
    for name, spread in gauge.normal.drift.items():
        scores = np.concatenate([trial.rows.evidence.scores[name] for trial in trials])
        quarter = np.searchsorted(np.percentile(spread.quantiles, _PERCENTILES[1:-1]), scores)
        groups[f"{name} drift"] = {
            f"percentile {a} to {b}": (quarter == index) & ~np.isnan(scores)
            for index, (a, b) in enumerate(pairwise(_PERCENTILES))
        } | {"undefined": np.isnan(scores)}
    return {
        title: [
            Slice(name=name, examples=rows.sum(), accuracy=correct[rows].mean(), mean_p_correct=p[rows].mean())
            for name, rows in masks.items()
            if rows.any()
        ]
        for title, masks in groups.items()
    }
