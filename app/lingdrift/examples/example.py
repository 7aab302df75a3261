"""An example and a late label: the same fields in a file row, a request body and the Python API."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    WithJsonSchema,
    model_serializer,
    model_validator,
)

from lingdrift.errors import InputError
from lingdrift.examples import answers, values
from lingdrift.examples.limits import MAX_CLASSES, MAX_EMBEDDING, MAX_ID_CHARS, MAX_NAME_CHARS
from lingdrift.examples.metadata import Value, checked
from lingdrift.examples.targets import Grade, Span, Target, grade, items_in, read_target, renamed

ALL = "all"  # the segment that holds every example
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _key(value: object, longest: int) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("expected a string or a whole number")
    text = values.encodable(str(value)).strip()
    if not 0 < len(text) <= longest or _CONTROL.search(text):
        raise ValueError(f"expected 1 to {longest} characters, none of them a control character")
    return text


def checked_id(value: object) -> str:
    return _key(value, MAX_ID_CHARS)


def _segment(value: object) -> str:
    name = _key(str(value) if isinstance(value, float) else value, MAX_NAME_CHARS)
    if name == ALL:
        raise ValueError(f"'{ALL}' is reserved for the total; choose another name or leave it out")
    return name


def _probabilities(value: object) -> dict[str, float]:
    """Read `{class: p}`, a list by class index, or the output of a Hugging Face pipeline or TEI."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]
    if _is_scored_label(value):
        value = [value]
    pairs: list[tuple[object, object]]
    if isinstance(value, Mapping):
        pairs = [(name, p) for name, p in value.items() if p is not None]
    elif isinstance(value, list | tuple) and all(map(_is_scored_label, value)):
        pairs = [(entry["label"], entry["score"]) for entry in value]
    elif isinstance(value, list | tuple) and len(value) == 1:
        raise ValueError("one number is not a probability for each class; pass it as `score`")
    elif isinstance(value, list | tuple):
        pairs = list(enumerate(value))
    else:
        raise ValueError('expected {"class": p, ...} or [{"label": ..., "score": ...}, ...]')
    if not 0 < len(pairs) <= MAX_CLASSES:
        raise ValueError(f"expected 1 to {MAX_CLASSES} classes, got {len(pairs)}")
    probabilities = {values.class_name(name): values.fraction(p) for name, p in pairs}
    if len(probabilities) < len(pairs):
        raise ValueError("names one class twice")
    return probabilities


def _is_scored_label(value: object) -> bool:
    return isinstance(value, Mapping) and "label" in value and "score" in value


def _top_class(output: object) -> object:
    """The class of a pipeline's default output, the top class alone, where its score does not prove it the top."""
    while isinstance(output, list) and len(output) == 1:
        output = output[0]
    if isinstance(output, Mapping) and _is_scored_label(output):
        with suppress(ValueError):  # reported with its field's name later
            return output["label"] if values.fraction(output["score"]) <= 0.5 else None
    return None


def _schema(*types: str, **more: object) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": name} for name in types], **more})


Text = Annotated[str, AfterValidator(values.encodable)]
Id = Annotated[str, BeforeValidator(checked_id), _schema("string", "integer")]
Name = Annotated[str, BeforeValidator(lambda v: _key(v, MAX_NAME_CHARS))]
Class = Annotated[str, BeforeValidator(values.class_name), _schema("string", "number", "boolean")]
_TARGET = ("string", "number", "boolean", "array")
TrueTarget = Annotated[Target, BeforeValidator(lambda v: read_target(v)), _schema(*_TARGET)]
Prediction = Annotated[
    Target | None, BeforeValidator(lambda v: read_target(v, values.prediction)), _schema(*_TARGET, "null")
]
Correct = Annotated[float, BeforeValidator(values.verdict), _schema("boolean", "number", minimum=0, maximum=1)]
Fraction = Annotated[float, BeforeValidator(values.fraction), _schema("number", minimum=0, maximum=1)]
Confidence = Annotated[float, BeforeValidator(answers.confidence), _schema("number", minimum=0, maximum=1)]
Probabilities = Annotated[dict[str, float], BeforeValidator(_probabilities), _schema("object", "array")]
Moment = Annotated[datetime, BeforeValidator(lambda v: values.moment(v)), _schema("string", "number")]
Embedding = Annotated[
    list[Annotated[float, Field(allow_inf_nan=False, gt=-1e30, lt=1e30)]],
    Field(min_length=1, max_length=MAX_EMBEDDING),
]


