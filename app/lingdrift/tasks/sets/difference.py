"""The difference in micro F1 between two versions whose answers are sets, from labels, with its 90% interval.

Micro F1 is H / W, where H counts the right items and W is half of those predicted and those true. So

    F_new - F_old = (dH - F_old * dW) / W_new,

where dH and dW come from the disagreements alone, and add up over the classes. The labelled disagreements stand for the
rest, by a Bayesian bootstrap (Rubin, 1981). The texts on which both agree only set the scale, so a wide prior serves
until they have labels too.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lingdrift.annotate.annotation import Floats
from lingdrift.examples.result import Interval
from lingdrift.examples.targets import Target, class_of, grade, items_in
from lingdrift.examples.task import Task
from lingdrift.stats.intervals import Z90
from lingdrift.tasks.pairs import Answer, BothVersions, Difference, Pair, as_good_as_random, bounded

FEWEST_LABELS = 30
_DRAWS = 600
_PRIOR_RIGHT, _PRIOR_WRONG = 1.5, 0.5  # of the items that both versions predict
_PRIOR_MISSED = 0.3  # by both, as a share of a text's items


def difference(sides: BothVersions, pairs: Sequence[Pair], task: Task) -> Difference:
    """The judges cannot rank two sets, so it goes by labels alone."""
    return paired_sets(pairs) if pairs else Difference(unpaired_sets(sides))


def paired_sets(pairs: Sequence[Pair]) -> Difference:
    differing = [pair for pair in pairs if not pair.agrees]
    if all(pair.past for pair in differing):
        return Difference(bounded(0, 0, 0), {}, 0)
    has_label = np.array([pair.label is not None for pair in differing])
    known = [pair for pair in differing if pair.label is not None]
    sampled, left = as_good_as_random(differing)[has_label], len(differing) - len(known)
    if left and sampled.sum() < FEWEST_LABELS:
        return Difference(None, {}, min(left, FEWEST_LABELS - int(sampled.sum())))

    # Draw 0 is the estimate itself.
    random = np.random.default_rng(0)
    weights = _drawn(random, np.ones(len(known)))
    shares = np.tile([float(not pair.past) for pair in known], (len(weights), 1))
    if left:
        shares[:, sampled] += _drawn(random, np.array([left])) / weights[:, sampled].sum(1, keepdims=True)
    weights *= shares
    old = np.array([_tally(pair.old.prediction, pair.label) for pair in known])
    new = np.array([_tally(pair.new.prediction, pair.label) for pair in known])
    shared = _agreed([pair for pair in pairs if pair.agrees], float(old[:, 1].mean() + new[:, 1].mean()) / 2, random)
    old, new = weights @ old + shared, weights @ new + shared
    old_f1, scale = old[:, :1] / old[:, 1:].clip(1e-9), new[:, 1:].clip(1e-9)
    names, gained, added = _changes(known)
    parts = weights @ gained - old_f1 * (weights @ added)
    # The bootstrap knows only what it has seen, so one item's worth of noise keeps a few texts from being decisive.
    noise = np.vstack([0.0, random.standard_normal((_DRAWS, 1))])
    draws = (np.column_stack([parts.sum(1), parts]) + noise) / scale
    whole, *by_class = map(bounded, draws[0], *np.quantile(draws[1:], [0.05, 0.95], axis=0))
    return Difference(whole, dict(zip(names, by_class, strict=True)), _wanted(whole, int(sampled.sum()), left))


def unpaired_sets(sides: tuple[Sequence[Answer], Sequence[Answer]]) -> Interval | None:
    """For versions that saw different texts: each one's micro F1 on its own random labels."""
    means, variance = [], 0.0
    for side in sides:
        grades = [each for one in side if not one.chosen and (each := grade(one.prediction, one.label, one.correct))]
        values, weights = np.array(grades).reshape(-1, 2).T
        if len(grades) < FEWEST_LABELS or not weights.any():
            return None
        means.append(np.average(values, weights=weights))
        variance += (((weights * (values - means[-1])) ** 2).sum() + 1) / weights.sum() ** 2
    value, reach = means[1] - means[0], Z90 * math.sqrt(variance)
    return bounded(value, value - reach, value + reach)


def _drawn(random: np.random.Generator, counts: Floats) -> Floats:
    """The counts as they are, and then as other traffic of the same kind might have them."""
    return np.vstack([counts, random.gamma(counts, size=(_DRAWS, len(counts)))])


def _tally(prediction: Target, label: Target | None) -> tuple[float, float]:
    """H and W of one labelled text."""
    graded = grade(prediction, label, None)
    assert graded is not None
    return graded.value * graded.weight, graded.weight


def _agreed(pairs: Sequence[Pair], items_a_text: float, random: np.random.Generator) -> Floats:
    """Draws of H and W over these texts. Those without a label get a precision, and a rate of missed items."""

    def counts(some: Sequence[Pair]) -> tuple[float, float, float]:
        hits, weight = np.array([_tally(pair.old.prediction, pair.label) for pair in some]).reshape(-1, 2).sum(0)
        return hits, weight, sum(len(items_in(pair.old.prediction)) for pair in some)

    known = [pair for pair in pairs if pair.label is not None]
    sampled = [pair for pair in known if not pair.chosen]
    hits, weight, predicted = counts(sampled)
    seen = np.array([hits, predicted - hits, 2 * weight - predicted - hits])
    right, wrong, missed = _drawn(random, seen + np.array([_PRIOR_RIGHT, _PRIOR_WRONG, 1])).T
    open_items = sum(len(items_in(pair.old.prediction)) for pair in pairs if pair.label is None)
    open_hits = open_items * right / (right + wrong)
    open_missed = (len(pairs) - len(known)) * missed / (len(sampled) + 1 / (_PRIOR_MISSED * items_a_text))
    totals: Floats = np.column_stack([open_hits, (open_items + open_hits + open_missed) / 2]) + counts(known)[:2]
    return totals


def _changes(known: Sequence[Pair]) -> tuple[list[str], sparse.csr_array, sparse.csr_array]:
    """The classes, and dH and dW for each text and class."""
    names: dict[str, int] = {}
    places, gained, added = [], [], []
    for row, pair in enumerate(known):
        true, change = set(items_in(pair.label)), Counter(items_in(pair.new.prediction))
        change.subtract(items_in(pair.old.prediction))
        for item, sign in change.items():
            if sign:
                places.append((row, names.setdefault(class_of(item), len(names))))
                gained.append(float(sign * (item in true)))
                added.append(sign / 2)
    at, shape = tuple(np.array(places).T), (len(known), len(names))
    return list(names), sparse.csr_array((gained, at), shape), sparse.csr_array((added, at), shape)


def _wanted(found: Interval, labels: int, left: int) -> int:
    """About how many more disagreements to label, for the interval to exclude 0."""
    if found.lower > 0 or found.upper < 0:
        return 0
    too_wide = (found.upper - found.lower) / 2 / max(abs(found.value), 1e-6)
    return min(left, max(10, math.ceil(labels * (too_wide**2 - 1))))
