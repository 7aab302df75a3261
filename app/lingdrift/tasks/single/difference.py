"""The difference in accuracy between two versions of a classifier, with its 90% interval.

On shared inputs only the disagreements matter. For each, the judges' belief in either prediction gives the odds that
the candidate is the right one. The judges may favour one model throughout, so these odds share a bias that is
unknown. It has a wide prior, which labels narrow. `python -m benchmarks.compare` measures the result.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.examples.result import Interval
from lingdrift.stats.intervals import Z90
from lingdrift.tasks.pairs import bounded

_BIASES = np.linspace(-10, 10, 201)  # in log-odds
_DRAWS = 4000
_BY_JUDGES, _BY_P_CORRECT = 0.7, 0.4  # log-odds for each unit of the log ratio of beliefs
_UNDERSTATED = 0.5  # the bias leans the way of the mean log-odds, since the judges see only part of a gap
_BIAS_FAMILIAR, _BIAS_UNFAMILIAR, _BIAS_UNJUDGED = 0.45, 0.9, 1.5  # the prior's scale
_TAILS = 4  # its degrees of freedom
_EITHER, _EITHER_SLOPE = 0.72, 0.8  # of more than two classes: the chance that one of two predictions is right
_EITHER_LABELS = 10  # the judges' word on that counts as this many labels
_CLASS_DEVIATION = 0.15  # for each unlabelled disagreement: a bias about one class, which the common one does not cover
_UNPAIRED_SLOPE, _UNPAIRED_DEVIATION = 1.2, 0.1  # without shared inputs


class Disagreements(NamedTuple):
    """One row for each input on which the versions differ. Columns are the baseline and the candidate."""

    belief: Floats  # the judges' belief in each prediction; NaN where they have none
    lead: Floats  # failing that, the candidate's lead in the log-odds of `p_correct`; or NaN
    right: Floats  # NaN without a label
    sampled: Bools  # its label says something of the unlabelled ones too
    past: Bools  # and nothing more: it is not among the inputs


class Paired:
    """`unfamiliarity` runs from 0 for text like training's to 1."""

    def __init__(self, rows: Disagreements, inputs: int, classes: int, unfamiliarity: float) -> None:
        self._inputs = inputs
        self._unknown: Bools = np.isnan(rows.right[:, 0] + rows.right[:, 1])
        belief, gain = rows.belief.clip(1e-3, 1), np.nan_to_num(rows.right[:, 1] - rows.right[:, 0])
        odds, sampled = _BY_JUDGES * np.log(belief[:, 1] / belief[:, 0]), rows.sampled & ~self._unknown
        judged = ~np.isnan(odds)
        odds = np.where(judged, odds, _BY_P_CORRECT * rows.lead)
        guessed, odds = np.isnan(odds), np.nan_to_num(odds)
        either = np.ones(len(odds))
        if classes != 2:
            either = np.where(judged, expit(_EITHER_SLOPE * logit(belief.sum(1).clip(0, 0.999))), _EITHER)
            prior = _EITHER_LABELS * _EITHER
            either = (either * (np.abs(gain[sampled]).sum() + prior) / (either[sampled].sum() + prior)).clip(0, 1)

        scale = _BIAS_FAMILIAR + unfamiliarity * (_BIAS_UNFAMILIAR - _BIAS_FAMILIAR)
        random, totals = np.random.default_rng(0), np.full(_DRAWS, gain[~rows.past].sum())
        wins, self._deviation = np.zeros(len(odds)), np.zeros(len(odds))
        for group, own in ((judged, scale), (~judged & ~guessed, 1.2 * scale), (guessed, _BIAS_UNJUDGED)):
            if group.any():
                weights = _bias(odds[group], gain[group] * sampled[group], own)
                chances = expit(odds[group] + _BIASES[:, None])
                wins[group] = weights @ chances
                self._deviation[group] = np.sqrt(weights @ (chances - wins[group]) ** 2) * either[group]
                totals += random.choice((2 * chances - 1) @ (either * self._unknown)[group], _DRAWS, p=weights)
        self.right = np.where(self._unknown[:, None], either[:, None] * np.column_stack([1 - wins, wins]), rows.right)
        self.right[rows.past] = 0.0

        total = float((self.right[:, 1] - self.right[:, 0]).sum())
        # Sampling error, as in McNemar's test: the interval is for the traffic that these inputs stand for.
        self._squares = float(np.where(self._unknown, either, gain**2)[~rows.past].sum())
        noise = math.sqrt(max(0.0, self._squares - total**2 / inputs) + 1)
        lower, upper = np.quantile(totals + noise * random.standard_normal(_DRAWS), [0.05, 0.95])
        self.difference = bounded(total / inputs, lower / inputs, upper / inputs)

    def by_class(self, predictions: Sequence[tuple[str, str]]) -> dict[str, Interval]:
        """Each true class's part of the difference: its right answers that are gained, less those that are lost."""
        names, index = np.unique(np.array(predictions, dtype=str), return_inverse=True)

        def by_name(values: Floats) -> Floats:
            return np.bincount(index.ravel(), np.broadcast_to(values, self.right.shape).ravel()).astype(float)

        unknown = self._unknown[:, None] * 1.0
        variance = by_name(self.right) + by_name(self._deviation[:, None] * unknown) ** 2
        reach = Z90 * np.sqrt(variance + (_CLASS_DEVIATION * by_name(unknown)) ** 2 + 0.25) / self._inputs
        parts = zip(names.tolist(), by_name(self.right * [-1, 1]) / self._inputs, reach, strict=True)
        return {name: bounded(value, value - own, value + own) for name, value, own in parts}

    def labels_wanted(self) -> int:
        """About how many more disagreements to label, for the interval to exclude 0."""
        left, found = int(self._unknown.sum()), self.difference
        if not left or found.lower > 0 or found.upper < 0:
            return 0
        needed = Z90**2 * self._squares * len(self.right) / max(1.0, (found.value * self._inputs) ** 2)
        return min(left, max(10, math.ceil(needed) - (len(self.right) - left)))


