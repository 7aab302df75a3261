"""What a review sample says of the examples that it was drawn from. That outlasts the sample."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field

from lingdrift.examples.result import Interval
from lingdrift.labels.combined import combined
from lingdrift.labels.corrected import FEWEST_LABELS, corrected
from lingdrift.labels.reviews import HeldReview
from lingdrift.labels.stopping import Side, labels_wanted, side_of
from lingdrift.store.interface import MonitorState

_CLOSED, _MOST_CLOSED = "review_verdict", 200  # a kind of document, by when the sample was drawn


class ReviewSummary(BaseModel):
    """A review sample, and what it says of the examples that it was drawn from."""

    id: str
    drawn: datetime
    window: str
    segment: str
    by_class: bool
    examples: int = Field(description="In the window when it was drawn.")
    asked: int
    answered: int
    random_labels: int = Field(description="The answers that count so far, with earlier ones that it contains.")
    expected_accuracy: Interval | None = Field(description="The headline when it was drawn.")
    corrected: Interval | None
    combined: Interval | None
    labels_wanted: int | None
    threshold: float | None = Field(None, description="When it was drawn.")
    verdict: Side | None = Field(None, description="Accuracy's side of the threshold, once labelling can stop.")
    disputed: int = Field(0, description="Texts on which people disagree.")
    closed: bool = Field(False, description="Its examples are gone, and only this summary is kept.")


def summary(review: HeldReview, threshold: float | None, *, suspicious: bool) -> ReviewSummary:
    """`threshold` serves a sample from an earlier release, which has none of its own."""
    sample, labels = review.sample, review.labels(suspicious=suspicious)
    threshold = threshold if sample.threshold is None else sample.threshold
    return ReviewSummary(
        id=sample.id,
        drawn=datetime.fromtimestamp(sample.drawn, UTC),
        window=sample.window,
        segment=sample.segment,
        by_class=sample.by_class,
        examples=sample.size,
        asked=review.asked,
        answered=review.answered,
        random_labels=labels.labels,
        expected_accuracy=sample.headline,
        corrected=corrected(labels),
        combined=combined(sample.headline, labels) if sample.size >= FEWEST_LABELS else None,
        labels_wanted=labels_wanted(labels, threshold),
        threshold=threshold,
        verdict=side_of(labels, threshold),
        disputed=review.disputed,
    )


def close(state: MonitorState, review: HeldReview, window: str, *, suspicious: bool) -> None:
    """Keep what it said. That holds no id and no text."""
    found = summary(review, None, suspicious=suspicious).model_copy(update={"closed": True, "window": window})
    state.add_document(_CLOSED, f"{review.sample.drawn:015.3f} {found.id}", found.model_dump_json().encode())
    for key in sorted(state.document_keys(_CLOSED))[:-_MOST_CLOSED]:
        state.drop_document(_CLOSED, key)


def closed(state: MonitorState) -> list[ReviewSummary]:
    """Newest first."""
    return [
        ReviewSummary.model_validate_json(each) for _, each in sorted(state.documents(_CLOSED).items(), reverse=True)
    ]
