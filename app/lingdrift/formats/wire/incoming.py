"""An example as a program sends it, with its model's output in any shape, and its check against a profile."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from lingdrift.errors import InputError
from lingdrift.examples.example import Example, ExampleLike, Label, as_example
from lingdrift.examples.single_label import SingleLabel
from lingdrift.examples.task import Task, TaskKind, listed
from lingdrift.formats.outputs.decode import OUTPUT_FIELDS
from lingdrift.formats.outputs.numbers import Advice
from lingdrift.formats.readers import READERS, AnswerReader

TaskOf = Callable[[Any], Task]  # from the `profile` that was sent
_ONE_CLASS = SingleLabel()
_FIELD = Advice("send as `{}`")


class ExampleWithOutput(Example):
    """One input of the monitored classifier, with whatever is known of its output."""

    output: Any = Field(None, description="The model's output as it came, in any usual shape.")
    logits: Any = Field(None, description="Logits by class, or a two-class model's one logit.")
    tokens: list[str] | None = Field(None, description="For spans that are given as a tag for each token.")


class LabelWithText(Label):
    """The truth about an example, whenever it arrives."""

    text: str | None = Field(None, description="For spans: to check their offsets, or to place tags.")
    tokens: list[str] | None = Field(None, description="For spans that are given as a tag for each token.")


def reader_of(task: Task) -> AnswerReader:
    """For examples that come one by one, with no table around them."""
    return _reader(task.kind, task.classes, tuple(task.class_map), task.answer_key, task.template)


@lru_cache(maxsize=64)
def _reader(
    kind: TaskKind, classes: tuple[str, ...], aliases: tuple[str, ...], key: str | None, template: str | None
) -> AnswerReader:
    return READERS[kind](classes, aliases, key, template)


def decoded(fields: Any, task: Task = _ONE_CLASS) -> Any:
    """The fields of an example, with the model's output turned into the fields that `Example` has."""
    reader = reader_of(task)
    if not isinstance(fields, Mapping) or reader.is_plain(fields):
        return fields
    output, rest = reader.output_in(fields)
    source = next((field for field in OUTPUT_FIELDS if fields.get(field) is not None), "prediction")
    try:
        if source == "probabilities" and output.lone is not None and fields.get("prediction") is not None:
            raise InputError(
                "one number beside a prediction may be that class's probability or the positive class's"
                + _FIELD.either("confidence", "score")
            )
        found = reader.meaning([output], advice=_FIELD).fields(output)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return found | {field: value for field, value in rest.items() if value is not None or field not in found}


def _task_of(fields: Any, info: ValidationInfo) -> Task:
    task_of: TaskOf | None = info.context
    return task_of(fields.get("profile")) if task_of and isinstance(fields, Mapping) else _ONE_CLASS


def _sent_example(fields: Any, info: ValidationInfo) -> Any:
    return decoded(fields, _task_of(fields, info))


def _sent_label(fields: Any, info: ValidationInfo) -> Any:
    return reader.labelled(fields) if (reader := reader_of(_task_of(fields, info))).of_sets else fields


# Validate these with a `TaskOf` as the context, since the task decides how an answer is read.
SentExample = Annotated[Example, BeforeValidator(_sent_example, json_schema_input_type=ExampleWithOutput)]
SentLabel = Annotated[Label, BeforeValidator(_sent_label, json_schema_input_type=LabelWithText)]


def read_example(value: ExampleLike, task: Task = _ONE_CLASS, fields: Mapping[str, Any] | None = None) -> Example:
    """As `as_example`, with more `fields`. Either may hold a model's output in any shape."""
    if not isinstance(value, Mapping):
        if not fields and not task.template:
            return as_example(value)
        value = as_example(value).model_dump(exclude_defaults=True)
    return as_example(decoded({**value, **(fields or {})}, task))


def require_fit(example: Example, task: Task) -> None:
    """Keys that are none of a profile's labels must not pass for a set. One such class is flagged instead."""
    names = example.probabilities or {}
    known = any(task.class_map.get(name, name) in task.classes for name in names)
    if task.of_sets and task.classes and example.prediction_derived and len(names) > 1 and not known:
        raise InputError(
            f"The output has numbers for {listed(name[:30] for name in names)}, but the profile's classes are "
            f"{listed(task.classes)}. If those are other names for them, give `lingdrift build` or `calibrate` one "
            "--map-class OTHER=NAME for each. If not, send only the part of the output that holds the classes."
        )
    task.decided(example)  # it refuses one score for many classes
