"""Ridge classifiers on an encoder's pooled vectors, solved from sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.judges.judge import Judge, Lesson, Vectors
from lingdrift.stats.products import product
from lingdrift.stats.tally import EMPTY, Table

PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0)  # on standardised features
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Probe(Judge):
    name: ClassVar[str] = "probe"

    weights: Table  # for each class: its intercept, then a weight for each feature

    @staticmethod
    def inputs(vectors: Vectors) -> Floats | None:
        return vectors.features

    @classmethod
    def observe(cls, lesson: Lesson) -> dict[str, Table]:
        """XᵀX, and for each class its count and the sum of its rows."""
        rows = [row for row, label in enumerate(lesson.labels) if label is not None]
        if not rows or (inputs := cls.inputs(lesson.vectors)) is None:
            return {f"{cls.name}_gram": EMPTY, f"{cls.name}_classes": EMPTY}
        x = inputs[rows].astype(np.float64)
        return {
            f"{cls.name}_gram": Table(range(x.shape[1]), x.T @ x),
            f"{cls.name}_classes": Table([lesson.labels[row] for row in rows], np.insert(x, 0, 1, axis=1)),
        }

    @classmethod
    def fit(cls, training: Mapping[str, Table], held_out: Vectors, labels: Sequence[str | None]) -> dict[str, Table]:
        """With the strongest penalty that does as well on these held-out rows as any, within chance.

        A stronger penalty carries over to other domains better, which validation cannot show.
        """
        classes, sums = training.get(f"{cls.name}_classes", EMPTY)
        counts, rows = sums[:, 0], sums[:, 0].sum()
        if len(classes) < 2 or rows < _FEWEST_ROWS:
            return {cls.name: EMPTY}
        mean = sums[:, 1:].sum(0) / rows
        scatter = training[f"{cls.name}_gram"].values - rows * np.outer(mean, mean)
        scale = np.sqrt(np.maximum(scatter.diagonal(), 0) / rows) + 1e-6
        spectrum, basis = np.linalg.eigh(scatter / np.outer(scale, scale))
        targets = (sums[:, 1:] - np.outer(counts, mean)) / scale @ basis
        candidates = []
        for penalty in PENALTIES:
            slopes = targets / (spectrum + penalty) @ basis.T / scale
            candidates.append(cls(Table(classes, np.column_stack([counts / rows - slopes @ mean, slopes]))))
        known = [row for row, label in enumerate(labels) if label in classes]
        if len(known) < _FEWEST_ROWS:
            return {cls.name: candidates[0].weights}
        truth = [classes.index(labels[row]) for row in known]
        right = [(probe(held_out[known]).argmax(1) == truth) * 1.0 for probe in candidates]
        best = max(right, key=np.sum)
        chosen = next(
            probe
            for probe, own in zip(candidates, right, strict=True)
            if (best - own).sum() <= 3 * np.sqrt(np.abs(best - own).sum())
        )
        return {cls.name: chosen.weights}

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        weights = tables.get(cls.name, EMPTY)
        return cls(weights) if len(weights.keys) else None

    def __call__(self, vectors: Vectors) -> Floats:
        inputs, weights = self.inputs(vectors), self.weights.values
        assert inputs is not None
        scores: Floats = product(inputs, weights[:, 1:]) + weights[:, 0]
        return scores


class SentenceProbe(Probe):
    name: ClassVar[str] = "sentence_probe"

    @staticmethod
    def inputs(vectors: Vectors) -> Floats | None:
        return vectors.sentences
