"""An example as a program sends it, with its model's output in any shape, and its check against a profile."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from lingdrift.errors import InputError
from lingdrift.examples.example import Example, ExampleLike, as_example
from lingdrift.examples.task import Task, listed
from lingdrift.formats.cells import number, plain, unpacked
from lingdrift.formats.numbers import Advice, Fields, Meaning
from lingdrift.formats.outputs import Kind, Output, decode, is_output_key, merged

# The fields that hold a model's output, and what each says of the numbers in it.
OUTPUT_FIELDS: dict[str, Kind | None] = {"probabilities": "probabilities", "logits": "logits", "output": None}
_FIELD = Advice("send as `{}`")


class ExampleWithOutput(Example):
    """One input of the monitored classifier, with whatever is known of its output."""

    output: Any = Field(None, description="The model's output as it came, in any usual shape.")
    logits: Any = Field(None, description="Logits by class, or a two-class model's one logit.")


def is_plain(fields: Mapping[str, Any]) -> bool:
    """Whether the fields are already an `Example`'s, as most are. Decoding them would triple the cost of reading."""
    prediction, given = fields.get("prediction"), fields.get("probabilities")
    if "output" in fields or "logits" in fields or not isinstance(prediction, str | int | float | None):
        return False
    if isinstance(prediction, str) and unpacked(prediction) is not prediction:
        return False
    return given is None or (
        isinstance(given, dict)
        and all(
            (found := number(p)) is not None and 0 <= found <= 1 and not is_output_key(plain(str(name)))
            for name, p in given.items()
        )
    )


def output_in(fields: Mapping[str, Any]) -> tuple[Output, Fields]:
    """The model's output among an example's fields, and the other fields."""
    rest, output = dict(fields), Output()
    for field, kind in OUTPUT_FIELDS.items():
        if (value := rest.pop(field, None)) is not None:
            try:
                output = merged(output, decode(value, kind))
            except InputError as error:
                raise InputError(f"{field}: {error}") from None
    sent = _prediction(rest.pop("prediction", None))
    output = merged(output, sent)
    return (output if sent.chosen is None else replace(output, chosen=sent.chosen)), rest


def _prediction(value: Any) -> Output:
    """A prediction is a class, or a list or an object that holds one. Anything else is a stray answer."""
    if isinstance(unpacked(value), Mapping | list | tuple):
        try:
            return decode(value)
        except InputError as error:
            if not isinstance(value, str):
                raise InputError(f"prediction: {error}") from None
    return Output(chosen=value if isinstance(value, str) else unpacked(value))


def decoded(fields: Any) -> Any:
    """The fields of an example, with the model's output turned into the fields that `Example` has."""
    if not isinstance(fields, Mapping) or is_plain(fields):
        return fields
    output, rest = output_in(fields)
    source = next((field for field in OUTPUT_FIELDS if fields.get(field) is not None), "prediction")
    try:
        if source == "probabilities" and output.lone is not None and fields.get("prediction") is not None:
            raise InputError(
                "one number beside a prediction may be that class's probability or the positive class's"
                + _FIELD.either("confidence", "score")
            )
        found = Meaning([output], advice=_FIELD).fields(output)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return found | {field: value for field, value in rest.items() if value is not None or field not in found}


SentExample = Annotated[Example, BeforeValidator(decoded, json_schema_input_type=ExampleWithOutput)]


def read_example(value: ExampleLike) -> Example:
    """As `as_example`, for fields that may hold a model's output in any shape."""
    return as_example(decoded(value))


def require_fit(example: Example, task: Task) -> None:
    """Keys that are none of a profile's classes must not pass for a prediction. A stray answer is let through."""
    names = example.probabilities or {}
    known = any(task.class_map.get(name, name) in task.classes for name in names)
    if task.classes and example.prediction_derived and len(names) > 1 and not known:
        raise InputError(
            f"The output has numbers for {listed(name[:30] for name in names)}, but the profile's classes are "
            f"{listed(task.classes)}. If those are other names for them, give `lingdrift build` or `calibrate` one "
            "--map-class OTHER=NAME for each. If not, send only the part of the output that holds the classes."
        )
    task.decided(example)  # it refuses one score for many classes
