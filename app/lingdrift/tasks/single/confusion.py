"""The posterior's confusion matrix: its terms, and how it is moved to a new mix of classes or a new accuracy."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Floats, Ints
from lingdrift.estimate.confusion import (
    CLAIMED,
    EXPECTED,
    ClassUsual,
    Margins,
    margins_of,
    right_by_class,
)
from lingdrift.estimate.evidence import NO_CLASS, Evidence, Labelled
from lingdrift.estimate.statistics import OTHER
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Sums, Terms, summed
from lingdrift.tasks.single.posterior import Beliefs
from lingdrift.window.readings import PREDICTED_AS, RIGHT, TRUE

_CLASSES_KEPT = 3  # an example's belief is kept for this many classes, besides the predicted one
_NEGLIGIBLE = 0.02  # as a part of the belief that is being shared out
_ROUNDS = 20


def class_terms(evidence: Evidence, beliefs: Beliefs) -> list[Terms]:
    """For each example with a prediction: its row of the matrix, and the judges' likeliest classes."""
    names, chosen = evidence.classes, evidence.predicted
    others = np.where(np.arange(len(names)) == chosen[:, None], 0.0, beliefs.known)
    rows: list[Terms] = []
    parts = zip(chosen.tolist(), _likeliest(others), _likeliest(beliefs.of_judges), strict=True)
    for index, (predicted, alternatives, claims) in enumerate(parts):
        row: Terms = {}
        if predicted != NO_CLASS:
            name = names[predicted] if predicted >= 0 else OTHER
            if predicted >= 0:
                row |= EXPECTED.of(name, name, float(beliefs.known[index, predicted]))
            if unknown := float(beliefs.unknown[index]):
                row |= EXPECTED.of(name, OTHER, unknown)
            for column, belief in alternatives:
                row |= EXPECTED.of(name, names[column], belief)
            for column, belief in claims:
                row |= CLAIMED[names[column]].of(belief)
        rows.append(row)
    return rows


def _likeliest(beliefs: Floats) -> list[list[tuple[int, float]]]:
    """Each row's largest few, scaled up to the row's sum. Of two classes both are kept, since one may be rare."""
    columns = np.argsort(-beliefs, axis=1, kind="stable")[:, :_CLASSES_KEPT]
    kept, total = np.take_along_axis(beliefs, columns, 1), beliefs.sum(1, keepdims=True)
    if beliefs.shape[1] > 2:
        kept[:, 1:] *= kept[:, 1:] >= _NEGLIGIBLE * total
        kept *= total / kept.sum(1, keepdims=True).clip(min=1e-300)
    pairs = zip(columns.tolist(), kept.tolist(), strict=True)
    return [[(column, value) for column, value in zip(*pair, strict=True) if value > 0] for pair in pairs]


def fit_usual(validation: Labelled, beliefs: Beliefs) -> dict[str, ClassUsual]:
    evidence = validation.evidence
    terms = class_terms(evidence, beliefs)
    margins, seen = margins_of(EXPECTED.read(summed(terms))), evidence.predicted != NO_CLASS
    truth = np.where(
        validation.labels[:, None] >= 0, validation.labels[:, None] == range(len(evidence.classes)), beliefs.known
    )
    claims = np.zeros_like(beliefs.of_judges)
    for row, own in zip(claims, _likeliest(beliefs.of_judges), strict=True):
        row[[column for column, _ in own]] = [belief for _, belief in own]
    claims, rest = claims[seen], 1 - truth[seen]
    return {
        name: ClassUsual(
            margins=margins.get(name, Margins(0.0, 0.0, 0.0)),
            share=1 - rest[:, column].mean(),
            claimed=claims[:, column].mean(),
            claimed_if_not=claims[:, column] @ rest[:, column] / max(rest[:, column].sum(), 1e-9),
        )
        for column, name in enumerate(evidence.classes)
    }


