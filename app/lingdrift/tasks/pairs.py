"""Two model versions' answers, paired by text, and which of their labels stand for the unlabelled pairs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Bools
from lingdrift.examples.example import outcome
from lingdrift.examples.result import Interval
from lingdrift.examples.targets import Target

_SHORTEST_RUN, _RUN_LABELLED = 5, 0.8


class Answer(NamedTuple):
    """One version's prediction for one input."""

    version: str
    order: int  # later answers have higher ones
    id: str
    digest: int
    prediction: Target
    belief: float | None = None  # the judges' belief in the prediction
    p_correct: float | None = None
    novelty: float | None = None
    likely_class: str | None = None
    label: Target | None = None
    correct: float | None = None  # of this very prediction
    chosen: bool = False  # its label was sent with `random: false`, as a complaint is
    past: bool = False  # it has left the window, so its label only says something of those that have none


class Pair(NamedTuple):
    old: Answer
    new: Answer
    labelled: Answer | None  # the newest answer for this text that has a label, or failing that a verdict

    @property
    def label(self) -> Target | None:
        return self.labelled.label if self.labelled else None

    @property
    def chosen(self) -> bool:
        return self.labelled is not None and self.labelled.chosen

    @property
    def agrees(self) -> bool:
        return self.old.prediction == self.new.prediction

    @property
    def right(self) -> list[float | None]:
        label = next((each.prediction for each in (self.old, self.new) if each.correct == 1), self.label)
        return [outcome(each.prediction, label, each.correct) for each in (self.old, self.new)]

    @property
    def settled(self) -> bool:
        """Whether it is known how right each version is."""
        return None not in self.right

    @property
    def past(self) -> bool:
        return self.old.past and self.new.past


def by_text(answers: Iterable[Answer], version: str) -> dict[int, Answer]:
    """Of a text's copies, which come oldest first, the newest.

    For a set it is the newest that has a label, if any has: copies may differ in spacing, and so in their offsets.
    """
    own = (each for each in answers if each.version == version)
    return {each.digest: each for each in sorted(own, key=lambda each: isinstance(each.label, tuple))}


def as_good_as_random(differing: Sequence[Pair]) -> Bools:
    """Which pairs' labels are.

    A label sent with `random: false` may be a complaint about one version. It is trusted only in a run from the top of
    the list, whose order is that of a hash. The run is sought in the stretch of time that most such labels are from,
    since the list has gained other examples after they were given.
    """
    chosen = np.array([pair.chosen for pair in differing], bool)
    sampled: Bools = ~chosen
    if chosen.sum() >= _SHORTEST_RUN:
        orders = sorted(pair.old.order for pair in differing if pair.chosen)
        first, last = orders[len(orders) // 10], orders[-1 - len(orders) // 10]
        stretch = np.flatnonzero([first <= pair.old.order <= last for pair in differing])
        labelled = np.cumsum([differing[index].labelled is not None for index in stretch.tolist()])
        run = (labelled >= _SHORTEST_RUN) & (labelled >= _RUN_LABELLED * np.arange(1, len(stretch) + 1))
        if run.any():
            # The run's newest labels may lie past the stretch, so it goes on while the pairs have labels.
            end = stretch[run][-1] + 1
            while end < len(differing) and differing[end].labelled:
                end += 1
            sampled[:end] = True
    return sampled


BothVersions = tuple[list[Answer], list[Answer]]  # the baseline's answers and the candidate's


class Difference(NamedTuple):
    """The candidate's metric less the baseline's."""

    whole: Interval | None
    by_class: Mapping[str, Interval] = {}
    labels_wanted: int | None = None
    notes: Sequence[str] = ()
    leans: bool = True  # whether the sign of `whole` means anything


def bounded(value: float, lower: float, upper: float) -> Interval:
    """A difference of two shares, inside its own interval."""
    value, lower, upper = (min(1.0, max(-1.0, float(each))) for each in (value, lower, upper))
    return Interval(value=value, lower=min(lower, value), upper=max(upper, value))