def unpaired(
    beliefs: tuple[Floats, Floats], outcomes: tuple[Floats, Floats], unfamiliarity: float, unjudged: float
) -> Interval | None:
    """For versions that saw different inputs: from the mean belief in each one's predictions, and random labels.

    The share `unjudged` of a version's predictions has no belief, and may be all right or all wrong.
    """
    estimates = []  # each with its variance
    if min(map(len, beliefs)) > 1:
        deviation = _UNPAIRED_DEVIATION * (0.5 + unfamiliarity / 2)
        noise = sum(0.25 / len(each) for each in beliefs)
        gap = _UNPAIRED_SLOPE * (beliefs[1].mean() - beliefs[0].mean())
        estimates.append((gap, deviation**2 + unjudged**2 + noise))
    if min(map(len, outcomes)) > 1:
        shares = [((each.sum() + 1) / (len(each) + 2), len(each)) for each in outcomes]
        estimates.append((outcomes[1].mean() - outcomes[0].mean(), sum(p * (1 - p) / n for p, n in shares)))
    if not estimates:
        return None
    precision = sum(1 / variance for _, variance in estimates)
    value, reach = sum(own / variance for own, variance in estimates) / precision, Z90 / math.sqrt(precision)
    return bounded(value, value - reach, value + reach)


def _bias(odds: Floats, gain: Floats, scale: float) -> Floats:
    """The posterior over `_BIASES`. `gain` is 1 or -1 where a sampled label says which version was right, else 0."""
    prior = -(_TAILS + 1) / 2 * np.log1p(((_BIASES - _UNDERSTATED * odds.mean()) / scale) ** 2 / _TAILS)
    decided = gain != 0
    weights: Floats = softmax(prior + log_expit(np.sign(gain[decided]) * (odds[decided] + _BIASES[:, None])).sum(1))
    return weights
