"""The windows that each model is tried on, and the kind of shift in each."""

from collections.abc import Callable, Iterator
from itertools import cycle, islice
from statistics import fmean, geometric_mean

import numpy as np

from benchmarks.sets import labellers, taggers
from benchmarks.sets.cases import Case, Suite

SPARSE = ", few entities"
_FEWEST_EMPTY = 100
_SPREAD = 1.5  # the standard deviation of the log of a label's new weight
_COMBINED: list[Callable[[list[float]], float]] = [fmean, geometric_mean, max, min]


def new_mixes(whole: Case, shift: str, count: int, part: float) -> Iterator[Case]:
    """Each is that part of the rows, drawn by their labels. Every label has a random weight.

    In turn, a row has the mean of its labels' weights, their geometric mean, the largest, and the smallest.
    """
    rows, random = whole.rows, np.random.default_rng(0)
    assert rows.truth is not None
    for combined in islice(cycle(_COMBINED), count):
        own = {name: random.lognormal(0, _SPREAD) for name in rows.evidence.classes}
        weights = np.array([combined([own.get(name, 1.0) for name in label]) for label in rows.truth])
        chosen = random.choice(len(rows), round(part * len(rows)), replace=False, p=weights / weights.sum())
        yield Case(whole.suite, shift, whole.trial, chosen)


def of_labeller(suite: Suite) -> Iterator[Case]:
    for name, rows in suite.targets.items():
        if name == labellers.HOME:
            yield (whole := Case.whole(suite, "Unchanged", rows))
            yield from new_mixes(whole, "New mix", 20, 1 / 3)
        elif name.startswith("respelt"):
            yield (whole := Case.whole(suite, "Respelt", rows))
            yield from new_mixes(whole, "Both", 4, 1 / 2)
        else:
            yield Case.whole(suite, "Other domain", rows)


def of_tagger(suite: Suite) -> Iterator[Case]:
    """Each split, and where a domain has enough texts without an entity, a window that is nine tenths those."""
    shifts = {taggers.HOME: "CoNLL"} | {name: name for name in taggers.DOMAINS}
    for name, rows in suite.targets.items():
        yield (whole := Case.whole(suite, shifts.get(name, "CoNLL, altered"), rows))
        assert rows.truth is not None
        empty, others = (np.flatnonzero(rows.truth.astype(bool) == has) for has in (False, True))
        if name in taggers.DOMAINS and len(empty) >= _FEWEST_EMPTY:
            yield Case(suite, name + SPARSE, whole.trial, np.append(empty, others[: len(empty) // 9]))
