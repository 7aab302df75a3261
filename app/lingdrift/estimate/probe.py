"""An independent judge: a ridge classifier on the encoder's pooled features, solved from sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lingdrift.annotate.annotation import Annotation, Floats
from lingdrift.examples.example import Example
from lingdrift.stats.tally import EMPTY, Table

PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0)  # on standardised features
_FEWEST_ROWS = 20


def observe(examples: Sequence[Example], annotations: Sequence[Annotation]) -> dict[str, Table]:
    """XᵀX, and for each class its count and the sum of its rows."""
    rows = [(e.label, a.encoding.features) for e, a in zip(examples, annotations, strict=True) if e.label is not None]
    if not rows:
        return {"probe_gram": EMPTY, "probe_classes": EMPTY}
    x = np.array([features for _, features in rows], dtype=np.float64)
    return {
        "probe_gram": Table(range(x.shape[1]), x.T @ x),
        "probe_classes": Table([label for label, _ in rows], np.insert(x, 0, 1, axis=1)),
    }


@dataclass(frozen=True)
class Probe:
    weights: Table  # for each class: its intercept, then a weight for each feature

    @classmethod
    def fit(cls, training: Mapping[str, Table], features: Floats, labels: Sequence[str | None]) -> Self:
        """With the strongest penalty that does as well on these held-out rows as any, within chance.

        A stronger penalty carries over to other domains better, which validation cannot show.
        """
        classes, sums = training["probe_classes"]
        counts, rows = sums[:, 0], sums[:, 0].sum()
        if len(classes) < 2 or rows < _FEWEST_ROWS:
            return cls(EMPTY)
        mean = sums[:, 1:].sum(0) / rows
        scatter = training["probe_gram"].values - rows * np.outer(mean, mean)
        scale = np.sqrt(np.maximum(scatter.diagonal(), 0) / rows) + 1e-6
        spectrum, basis = np.linalg.eigh(scatter / np.outer(scale, scale))
        targets = (sums[:, 1:] - np.outer(counts, mean)) / scale @ basis
        candidates = []
        for penalty in PENALTIES:
            slopes = targets / (spectrum + penalty) @ basis.T / scale
            candidates.append(cls(Table(classes, np.column_stack([counts / rows - slopes @ mean, slopes]))))
        known = [row for row, label in enumerate(labels) if label in classes]
        if len(known) < _FEWEST_ROWS:
            return candidates[0]
        truth = [classes.index(labels[row]) for row in known]
        right = [(probe(features[known]).argmax(1) == truth) * 1.0 for probe in candidates]
        best = max(right, key=np.sum)
        return next(
            probe
            for probe, own in zip(candidates, right, strict=True)
            if (best - own).sum() <= 3 * np.sqrt(np.abs(best - own).sum())
        )

    @property
    def classes(self) -> list[str]:
        return list(self.weights.keys)

    def __call__(self, features: Floats) -> Floats:
        if not self.classes:
            return np.zeros((len(features), 0))
        # Not a BLAS product, whose threads would then spin against the encoder's.
        scores: Floats = np.einsum("ij,kj->ik", features, self.weights.values[:, 1:]) + self.weights.values[:, 0]
        return scores
