"""What the monitor answers with."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from lingdrift.analysis.findings import Topic
from lingdrift.examples.result import Accuracy, ItemBelief, Window
from lingdrift.examples.targets import Target
from lingdrift.labels.by_class import ReviewedClass
from lingdrift.labels.verdicts import ReviewSummary

Severity = Literal["page", "ticket"]
Conclusion = Literal["broken", "fallen", "unconfirmed", "changed", "stale", "unknown", "fine"]


class NewestLabels(BaseModel):
    """The newest random sample that is large enough; failing that, the newest labels that are no complaints."""

    labels: int
    effective_labels: float = Field(description="They are worth this many that had equal chances of being drawn.")
    random: bool
    accuracy: float | None
    validation_accuracy: float | None
    threshold: float | None


class LiveWindow(Window):
    oldest: datetime | None = None
    newest: datetime | None = None
    newest_labels: NewestLabels | None = Field(None, description="In the alarm's window, for `observed_accuracy`.")


class Alarm(BaseModel):
    firing: bool | None = Field(description="Null while there is too little to judge by.")
    severity: Severity | None = Field(None, description="Null unless it fires. A page rests on evidence.")
    since: datetime | None
    detail: str


class Step(BaseModel):
    text: str
    query: dict[str, str] = Field(description="The page's parameters that open it.")


class FallenClass(BaseModel):
    name: str
    measure: str = Field(description="`recall` or `precision`.")
    value: float
    validation: float

    @property
    def summary(self) -> str:
        return f"{self.name}: {self.measure} {self.value:.0%}, against {self.validation:.0%} on validation"

    @property
    def query(self) -> dict[str, str]:
        return {"view": "errors", "likely_class" if self.measure == "recall" else "class": self.name}


class Diagnosis(BaseModel):
    """What the alarms come to. It holds no word of a user's text."""

    verdict: Conclusion
    title: str
    reason: str
    advice: str
    steps: list[Step] = Field(description="The next one first.")
    classes: list[FallenClass] = Field(description="The worst three, while an alarm fires.")

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.reason}"


class IncidentAlarm(BaseModel):
    kind: str
    fired: datetime
    cleared: datetime | None = None
    severity: Severity
    detail: str = Field(description="When it fired, or became a page.")


class Incident(BaseModel):
    """A segment's alarms that fire together, and what was known when the latest of them fired."""

    id: str
    segment: str
    began: datetime
    ended: datetime | None = None
    alarms: list[IncidentAlarm]
    diagnosis: Diagnosis | None = None
    examples: int = 0
    oldest: datetime | None = None
    newest: datetime | None = None
    accuracy: Accuracy | None = None
    threshold: float | None = None
    slices: list[str] = Field(default_factory=list, description="Like `causes`, only for a key that may read texts.")
    causes: list[str] = Field(default_factory=list, description="New topics, classes, words and lengths.")
    erased: bool = Field(False, description="Its slices and causes went when one of its examples was erased.")

    def without_words(self) -> "Incident":
        return self.model_copy(update={"slices": [], "causes": []})


class Status(BaseModel):
    profile: str
    segment: str
    segments: list[str]
    validation_accuracy: float | None
    threshold: float | None = Field(description="That of the alarm's window.")
    alarm_window: str
    sample_rate: float = Field(description="The share that is scored. Under `auto`, that of the alarm's window.")
    texts_kept: bool = Field(False, description="Whether the service runs with `--keep-text`.")
    windows: dict[str, LiveWindow]
    recent: Window = Field(description="The newest examples, which the `language` alarm judges.")
    alarms: dict[str, Alarm]
    diagnosis: Diagnosis = Field(description="Of the alarm's window.")
    reviews: list[ReviewSummary] = Field(description="Of this segment, newest first.")
    incidents: list[Incident] = Field(default_factory=list, description="This segment's newest ten, newest first.")


class Point(BaseModel):
    """The rolling window that ends at `x`: Unix seconds in the service, a row number in a report."""

    x: float
    start: float | None = Field(None, description="Its examples are those from here to `x`.")
    examples: int
    arrived: int = Field(description="Examples since the point before.")
    accuracy: Accuracy | None = None
    expected_accuracy: float | None
    lower: float | None
    upper: float | None
    threshold: float | None = None
    observed_accuracy: float | None = Field(description="Over every label, however its example was chosen.")
    sampled_accuracy: float | None = Field(None, description="The same, where the labels are a random sample.")
    drift: dict[str, float | None]
    normal: dict[str, tuple[float, float]] = Field(description="Where an in-domain window of this size would be.")


class ProfileChange(BaseModel):
    x: float
    profile_hash: str


class Promotion(BaseModel):
    x: float
    model_version: str


class History(BaseModel):
    points: list[Point]
    step: float | None = Field(None, description="Seconds between points. Where there was no traffic there are none.")
    width: float | None = Field(None, description="The seconds before a point's `x` in which `arrived` came.")
    changes: list[ProfileChange] = Field(default_factory=list, description="Rebuilds and recalibrations.")
    promotions: list[Promotion] = Field(default_factory=list, description="When a model version was made the live one.")


class GivenAnswer(BaseModel):
    labeller: str | None
    by: Literal["person", "model"]
    label: Target | None
    correct: float | None


class Candidate(BaseModel):
    id: str
    timestamp: datetime
    segment: str | None
    model_version: str | None
    prediction: Target | None
    likely_class: str | None
    p_correct: float | None
    novelty: float | None = None
    chance: float | None = Field(description="Of being drawn; null for a likely error.")
    label: Target | None = Field(description="One that came before it was drawn. Send it again to confirm it.")
    text: str | None
    text_pair: str | None
    cut: bool = Field(False, description="Only the beginning of the text is kept.")
    answers: list[GivenAnswer] = Field(
        default_factory=list, description="Each labeller's. The one that counts is first."
    )
    disputed: bool = Field(False, description="People disagree.")
    items: list[ItemBelief] | None = Field(None, description="For a set: those predicted, and the likely misses.")


class LikelyErrors(BaseModel):
    examples: int = Field(description="Distinct texts that match, among the window's newest 10,000 examples.")
    texts_kept: bool
    topic: Topic | None = Field(description="The one that was asked for, as it is now.")
    likely_errors: list[Candidate] = Field(description="The likeliest first. Send their labels with `random: false`.")


class Review(ReviewSummary):
    texts_kept: bool = False
    classes: dict[str, ReviewedClass] = Field(description="From the answers so far.")
    labelled: list[Candidate] = Field(default_factory=list, description="Those that are answered, if asked for.")
    random: list[Candidate] = Field(description="Label these, from the top: they correct the estimate.")
    likely_errors: list[Candidate] = Field(description="For debugging. Send their labels with `random: false`.")
