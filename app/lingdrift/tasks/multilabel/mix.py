"""What a new mix of labels does to a multi-label model, beyond what the beliefs show.

The beliefs keep validation's base rates. So when a label that is hard to tell doubles, its expected count rises by
much less than that. Validation shows by how much, and how far the beliefs are then out, for any new weights on the
labels. A window's weights are estimated from its expected counts, as in Lipton et al. (2018), and shrunk towards
no change by a prior whose spread is fitted to the window.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import Margins
from lingdrift.estimate.estimator import stored_as
from lingdrift.estimate.evidence import Labelled
from lingdrift.examples.targets import classes_in
from lingdrift.tasks.sets.candidates import Candidates
from lingdrift.tasks.sets.model import ItemBeliefs
from lingdrift.tasks.sets.terms import listed_by_class

_MOST_LABELS = 50
_VARIANCES = np.append(0, np.geomspace(0.05, 10, 30) ** 2)  # of the weights, to choose from
_CHANCE = 2.0  # the fall in deviance that a new mix must bring


def _deviation_of_f1(validation: Labelled) -> float:
    """The standard deviation of the true F1, where the labels' weights have one of 1."""
    pulls = validation.weights * (validation.correct - validation.accuracy) / validation.weights.mean()
    return float(np.linalg.norm(pulls @ _row_weights(_truth(validation))))


def _truth(validation: Labelled) -> Floats:
    assert validation.truth is not None
    return np.array([np.isin(validation.evidence.classes, classes_in(label)) for label in validation.truth], float)


def _row_weights(truth: Floats) -> Floats:
    """How each row's share of the whole moves with each label's weight."""
    shares: Floats = truth / truth.sum(1, keepdims=True).clip(min=1) / len(truth)
    centred: Floats = shares - shares.mean(0)
    return centred


class Mix(BaseModel, populate_by_name=True):
    """Its patterns are the changes of weights whose effects on the expected counts are uncorrelated."""

    labels: list[str]
    rows: int
    usual: list[float]  # each label's expected count for one example
    readers: list[list[float]]  # from those counts to each pattern, with a sampling variance of 1
    strengths: list[float]  # how far each pattern moves its reading
    effects: list[list[float]]  # of each pattern: on each label's right items, then on its true ones
    f1_deviation: float = stored_as("swing")  # the standard deviation of F1 over other mixes

    @classmethod
    def fit(cls, validation: Labelled, found: Candidates, beliefs: ItemBeliefs) -> Self:
        names, n, known = validation.evidence.classes, len(validation), found.classes >= 0
        truth = _truth(validation)
        common = np.argsort(-truth.sum(0), kind="stable")[:_MOST_LABELS]

        def by_label(values: Floats) -> Floats:
            table = np.zeros(truth.shape)
            table[found.rows[known], found.classes[known]] = values[known]
            return table[:, common]

        seen, missing = by_label(beliefs.p * listed_by_class(found, beliefs)), truth[:, common] - by_label(beliefs.p)
        weights = _row_weights(truth)[:, common]
        variances, axes = np.linalg.eigh(np.cov(seen.T) + np.eye(len(common)) * 2 / n)
        whitening = axes / np.sqrt(variances)
        patterns, strengths, readers = np.linalg.svd(weights.T @ seen @ whitening)
        misses = np.hstack([missing * by_label(found.predicted * 1.0), missing])
        return cls(
            labels=[names[at] for at in common.tolist()],
            rows=n,
            usual=seen.mean(0).tolist(),
            readers=(readers @ whitening.T).round(6).tolist(),
            strengths=strengths.tolist(),
            effects=(patterns.T @ weights.T @ misses).round(7).tolist(),
            f1_deviation=_deviation_of_f1(validation),
        )

    @cached_property
    def _arrays(self) -> Sequence[Floats]:
        return [np.array(each) for each in (self.usual, self.readers, self.strengths, self.effects)]

    def changes(self, listed: Mapping[str, Margins], examples: float, distinct: float) -> Floats:
        """To the right and the true items of each of `listed`, in so many examples, worth `distinct` as evidence."""
        usual, readers, strengths, effects = self._arrays
        seen = np.array([listed[name].true if name in listed else 0.0 for name in self.labels])
        readings, noise = readers @ (seen / examples - usual), 1 / distinct + 1 / self.rows
        spreads = noise + np.outer(_VARIANCES, strengths**2)
        best = ((np.log(spreads) + readings**2 / spreads).sum(1) + _CHANCE * (_VARIANCES > 0)).argmin()
        moved = examples * (_VARIANCES[best] * strengths / spreads[best] * readings) @ effects
        by_label = dict(zip(self.labels, moved.reshape(2, -1).T.tolist(), strict=True))
        return np.array([by_label.get(name, (0.0, 0.0)) for name in listed])
