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
_LEAST_RESPONSE = 0.1  # of the judges' belief in a class, to the class's share
_ROUNDS = 20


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

    def shortfall(self, claimed: float, expected: float, examples: float) -> float:
        """Its share of a window less the `expected` one, if only the mix has changed and the judges' mean is `claimed`.

        Judges understate a change of mix by a known factor (Lipton et al. 2018). A shortfall within chance is ignored.
        """
        if not self.share or (response := (self.claimed - self.claimed_if_not) / self.share) < _LEAST_RESPONSE:
            return 0.0
        share = min(1.0, max(0.0, (claimed - self.claimed_if_not) / response))
        # Of the judges' scatter about the truth, which is all that separates the two shares by chance.
        variance = max(claimed, self.claimed) * (1 - min(claimed, self.claimed)) * max(0.0, 1 - response) / response
        chance = math.sqrt(variance * (1 / examples + self.share / max(self.margins.true, 1.0)))
        return math.copysign(max(0.0, abs(share - expected) - chance), share - expected)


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
    cells: Mapping[tuple[str, str], float], sums: Sums, usual: Mapping[str, ClassUsual], part: float = 1.0
) -> dict[tuple[str, str], float]:
    """The matrix, moved a `part` of the way to the class mix that the judges see. The posterior assumes validation's.

    Rows keep their totals, and columns get new ones, by iterative proportional fitting.
    """
    examples, true = sum(cells.values()), dict[str, float]()
    for (_, column), weight in cells.items():
        true[column] = true.get(column, 0.0) + weight
    changes = [
        part * examples * usual[name].shortfall(CLAIMED[name].read(sums) / examples, count / examples, examples)
        if name in usual
        else 0.0
        for name, count in true.items()
    ]
    if not any(changes):
        return dict(cells)
    row_of, column_of = dict[str, int](), {name: index for index, name in enumerate(true)}
    rows, columns = np.array([(row_of.setdefault(row, len(row_of)), column_of[column]) for row, column in cells]).T
    weights = np.array(list(cells.values())).clip(min=1e-12)
    row_totals, column_totals = np.bincount(rows, weights), np.add(list(true.values()), changes).clip(min=1e-6)
    for _ in range(_ROUNDS):
        weights *= (column_totals / np.bincount(columns, weights))[columns]
        weights *= (row_totals / np.bincount(rows, weights))[rows]
    return dict(zip(cells, weights.tolist(), strict=True))


def new_mix_change(sums: Sums, usual: Mapping[str, ClassUsual], estimate: float) -> tuple[float, float]:
    """What a new mix of the judges' classes does to accuracy: the part that `estimate` lacks, and the whole."""
    pairs = ((row, column) for row in usual for column in usual)
    if not (cells := {pair: weight for pair in pairs if (weight := EXPECTED.cell(sums, *pair)) > 1e-6}):
        return 0.0, 0.0
    before, after = (
        sum(weight for (row, column), weight in matrix.items() if row == column) / sum(cells.values())
        for matrix in (cells, at_new_mix(cells, sums, usual))
    )
    change = after - before
    left = min(2 * abs(change), max(0.0, math.copysign(1, change) * (after - estimate)))
    return math.copysign(left, change), change
