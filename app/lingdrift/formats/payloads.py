"""Texts and predictions in the bodies that model servers take and give (KServe v1 and v2, Hugging Face)."""

import math
from collections.abc import Mapping
from typing import Any

from lingdrift.errors import InputError
from lingdrift.formats.columns import Columns, plain

Fields = dict[str, Any]


def inputs(body: Any) -> list[Fields]:
    """The `text` and `text_pair` of each instance in a request."""
    if isinstance(body, Mapping):
        inner = body.get("instances", body.get("inputs", body))
        if _are_tensors(inner):
            return _input_tensors(inner)
        body = inner
    return [_instance(item) for item in (body if isinstance(body, list) else [body])]


def outputs(body: Any, count: int) -> list[Fields]:
    """The `prediction` or `probabilities` of each of a response's `count` instances."""
    if isinstance(body, Mapping):
        body = body.get("predictions", body.get("outputs", body))
        if _are_tensors(body):
            return _output_tensors(body, count)
    if not isinstance(body, list) or (count == 1 and len(body) > 1):
        body = [body]
    if len(body) != count:
        raise InputError(f"the request has {count} instances but the response has {len(body)}")
    return [_output(item) for item in body]


def _instance(item: Any) -> Fields:
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, list) and 1 <= len(item) <= 2 and all(isinstance(part, str) for part in item):
        return dict(zip(("text", "text_pair"), item, strict=False))
    if isinstance(item, Mapping):
        found = Columns.find(item, {}).extract(item)
        if "text" in found:
            return {field: found[field] for field in ("text", "text_pair") if field in found}
    raise InputError("an instance is not a text, a pair of texts or an object with a `text`")


def _output(item: Any) -> Fields:
    if isinstance(item, Mapping) and "score" not in item:
        found = Columns.find(item, {}).extract(item)
        chosen = found.get("prediction", found.get("label"))
        if chosen is not None or "probabilities" in found:
            return {"prediction": chosen} | {f: found[f] for f in ("probabilities", "confidence") if f in found}
    if isinstance(item, list) and len(item) == 1 and not isinstance(item[0], Mapping):
        return _output(item[0])
    if isinstance(item, float) and 0 < item < 1:
        return {"probabilities": [1 - item, item]}
    if isinstance(item, list) and item and all(isinstance(x, int | float) for x in item):
        return {"probabilities": _distribution(item)}
    return {"probabilities" if isinstance(item, Mapping | list) else "prediction": item}


def _distribution(scores: list[float]) -> list[float]:
    """Probabilities as they are; logits through a softmax."""
    if all(0 <= score <= 1 for score in scores) or not all(abs(score) < 1e30 for score in scores):
        return scores
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def _are_tensors(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(t, Mapping) and "datatype" in t and isinstance(t.get("data"), list) for t in value)
    )


def _flat(data: Any) -> list[Any]:
    return [leaf for item in data for leaf in _flat(item)] if isinstance(data, list) else [data]


def _input_tensors(tensors: list[Fields]) -> list[Fields]:
    texts = [tensor for tensor in tensors if tensor["datatype"] == "BYTES"]
    if not 1 <= len(texts) <= 2:
        raise InputError("expected one or two BYTES tensors of text")
    texts.sort(key=lambda tensor: "text_pair" in Columns.find([str(tensor.get("name"))], {}).fields)
    columns = [_flat(tensor["data"]) for tensor in texts]
    shape = texts[0].get("shape")
    if len(texts) == 1 and isinstance(shape, list) and shape[1:] == [2]:
        columns = [columns[0][::2], columns[0][1::2]]
    if len(columns[0]) != len(columns[-1]):
        raise InputError("the two texts of the pairs differ in number")
    return [_instance(list(parts)) for parts in zip(*columns, strict=True)]


def _output_tensors(tensors: list[Fields], count: int) -> list[Fields]:
    found: list[Fields] = [{} for _ in range(count)]
    for tensor in tensors:
        data = _flat(tensor["data"])
        if not data or not count or len(data) % count:
            raise InputError(f"an output tensor's {len(data)} values do not divide among {count} instances")
        width = len(data) // count
        name = plain(str(tensor.get("name")))
        for index, fields in enumerate(found):
            item = data[index * width : (index + 1) * width]
            if width == 1 and len(tensors) > 1 and name in ("confidence", "score", "scores"):
                fields["confidence"] = item[0]
            elif "embedding" in name:
                fields["embedding"] = item
            else:
                fields.update(_output(item))
    return found


def instance_ids(call: str, count: int) -> list[str]:
    """A call's own id if it holds one instance; else `<id>:0`, `<id>:1` and so on."""
    return [call] if count == 1 else [f"{call}:{index}" for index in range(count)]
