"""Choosing the constants for sets on some windows, so that they can be tested on others."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from benchmarks.constants import MISS_COST
from benchmarks.sets.cases import Case
from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.items.headline import Constants, Doubts, Leaning
from lingdrift.stats.intervals import Z90

# With under half of the judges' reading, a broken model would go unnoticed.
_LEANINGS = [Leaning(a / 10, b / 10, c) for a, b, c in product(range(5, 11), range(11), (0.05, 0.1, 0.2, 0.4, 0.8))]
# Most have a floor, since a user's model may be better than these beside its judges, or worse.
_DOUBTS = [
    Doubts(a / 20, b / 100, c / 20, d / 10)
    for a, b, c, d in product(range(2, 9), range(2, 21), range(11), range(3, 11))
]
_NONE = Doubts(0.0, 0.0, 0.0, 0.0)


def choose(cases: Sequence[Case]) -> Constants:
    """The weights with the least mean error, then the doubts with the least interval score.

    Each kind of shift counts alike.
    """
    signals, noise = zip(*(case.signals for case in cases), strict=True)
    sizes, truth = Counter(case.shift for case in cases), np.array([case.rows.accuracy for case in cases])
    shares = np.array([1 / sizes[case.shift] for case in cases])

    def over(constants: Constants) -> Floats:
        misses: Floats = np.array([constants.f1(each) for each in signals]) - truth
        return misses

    plain = min((Constants(own, _NONE, _NONE) for own in _LEANINGS), key=lambda own: shares @ np.abs(over(own)))
    chosen_part = np.square(_DOUBTS) @ np.square([plain.signs(each) for each in signals]).T
    fixed_down, fixed_up = np.square([plain.doubt(each) for each in signals]).T + np.square(noise)

    def side(misses: Floats, fixed: Floats) -> Doubts:
        reach = Z90 * np.sqrt(fixed + chosen_part)
        return _DOUBTS[int(np.argmin((reach + MISS_COST * np.maximum(misses - reach, 0)) @ shares))]

    return Constants(plain.leaning, side(over(plain), fixed_down), side(-over(plain), fixed_up))
