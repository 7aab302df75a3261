"""Where the errors are, and whether `p_correct` knows it: by class, length and drift."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.evaluate.findings import ErrorGroup
from lingdrift.evaluate.trial import HEADLINE, Trial
from lingdrift.examples.targets import Target, classes_in

_PERCENTILES = (0, 25, 50, 75, 95, 100)


def error_analysis(trials: Sequence[Trial], lengths: Floats) -> dict[str, list[ErrorGroup]]:
    reader = trials[0].reader
    correct = np.concatenate([trial.rows.correct for trial in trials])
    p = np.concatenate([trial.p[HEADLINE] for trial in trials])
    weights = np.concatenate([trial.rows.weights for trial in trials])
    predicted, labels = zip(
        *(trial.rows.answers(row) for trial in trials for row in range(len(trial.rows))), strict=True
    )
    edges = np.unique([0, *np.quantile(lengths, [0.25, 0.5, 0.75]).astype(int) + 1, int(lengths.max()) + 1])
    groups: dict[str, dict[str, Bools]] = {
        "true class": _holding(labels, reader.classes),
        "predicted class": _holding(predicted, reader.classes),
        "length": {f"{a} to {b - 1} words": (lengths >= a) & (lengths < b) for a, b in pairwise(edges)},
    }
    for name, spread in reader.normal.drift.items():
        scores = np.concatenate([trial.rows.evidence.scores[name] for trial in trials])
        quarter = np.searchsorted(np.percentile(spread.quantiles, _PERCENTILES[1:-1]), scores)
        groups[f"{name} drift"] = {
            f"percentile {a} to {b}": (quarter == index) & ~np.isnan(scores)
            for index, (a, b) in enumerate(pairwise(_PERCENTILES))
        } | {"undefined": np.isnan(scores)}

    def sliced(name: str, rows: Bools) -> ErrorGroup:
        accuracy, mean_p = (np.average(each[rows], weights=weights[rows]) for each in (correct, p))
        return ErrorGroup(name=name, examples=rows.sum(), accuracy=accuracy, mean_p_correct=mean_p)

    return {
        title: [sliced(name, rows) for name, rows in masks.items() if weights[rows].any()]
        for title, masks in groups.items()
    }


def _holding(targets: Sequence[Target | None], classes: Sequence[str]) -> dict[str, Bools]:
    """For each class, which of the targets are of it, or have an item of it."""
    masks = {name: np.zeros(len(targets), bool) for name in classes}
    for row, target in enumerate(targets):
        for name in masks.keys() & classes_in(target):
            masks[name][row] = True
    return masks
