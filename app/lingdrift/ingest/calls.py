"""The examples in one logged model call."""

import logging
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from lingdrift.errors import InputError
from lingdrift.examples.example import Example, as_example
from lingdrift.formats.outputs.decode import NumberKind
from lingdrift.formats.outputs.numbers import Advice
from lingdrift.formats.wire import payloads
from lingdrift.formats.wire.incoming import reader_of, require_fit
from lingdrift.profile.profile import Profile

log = logging.getLogger(__name__)

_IN_THE_URL = Advice("add numbers={} to the logger's URL")


class Half(NamedTuple):
    call: str
    side: Literal["request", "response"]
    body: Any  # for a request, the fields of its instances
    profile: str
    segment: str | None
    model_version: str | None = None
    numbers: NumberKind | None = None
    output_path: str | None = None


def examples_of(call: dict[str, Any], profile: Profile, *, answered: bool) -> list[Example]:
    """`call` has "id", "time", the other fields of `Half`, and the body of each side that has come under its name."""
    texts, task = call.get("request", []), profile.task
    if answered and texts:
        texts = payloads.paired(texts, call["response"], call.get("output_path"), task.kind)
    reader = reader_of(task)
    answers = [reader.output_in(fields) for fields in texts]
    meaning = reader.meaning((output for output, _ in answers), call.get("numbers"), task.classes, _IN_THE_URL)
    if meaning.logits and not call.get("numbers") and any(o.lone is not None and not o.kind for o, _ in answers):
        _warn_of_lone_logits(profile.name)
    shared = {field: call.get(field) for field in ("profile", "segment", "model_version")} | {"timestamp": call["time"]}
    examples = []
    for (output, fields), key in zip(answers, payloads.instance_ids(call["id"], len(texts)), strict=True):
        try:
            example = as_example(meaning.fields(output) | fields | shared | {"id": key})
        except ValueError as error:
            raise InputError(str(error)) from error
        require_fit(example, task)
        examples.append(example)
    return examples


@lru_cache(maxsize=256)
def _warn_of_lone_logits(profile: str) -> None:
    log.warning(
        "The model of %s answers with one logit. Add numbers=logits to the logger's URL, "
        "or a logit from 0 to 1 is taken for a probability.",
        profile,
    )