class Example(BaseModel):
    """One input of the monitored classifier, with whatever is known of its output."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    text: Text = Field(description="The classifier's input.")
    text_pair: Text | None = Field(None, description="The second text of a pair.")
    id: Id | None = Field(None, description="A repeat counts once, and a late label finds it.")
    prediction: Prediction = Field(
        None, description="A class, or a list of labels or of spans. Derived from `probabilities` or `score` if absent."
    )
    probabilities: Probabilities | None = Field(
        None, description="`{class: p}`, or the output of a Hugging Face pipeline or TEI."
    )
    confidence: Confidence | None = Field(None, description="The chosen class's probability alone.")
    score: Fraction | None = Field(None, description="A two-class model's one score: P(positive class).")
    embedding: Embedding | None = Field(None, description="The monitored model's own pooled vector.")
    label: TrueTarget | None = Field(None, description="The true answer. It never influences an estimate.")
    correct: Correct | None = Field(None, description="In place of `label`: a quality from 0 to 1.")
    profile: Name | None = Field(None, description="Optional while only one profile is served.")
    segment: Annotated[str, BeforeValidator(_segment)] | None = Field(
        None, description="A part of the traffic, such as a channel or a country."
    )
    model_version: Name | None = Field(None, description="Which version predicted. An id counts once for each.")
    shadow: bool = Field(False, description="Nobody acted on this prediction, so it stays out of the live figures.")
    subject: Id | None = Field(None, description="Whose data this is, so that `forget` can erase it.")
    timestamp: Moment | None = Field(None, description="When it happened; now, if absent.")
    metadata: Annotated[dict[str, Value] | None, BeforeValidator(checked)] = Field(
        None, description="Up to 32 strings, numbers and booleans, such as a tenant, among which slices are sought."
    )
    record: bool = Field(True, description="`false` scores it without counting it.")
    explain: bool = Field(False, description="Add the words behind each score to the result.")
    baselines: bool = Field(False, description="Add the paper's comparison metrics to the result.")

    @model_validator(mode="before")
    @classmethod
    def _take_the_top_class(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("prediction") is None:
            top = _top_class(fields.get("probabilities"))
            if top is not None:
                return fields | {"prediction": top}
        return fields

    @model_validator(mode="after")
    def _spans_lie_in_the_text(self) -> Self:
        for field, target in (("prediction", self.prediction), ("label", self.label)):
            for item in items_in(target):
                if isinstance(item, Span) and item.end > len(self.text):
                    raise ValueError(
                        f"{field}: a span ends at {item.end}, and the text has {len(self.text)} characters; "
                        "offsets count Unicode code points"
                    )
        return self

    @model_validator(mode="after")
    def _derive_prediction(self) -> Self:
        """A derived value stays out of `model_fields_set`, which is how it is told from one that was sent."""
        if not (probabilities := self.probabilities) or isinstance(self.prediction, tuple):
            return self
        lone = len(probabilities) == 1
        if not lone and not any(probabilities.values()):
            raise ValueError("probabilities: every probability is 0")
        if self.prediction is None:
            top = max(probabilities, key=probabilities.__getitem__)
            if lone and probabilities[top] < 0.5:
                return self  # another class was chosen, and only a profile can say which
            self._derive("prediction", top)
        if self.confidence is None:
            if self.prediction in probabilities:
                self._derive("confidence", probabilities[self.prediction])
            elif "0" in probabilities and not lone and not (self.prediction or "").isdecimal():
                self._derive("confidence", max(probabilities.values()))  # they are by index, and the class has a name
            elif lone:  # a binary model that reports one class's probability
                self._derive("confidence", 1 - sum(probabilities.values()))
        return self

    def _derive(self, field: str, value: object) -> None:
        setattr(self, field, value)
        self.model_fields_set.discard(field)

    @model_serializer(mode="wrap")
    def _without_what_is_derived(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo):  # type: ignore[no-untyped-def]
        """With `exclude_defaults`, so that what is read back is again known to be derived."""
        fields = dump(self)
        if info.exclude_defaults and "probabilities" in fields:
            for field in {"prediction", "confidence"} - self.model_fields_set:
                fields.pop(field, None)
        return fields

    @property
    def prediction_derived(self) -> bool:
        """Whether the prediction is merely the most probable class, because none was sent."""
        return self.prediction is not None and "prediction" not in self.model_fields_set

    @property
    def grade(self) -> Grade | None:
        """How right the prediction was, where the example says, and how much that counts."""
        return grade(self.prediction, self.label, self.correct)

    @property
    def outcome(self) -> float | None:
        """How right the prediction was, where the example says."""
        return outcome(self.prediction, self.label, self.correct)

    @property
    def joined(self) -> str:
        """What the tagger reads: the text, or a pair's two texts with a space between."""
        return f"{self.text} {self.text_pair}" if self.text_pair else self.text

    @property
    def digest(self) -> int:
        """A 63-bit hash of the input, alike for texts that differ only in case or spacing."""
        parts = (" ".join(part.casefold().split()) for part in (self.text, self.text_pair or ""))
        return stable_hash("\0".join(parts))

    def renamed(self, classes: Mapping[str, str]) -> "Example":
        """The same example with its classes under the names that the profile uses."""
        update: dict[str, object] = {}
        if classes:
            for field in ("prediction", "label"):
                if (target := getattr(self, field)) and (new := renamed(target, classes)) != target:
                    update[field] = new
            if self.probabilities:
                merged: dict[str, float] = {}
                for name, p in self.probabilities.items():
                    own = classes.get(name, name)
                    merged[own] = min(1.0, merged.get(own, 0.0) + p)
                update["probabilities"] = merged
        if not update:
            return self
        copy = self.model_copy(update=update)
        copy.model_fields_set.intersection_update(self.model_fields_set)
        sent = self.confidence is not None and "confidence" in self.model_fields_set
        if not sent and isinstance(chosen := copy.prediction, str) and chosen in (known := copy.probabilities or {}):
            copy._derive("confidence", known[chosen])
        return copy


