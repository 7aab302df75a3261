"""What the monitor answers with."""

from datetime import datetime

from pydantic import BaseModel, Field

from lingdrift.drift.causes import Finding
from lingdrift.examples.result import Interval, Window
from lingdrift.labels.by_class import ReviewedClass


class LiveWindow(Window):
    oldest: datetime | None = None
    newest: datetime | None = None


class Alarm(BaseModel):
    firing: bool | None = Field(description="Null while there is too little to judge by.")
    since: datetime | None
    detail: str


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


class Status(BaseModel):
    profile: str
    segment: str
    segments: list[str]
    validation_accuracy: float | None
    threshold: float | None
    alarm_window: str
    sample_rate: float
    windows: dict[str, LiveWindow]
    alarms: dict[str, Alarm]
    reviews: list[ReviewSummary] = Field(description="Of this segment, newest first.")


class Point(BaseModel):
    """The rolling window that ends at `x`: Unix seconds in the service, a row number in a report."""

    x: float
    examples: int
    arrived: int = Field(description="Examples since the point before.")
    expected_accuracy: float | None
    lower: float | None
    upper: float | None
    observed_accuracy: float | None
    drift: dict[str, float | None]
    normal: dict[str, tuple[float, float]] = Field(description="Where an in-domain window of this size would be.")


class ProfileChange(BaseModel):
    x: float
    profile_hash: str


class History(BaseModel):
    points: list[Point]
    step: float | None = Field(None, description="Seconds between points. Where there was no traffic there are none.")
    changes: list[ProfileChange] = Field(default_factory=list, description="Rebuilds and recalibrations.")


class Shift(BaseModel):
    name: str
    value: float
    usual: float
    confident: bool


class WindowExplanation(BaseModel):
    examples: int
    texts_examined: int = Field(description="The findings come from this many of the newest distinct texts.")
    words_kept: bool
    vocabulary: list[Finding] = Field(description="Words that rose or are new.")
    structural: list[Finding] = Field(description="Constructions that rose.")
    semantic: list[Finding] = Field(description="Words whose sense moved.")
    change: float | None = Field(description="The paper's estimate less its value on validation.")
    attribution: dict[str, float] = Field(description="Each dimension's part of `change`.")
    classes: list[Shift] = Field(description="Shares of the predictions.")
    length: Shift | None = Field(description="Mean words.")
    flags: list[Shift]


class Candidate(BaseModel):
    id: str
    timestamp: datetime
    segment: str | None
    model_version: str | None
    prediction: str | None
    likely_class: str | None
    p_correct: float | None
    chance: float | None = Field(description="Of being drawn; null for a likely error.")
    label: str | None = Field(description="One that came before it was drawn. Send it again to confirm it.")
    text: str | None
    text_pair: str | None


class Review(ReviewSummary):
    classes: dict[str, ReviewedClass] = Field(description="From the answers so far.")
    random: list[Candidate] = Field(description="Label these, from the top: they correct the estimate.")
    likely_errors: list[Candidate] = Field(description="For debugging. Send their labels with `random: false`.")
