"""Each class's precision and recall from a review's answers, weighted by their chances of being drawn."""

from collections.abc import Sequence

from pydantic import BaseModel

from lingdrift.examples.result import Interval
from lingdrift.labels.review import Answer, moments_of
from lingdrift.stats.intervals import wilson


class ReviewedClass(BaseModel):
    precision: Interval | None
    recall: Interval | None


def by_class(answers: Sequence[Answer]) -> dict[str, ReviewedClass]:
    """Recall needs true classes, so it is unknown if any error came as `correct` alone."""
    true = [a.truth.label or (a.prediction if a.outcome == 1 else None) for a in answers]
    return {
        name: ReviewedClass(
            precision=_share([answer for answer in answers if answer.prediction == name]),
            recall=_share([a for a, own in zip(answers, true, strict=True) if own == name]) if all(true) else None,
        )
        for name in sorted({name for name in (*true, *(answer.prediction for answer in answers)) if name})
    }


def _share(answers: Sequence[Answer]) -> Interval | None:
    if not answers:
        return None
    moments = moments_of(answers)
    lower, upper = wilson(value := min(1.0, moments.y / moments.n), moments.n)
    return Interval(value=value, lower=lower, upper=upper)
