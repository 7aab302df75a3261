"""The posterior's confusion matrix: its terms, and how it is moved to a new mix of classes and to the headline."""

import math
from collections.abc import Mapping

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import (
    CLAIMED,
    EXPECTED,
    Cells,
    ClassUsual,
    Margins,
    Matrix,
    margins_of,
    precisions_for,
)
from lingdrift.estimate.evidence import NO_CLASS, Evidence, Labelled
from lingdrift.estimate.posterior.model import Beliefs
from lingdrift.estimate.statistics import OTHER
from lingdrift.stats.intervals import Z90
from lingdrift.stats.sums import Sums, Terms, summed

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


def at_new_mix(cells: Cells, sums: Sums, usual: Mapping[str, ClassUsual], part: float = 1.0) -> Cells:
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


def matrix_of(sums: Sums, usual: Mapping[str, ClassUsual], accuracy: float, strangers: float, at_home: float) -> Matrix:
    """`strangers` is the share that was discounted as of no known class, and `at_home` that of the training domain."""
    if not (plain := EXPECTED.read(sums)):
        return Matrix({}, {})
    # Elsewhere, the judges' classes may as well have moved because of the new domain.
    cells = _reconciled(at_new_mix(plain, sums, usual, at_home), accuracy, strangers)
    other_mixes = margins_of(plain), margins_of(at_new_mix(plain, sums, usual))
    readings = {name: [other[name] for other in other_mixes] for name in other_mixes[0]}
    for name, own in margins_of(cells).items() if len(usual) == 2 else ():
        readings[name].append(own._replace(true=max(own.true, CLAIMED[name].read(sums))))
        if usual[name].share < 0.5:
            readings[name].append(_unnoticed(own, usual[name], sum(cells.values())))
    return Matrix(cells, readings)


def _reconciled(cells: Cells, accuracy: float, strangers: float) -> Cells:
    """With its rows moved so that it has this accuracy."""
    rows = {name: own for name, own in margins_of(cells).items() if own.predicted > 0}
    # Texts of no known class are taken from the classes that absorb the novel ones.
    absorbed = {name: cells.get((name, OTHER), 0.0) for name in rows}
    scale = strangers * sum(cells.values()) / max(sum(absorbed.values()), 1e-9)
    lost = {name: min(0.8, scale * absorbed[name] / own.predicted) for name, own in rows.items()}
    kept = {name: own._replace(right=own.right * (1 - lost[name])) for name, own in rows.items()}
    precisions = precisions_for(kept, accuracy * sum(own.predicted for own in rows.values()))
    moved = {}
    for (row, column), weight in cells.items():
        if row in rows:
            right, predicted, _ = kept[row]
            if column == row:
                weight = precisions[row] * predicted
            else:
                weight += (rows[row].right - right) * (column == OTHER)
                weight *= (1 - precisions[row]) * predicted / max(predicted - right, 1e-9)
        moved[row, column] = weight
    return moved


def _unnoticed(now: Margins, before: ClassUsual, examples: float) -> Margins:
    """If a class that seems rarer is as common as ever, with as many false alarms, and the judges miss it too."""
    true = before.share * examples
    usual = Margins(*(count * true / max(before.margins.true, 1e-9) for count in before.margins))
    if now.predicted >= usual.predicted:
        return now
    false_alarms = usual.predicted - usual.right
    right = max(0.0, now.predicted - false_alarms - Z90 * math.sqrt(false_alarms))
    # Brought in gradually, so that a chance dip in the predictions hardly counts.
    weight = min(1.0, (usual.predicted - now.predicted) / (2 * math.sqrt(usual.predicted)))
    unnoticed = Margins(min(right, now.right), now.predicted, max(true, now.true))
    return Margins(*(a + weight * (b - a) for a, b in zip(now, unnoticed, strict=True)))
