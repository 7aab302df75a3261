"""The expected confusion matrix: the posterior, added up by predicted class."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.evidence import NO_CLASS, Evidence, Labelled
from lingdrift.estimate.posterior.model import Beliefs
from lingdrift.estimate.statistics import OTHER
from lingdrift.stats.sums import Confusion, Counts, Sums, Terms, summed

EXPECTED = Confusion("expected")
CLAIMED = Counts("claimed")  # by class: the judges' own belief, which a broken model cannot sway
_CLASSES_KEPT = 3  # an example's belief is kept for this many classes, besides the predicted one
_NEGLIGIBLE = 0.02  # as a part of the belief that is being shared out
_MOST_REWEIGHTING = 8.0
_FULL = 0.75  # under 1, because a row's total also holds its most certain examples, which a new prior hardly moves


class Margins(NamedTuple):
    """One class's part in a confusion matrix."""

    right: float
    predicted: float
    true: float


class ClassUsual(BaseModel):
    """One class on validation. The counts are expected ones, so that they compare with a window's."""

    margins: Margins
    share: float  # of the true classes
    claimed: float  # the mean of the judges' belief in it
    claimed_if_not: float  # the same, on the examples of other classes

    def share_claimed(self, claimed: float, examples: float) -> float:
        """Its share of a window that differs from validation only in its mix, and where the judges' mean is `claimed`.

        Judges understate a change of mix by a known factor (Lipton et al. 2018). A change within chance is ignored.
        """
        if self.claimed - self.claimed_if_not < 0.1 * self.share or not self.share:
            return self.share
        change, spread = claimed - self.claimed, self.claimed * (1 - self.claimed)
        chance = math.sqrt(spread * (1 / examples + self.share / max(self.margins.true, 1.0)))
        change = math.copysign(max(0.0, abs(change) - chance), change)
        return min(1.0, max(0.0, self.share * (1 + change / (self.claimed - self.claimed_if_not))))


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


def margins_of(cells: Mapping[tuple[str, str], float]) -> dict[str, Margins]:
    predicted, true = dict[str, float](), dict[str, float]()
    for (row, column), weight in cells.items():
        predicted[row], true[column] = predicted.get(row, 0.0) + weight, true.get(column, 0.0) + weight
    return {
        name: Margins(cells.get((name, name), 0.0), predicted.get(name, 0.0), true.get(name, 0.0))
        for name in predicted | true
        if name != OTHER
    }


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


def at_new_mix(
    cells: Mapping[tuple[str, str], float], sums: Sums, usual: Mapping[str, ClassUsual], strength: float = _FULL
) -> dict[tuple[str, str], float]:
    """The matrix as it would be if the judges' classes showed a new mix, which the posterior does not assume."""
    examples = sum(cells.values())
    weights = {}
    for name, before in usual.items():
        share = before.share_claimed(CLAIMED[name].read(sums) / examples, examples)
        weights[name] = min(
            _MOST_REWEIGHTING, max(1 / _MOST_REWEIGHTING, share / before.share if before.share else 1.0)
        )
    moved = {cell: weight * weights.get(cell[1], 1.0) ** strength for cell, weight in cells.items()}
    before_rows, after_rows = dict[str, float](), dict[str, float]()
    for cell, weight in cells.items():
        before_rows[cell[0]] = before_rows.get(cell[0], 0.0) + weight
        after_rows[cell[0]] = after_rows.get(cell[0], 0.0) + moved[cell]
    return {cell: weight * before_rows[cell[0]] / after_rows[cell[0]] for cell, weight in moved.items()}


def new_mix_change(sums: Sums, usual: Mapping[str, ClassUsual]) -> float:
    """What `at_new_mix` does to accuracy."""
    cells = {
        (row, column): weight
        for row in usual
        for column in usual
        if (weight := EXPECTED.cell(sums, row, column)) > 1e-6
    }
    if not cells:
        return 0.0
    moved = at_new_mix(cells, sums, usual)
    return sum(moved[cell] - weight for cell, weight in cells.items() if cell[0] == cell[1]) / sum(cells.values())