def shares_at_new_mix(
    sums: Sums, usual: Mapping[str, ClassUsual], seen: Floats, examples: float, texts: float
) -> Floats:
    """The classes' true shares if only their mix has changed. They stay as `seen` where chance explains the gap."""
    moves = [
        own.shortfall(claimed / examples, share, texts)
        for own, claimed, share in zip(usual.values(), CLAIMED.each(sums, usual), seen.tolist(), strict=True)
    ]
    shares: Floats = (seen + moves).clip(min=0)
    return shares * float(seen.sum() / max(shares.sum(), 1e-9))


class ConfusionMatrix(NamedTuple):
    """A sparse confusion matrix. Its last row and column are for all the classes that the profile lacks."""

    rows: Ints
    columns: Ints
    counts: Floats
    size: int

    @classmethod
    def of(cls, sums: Sums, classes: Sequence[str]) -> "ConfusionMatrix":
        index, cells = {name: at for at, name in enumerate((*classes, OTHER))}, EXPECTED.read(sums)
        rows, columns = np.fromiter(map(index.__getitem__, chain.from_iterable(cells)), int).reshape(-1, 2).T
        return cls(rows, columns, np.array(list(cells.values())).clip(min=1e-12), len(index))

    def by_row(self, values: Floats) -> Floats:
        return np.bincount(self.rows, values, self.size).astype(float)

    @property
    def true(self) -> Floats:
        return np.bincount(self.columns, self.counts, self.size).astype(float)

    def with_true(self, true: Floats) -> "ConfusionMatrix":
        """Rows keep their totals, and columns get these, by iterative proportional fitting."""
        counts, predicted = self.counts.copy(), self.by_row(self.counts)
        for _ in range(_ROUNDS):
            counts *= (true.clip(min=1e-6) / np.bincount(self.columns, counts, self.size).clip(min=1e-300))[
                self.columns
            ]
            counts *= (predicted / self.by_row(counts).clip(min=1e-300))[self.rows]
        return self._replace(counts=counts)

    def with_right(self, total: float) -> Floats:
        """A reading's counts, once every row has been moved so that `total` predictions are right."""
        diagonal = (self.rows == self.columns) & (self.rows < self.size - 1)
        right, predicted = self.by_row(self.counts * diagonal), self.by_row(self.counts)
        moved = np.append(right_by_class(right[:-1], predicted[:-1], total), 0.0)
        wrong = self.counts * ~diagonal * ((predicted - moved) / (predicted - right).clip(min=1e-9))[self.rows]
        return np.column_stack([moved, predicted, moved + np.bincount(self.columns, wrong, self.size), 0 * moved])

    def without_unseen(self, counts: Floats, share: float) -> Floats:
        """With this share of the right predictions taken for texts of no known class, where novel texts go."""
        right, novel = counts[:, RIGHT], self.by_row(self.counts * (self.columns == self.size - 1))
        lost = right - right_by_class(
            right - np.minimum(0.8 * right, share * right.sum() * novel / max(novel[:-1].sum(), 1e-9)),
            right,
            (1 - share) * right.sum(),
        )
        changed = counts + np.outer(lost, [-1, 0, -1, 1])
        changed[-1, TRUE] += lost.sum()
        return changed


def unnoticed(counts: Floats, usual: Sequence[ClassUsual]) -> Floats:
    """If the rarer of two classes is as common as ever, with as many false alarms, and the judges miss it too."""
    row, before = min(enumerate(usual), key=lambda pair: pair[1].share)
    right, predicted, seen, _ = counts[row]
    true = before.share * counts[:, PREDICTED_AS].sum()
    due = Margins(*(count * true / max(before.margins.true, 1e-9) for count in before.margins))
    false_alarms = due.predicted - due.right
    least = max(0.0, predicted - false_alarms - Z90 * math.sqrt(false_alarms))
    # Brought in gradually, so that a chance dip in the predictions hardly counts.
    weight = clip((due.predicted - predicted) / (2 * math.sqrt(due.predicted) + 1e-9))
    changed = counts.copy()
    changed[row] += weight * np.array([min(least, right) - right, 0, max(true, seen) - seen, 0])
    return changed
