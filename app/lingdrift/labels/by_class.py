"""Each class's precision and recall from a review's answers, weighted by their chances of being drawn."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from lingdrift.examples.result import Interval
from lingdrift.examples.targets import class_of, items_in
from lingdrift.labels.corrected import moments
from lingdrift.labels.review import ReviewAnswer
from lingdrift.stats.intervals import wilson


class ReviewedClass(BaseModel):
    precision: Interval | None
    recall: Interval | None


class _Case(NamedTuple):
    """One item of an answer."""

    answer: ReviewAnswer
    right: float


def by_class(answers: Sequence[ReviewAnswer]) -> dict[str, ReviewedClass]:
    """Recall needs true classes, so it is unknown if any error came as `correct` alone."""
    predicted, true = defaultdict[str, list[_Case]](list), defaultdict[str, list[_Case]](list)
    complete = True
    for answer in answers:
        label = answer.prediction if answer.truth.label is None and answer.outcome == 1 else answer.truth.label
        complete &= label is not None
        for cases, own, other in ((predicted, answer.prediction, label), (true, label, answer.prediction)):
            for item in items_in(own):
                by_item = isinstance(own, tuple) and other is not None
                cases[class_of(item)].append(
                    _Case(answer, float(item in items_in(other)) if by_item else answer.outcome)
                )
    return {
        name: ReviewedClass(precision=_share(predicted[name]), recall=_share(true[name]) if complete else None)
        for name in sorted({*predicted, *true})
    }


def _share(cases: Sequence[_Case]) -> Interval | None:
    if not cases:
        return None
    weights, ids = [1 / case.answer.chance for case in cases], [case.answer.record.id for case in cases]
    sums = moments([case.right for case in cases], [0.0] * len(cases), weights, ids)
    lower, upper = wilson(value := min(1.0, sums.y / sums.n), sums.n)
    return Interval(value=value, lower=lower, upper=upper)
