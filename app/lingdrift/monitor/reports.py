"""What the monitor answers with."""

from datetime import datetime

from pydantic import BaseModel, Field

from lingdrift.drift.causes import Finding
from lingdrift.examples.result import Window


class LiveWindow(Window):
    oldest: datetime | None = None
    newest: datetime | None = None


class Alarm(BaseModel):
    firing: bool | None = Field(description="Null while there is too little to judge by.")
    since: datetime | None
    detail: str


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


class Point(BaseModel):
    """The rolling window that ends at `x`: Unix seconds in the service, a row number in a report."""

    x: float
    examples: int
    expected_accuracy: float | None
    lower: float | None
    upper: float | None
    observed_accuracy: float | None
    drift: dict[str, float | None]
    normal: dict[str, tuple[float, float]] = Field(description="Where an in-domain window of this size would be.")


class History(BaseModel):
    points: list[Point]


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
    prediction: str | None
    p_correct: float | None
    label: str | None = Field(description="One that came before it was drawn. Send it again to confirm it.")
    text: str | None
    text_pair: str | None


class Review(BaseModel):
    random: list[Candidate] = Field(description="Label all of these: they correct the estimate.")
    likely_errors: list[Candidate] = Field(description="For debugging. Send their labels with `random: false`.")