class Label(BaseModel):
    """The truth about an example, whenever it arrives."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    id: Id
    label: TrueTarget | None = None
    correct: Correct | None = None
    random: bool | None = Field(
        None,
        description="`true` if the example was drawn at random; `false` if it surely was not, as with a complaint.",
    )
    profile: Name | None = None
    labeller: Name | None = Field(None, description="Who gave it. It replaces only that labeller's earlier answer.")
    by: Literal["person", "model"] = Field("person", description="A model's label is evidence, and never the truth.")
    model_version: Name | None = Field(None, description="Whose prediction `correct` is about. Default: the live one.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.label is None and self.correct is None:
            raise ValueError("needs `label` or `correct`")
        return self


class Decided(NamedTuple):
    """The part of an example that is the model's output, as its task has decided it."""

    prediction: Target | None
    probabilities: dict[str, float] | None
    confidence: float | None


ExampleLike = Example | str | Mapping[str, Any] | tuple[str, str]


def as_example(value: ExampleLike) -> Example:
    """An example from a text, a pair of texts or a mapping of its fields."""
    if isinstance(value, Example):
        return value
    fields: object = value
    if isinstance(value, str):
        fields = {"text": value}
    elif isinstance(value, tuple) and len(value) == 2:
        fields = {"text": value[0], "text_pair": value[1]}
    try:
        return Example.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from error


def outcome(prediction: Target | None, label: Target | None, correct: float | None) -> float | None:
    graded = grade(prediction, label, correct)
    return None if graded is None else graded.value


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def describe(problems: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's complaints in one line. It never quotes a text, so it is safe to log."""
    lines = []
    for problem in problems[:3]:
        place = ".".join(str(part)[:40] for part in problem["loc"] if part != "body")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown field; check its spelling"
        lines.append(f"{place}: {message}" if place else message)
    more = f" (and {len(problems) - 3} more)" if len(problems) > 3 else ""
    return ("; ".join(lines) + more).encode(errors="replace").decode()


def class_map(pairs: Mapping[Any, Any]) -> dict[str, str]:
    """A renaming of classes in their one spelling."""
    try:
        return {values.class_name(old): values.class_name(new) for old, new in pairs.items()}
    except ValueError as error:
        raise InputError(f"Bad class mapping: {error}.") from error
