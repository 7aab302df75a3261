"""The examples in one logged model call."""

from typing import Any, Literal, NamedTuple

from lingdrift.examples.example import Example, as_example
from lingdrift.formats import payloads
from lingdrift.profile.profile import Profile


class Half(NamedTuple):
    call: str
    side: Literal["request", "response"]
    body: Any  # for a request, the fields of its instances
    profile: str
    segment: str | None


def examples_of(call: dict[str, Any], profile: Profile, *, answered: bool) -> list[Example]:
    """`call` has "id", "profile", "segment", "time", and the body of each side that has come under its name."""
    texts = call.get("request", [])
    answers = payloads.outputs(call["response"], len(texts)) if answered and texts else [{}] * len(texts)
    shared = {"profile": call["profile"], "segment": call["segment"], "timestamp": call["time"]}
    ids = payloads.instance_ids(call["id"], len(texts))
    return [as_example(text | answer | shared | {"id": i}) for text, answer, i in zip(texts, answers, ids, strict=True)]
