"""Everything that a score depends on besides the text."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.options import MAX_WINDOWS, EncoderIdentity, TaggerIdentity
from lingdrift.annotate.presets import PresetName
from lingdrift.errors import ProfileError
from lingdrift.examples.example import Example
from lingdrift.examples.set_tasks import TASKS
from lingdrift.examples.task import Task, TaskKind


class Recipe(BaseModel):
    encoder: EncoderIdentity
    tagger: TaggerIdentity
    fast: bool
    keep_case: bool
    class_map: dict[str, str]
    sentence_encoder: EncoderIdentity | None = None  # format 1 had none
    positive_class: str | None = None
    decision_threshold: float | None = None
    preset: PresetName = "exact"
    long_text_windows: int = Field(default=1, ge=1, le=MAX_WINDOWS)
    kind: TaskKind = "single_label"
    label_thresholds: dict[str, float] = {}
    template: str | None = None
    answer_key: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _fast_names_a_preset(cls, given: Any) -> Any:
        """Format 1 had only `fast`."""
        return {"preset": "fast"} | given if isinstance(given, dict) and given.get("fast") else given

    def task(self, classes: Iterable[str]) -> Task:
        kind = TASKS[self.kind]
        rules = self.positive_class, self.decision_threshold, self.class_map, self.label_thresholds
        return kind(tuple(classes), *rules, template=self.template, answer_key=self.answer_key)

    def deciding_as(self, task: Task) -> Self:
        """A copy with that task's rules for reading a model's output."""
        names = {"class_map": dict(task.class_map), "positive_class": task.positive_class}
        thresholds = {"decision_threshold": task.threshold, "label_thresholds": dict(task.thresholds)}
        return self.model_copy(update=names | thresholds | {"template": task.template, "answer_key": task.answer_key})

    def request(self, example: Example, focus: TokenFocus, *, pooled: bool) -> Request:
        text, pair, by_token = example.text, example.text_pair, TASKS[self.kind].has_offsets
        return Request(text, pair, focus, pooled, self.sentence_encoder, self.long_text_windows, by_token)

    def require(self, encoder: EncoderIdentity, tagger: TaggerIdentity, name: str) -> None:
        """Other models give other numbers, and those would read as drift."""
        mine = self.encoder
        if not mine.same_as(encoder):
            raise ProfileError(
                f"{name} was built with the encoder {mine.name} ({mine.fingerprint[:8]}), and this is "
                f"{encoder.name} ({encoder.fingerprint[:8]}). Point --encoder at the original, or build it again."
            )
        if tagger != self.tagger:
            raise ProfileError(
                f"{name} was built with the tagger {self.tagger.name} {self.tagger.version}, and this is "
                f"{tagger.name} {tagger.version}. Point --tagger at the original, or build it again."
            )
