"""The one decoder of what models emit, for files, HTTP, the client, KServe and SageMaker.

`decode` finds the class and the numbers in an output of any shape. What the numbers mean, where the shape does not
say, is for `numbers.py` to settle, from as many outputs of the same model as it can see.
"""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from lingdrift.errors import InputError
from lingdrift.examples.limits import MAX_CLASSES, MAX_NESTING
from lingdrift.formats.cells import absent, first_of, number, plain, plain_keys, require_narrow, unpacked

NumberKind = Literal["probabilities", "logits", "score", "confidence"]
FASTTEXT_PREFIX = "__label__"
# The fields that hold a model's output, and what each says of the numbers in it.
OUTPUT_FIELDS: dict[str, NumberKind | None] = {"probabilities": "probabilities", "logits": "logits", "output": None}

# The keys of an output object, from the surest down.
SURELY_CHOSEN = ("prediction", "predicted_label", "predicted_class", "pred_label", "y_pred", "pred", "label")
_CHOSEN = (
    *SURELY_CHOSEN, "predicted", "y_hat", "class_name", "class", "label_name", "intent", "sentiment", "category",
    "target", "y", "answer", "name", "predictions", "labels",
)  # fmt: skip
_CLASSES = ["labels", "classes", "class_names", "candidate_labels", "label_names", "display_names", "label"]
_NUMBERS: dict[str, NumberKind | None] = {
    **dict.fromkeys(["probabilities", "probs", "probas", "y_pred_proba", "y_proba", "predict_proba"], "probabilities"),
    **dict.fromkeys(["probability", "proba", "prob", "confidences", "intent_ranking"], "probabilities"),
    **dict.fromkeys(("scores", "all_scores", "class_scores", "sentiment_score"), None),
    **dict.fromkeys(("logits", "logit", "log_probs", "logprobs"), "logits"),
    "score": None,
}
_CONFIDENCE = ("confidence", "conf", "confidence_score")
ENVELOPES = ("outputs", "output", "result", "results", "response", "data", "body", "generated_text")
_WRAPPERS = ("predictions", *ENVELOPES, "classes", "labels")
_OWN_KEYS = {*_CHOSEN, *_CLASSES, *_NUMBERS, *_CONFIDENCE, *_WRAPPERS}
_SOUNDS_NUMERIC = re.compile(r"(^|_)(scores|probs|probas|probabilities|confidences?|certainty)($|_)")
_LINE = re.compile(r"[^,\n]{1,256}, ?[-+.\d][^\n]*")  # as in `positive,0.93`
_WHOLE = re.compile(r"\s*[+-]?\d{1,18}\s*")


@dataclass(frozen=True)
class Output:
    """One instance's output. Its numbers are several, by class, or a lone one."""

    chosen: Any = None  # the class that the model named
    by_class: Mapping[Any, float] | None = None
    lone: float | None = None
    kind: NumberKind | None = None  # what its shape or its key says that the numbers are
    confidence: Any = None
    csv_line: bool = False


def decode(output: Any, kind: NumberKind | None = None, depth: int = 0) -> Output:
    """`kind` is what the name of the field that held the output says of its numbers."""
    if depth > MAX_NESTING:
        raise InputError(f"the output is nested more than {MAX_NESTING} deep")
    require_narrow(output := unpacked(output))
    if isinstance(output, Mapping):
        return _object(output, kind, depth + 1)
    if isinstance(output, list | tuple):
        return _sequence([unpacked(item) for item in output], kind, depth + 1)
    if absent(output, ("",)):
        return Output()
    whole = isinstance(output, int) or (isinstance(output, str) and _WHOLE.fullmatch(output))
    if (lone := number(output)) is not None and (kind or not whole):
        return Output(lone=lone, kind=kind)
    if isinstance(output, str) and _LINE.fullmatch(output.strip()):
        cells = next(csv.reader([output.strip()]))
        if number(cells[1:2] and cells[1]) is not None:
            return decode_line(cells, kind)
    if kind or not isinstance(output, str | int):
        raise InputError('expected numbers, such as {"class": p, ...} or [{"label": ..., "score": ...}, ...]')
    return Output(chosen=output)


def decode_line(cells: Sequence[str], kind: NumberKind | None = None) -> Output:
    """A line of CSV: a class, a class and a number, or every class's number. A class may be written as `1.0`."""
    if len(cells) == 1:
        return decode(cells[0], kind)
    items = [int(c) if _WHOLE.fullmatch(c) else unpacked(c) if (n := number(c)) is None else n for c in cells]
    return replace(_sequence(items, kind, 0), csv_line=True)


def is_output_key(key: object) -> bool:
    """Whether a key says what part of an output it holds."""
    return (name := plain(str(key))) in _OWN_KEYS and name not in ENVELOPES


def spark_vector(keyed: Mapping[str, Any]) -> list[Any] | None:
    match keyed:
        case {"type": 1, "values": list(numbers)}:
            return numbers
        case {"type": 0, "size": int(size), "indices": list(indices), "values": list(numbers)} if size <= MAX_CLASSES:
            return [dict(zip(map(str, indices), numbers, strict=False)).get(str(i), 0.0) for i in range(size)]
    return None


def with_usual_keys(keyed: dict[str, Any]) -> dict[str, Any]:
    """Numbers under a name of the model's own, such as `confidenceScores`, where there is just one such."""
    own = {key: each for key, each in keyed.items() if key not in _OWN_KEYS and _SOUNDS_NUMERIC.search(key)}
    for usual, kinds in (("scores", Mapping | list), ("confidence", str | float)):
        keys = [
            key for key, each in own.items() if isinstance(each, kinds) and (usual == "scores" or "score" not in key)
        ]
        if len(keys) == 1 and not keyed.keys() & (_NUMBERS.keys() if usual == "scores" else _CONFIDENCE):
            keyed = {usual if key == keys[0] else key: each for key, each in keyed.items()}
    return keyed


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_list(value: object, of: type | tuple[type, ...] = object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(item, of) for item in value)


def _by_class(names: Sequence[Any], numbers: Sequence[Any], kind: NumberKind | None, *, ranked: bool = False) -> Output:
    """`ranked` classes include the top one, so a lone one was chosen, however low its number."""
    if len(names) != len(numbers):
        raise InputError(f"{len(names)} classes have {len(numbers)} numbers")
    if not 0 < len(names) <= MAX_CLASSES:
        raise InputError(f"expected 1 to {MAX_CLASSES} classes, got {len(names)}")
    if not _is_list(names, (str, int, float)):
        raise InputError("a class is a string, a number or a boolean")
    by_class = {name: _finite(each) for name, each in zip(names, numbers, strict=True)}
    if len(by_class) < len(names):
        raise InputError("names one class twice")
    top, highest = next(iter(by_class.items()))
    return Output(top if ranked and len(by_class) == 1 and highest <= 0.5 else None, by_class, kind=kind)


def _finite(value: Any) -> float:
    if (found := number(unpacked(value))) is None:
        raise InputError("expected a finite number for each class")
    return found


def _bare(names: Sequence[Any]) -> list[Any]:
    return [name.removeprefix(FASTTEXT_PREFIX) if isinstance(name, str) else name for name in names]


def _sequence(items: list[Any], kind: NumberKind | None, depth: int) -> Output:
    if not items:
        return Output()
    if _is_list(items, Mapping) and all(scored := [_scored(item) for item in items]):
        names, numbers = zip(*filter(None, scored), strict=True)
        if len(items) > 1 or plain_keys(items[0]).keys() & {"label", "score"} == {"label", "score"}:
            return _by_class(names, numbers, kind, ranked=True)
    if len(items) == 1:
        return decode(items[0], kind, depth)
    first, second, *rest = items
    if all(_is_list(pair) and len(pair) == 2 and isinstance(pair[0], str) and _is_number(pair[1]) for pair in items):
        return _by_class([name for name, _ in items], [each for _, each in items], kind)
    if _is_list(first, str) and _is_list(second) and not rest:  # fastText's `predict`
        return _by_class(_bare(first), second, kind, ranked=True)
    indexed = isinstance(first, int) and isinstance(second, float) and not kind and 0 <= second <= 1 and not rest
    if (indexed and (first == 0 or abs(first + second - 1) > 0.02)) or (
        isinstance(first, str) and number(first) is None and _is_number(second) and not rest
    ):
        return Output(chosen=first, lone=_finite(second), kind=kind)
    lists = [item for item in items if _is_list(item)]
    if 1 <= len(lists) <= 2 and not _is_list(first):  # SageMaker Autopilot: a class, the numbers, the classes
        classes = lists[1] if len(lists) == 2 else list(range(len(lists[0])))
        return replace(_by_class(classes, lists[0], kind), chosen=first)
    if all(number(item) is not None for item in items):
        return _by_class(list(range(len(items))), items, kind)
    raise InputError("expected one example's output, such as a number for each class, but got a list of other things")


def _scored(item: Mapping[Any, Any]) -> tuple[Any, Any] | None:
    """The class and the number of an entry such as `{"label": ..., "score": ...}`."""
    keyed = plain_keys(item)
    name = first_of(keyed, _CHOSEN)
    each = first_of(keyed, ("score", *_CONFIDENCE, "probability", "prob"))
    return (name, each) if isinstance(name, str | int | float) and number(unpacked(each)) is not None else None


def _object(item: Mapping[Any, Any], kind: NumberKind | None, depth: int) -> Output:
    given = {key: value for key, value in item.items() if value is not None}
    keyed = {key: unpacked(value) for key, value in plain_keys(given).items()}
    if vector := spark_vector(keyed):
        return decode(vector, kind, depth)
    scored = _scored(given)
    if scored and "label" in keyed and keyed.keys() & _OWN_KEYS == {"label", "score"}:  # a pipeline's top class
        return _by_class([scored[0]], [scored[1]], kind, ranked=True)
    if given and all(number(unpacked(value)) is not None for value in given.values()):
        # Classes may be called `name` or `category` too.
        names_a_class = any(key in keyed and _finite(keyed[key]).is_integer() for key in SURELY_CHOSEN)
        if not names_a_class and not (keyed.keys() <= _OWN_KEYS and (not kind or keyed.keys() & _NUMBERS.keys())):
            return _by_class(list(given), list(given.values()), kind)

    found = _numbers(keyed := with_usual_keys(keyed), kind, depth)
    key = next((k for k in _CHOSEN if k in keyed and not (found.by_class and _is_list(keyed[k]) and k in _CLASSES)), "")
    if isinstance(keyed.get(key), str | int | float) and not (key == "predictions" or _is_fraction(keyed[key])):
        found = replace(found, chosen=keyed[key])
    elif key or found == Output():
        wrapper = key or next((key for key in _WRAPPERS if key in keyed), None)
        if wrapper is None and not (len(keyed) == 1 and isinstance(next(iter(keyed.values())), Mapping | list)):
            keys = ", ".join(key[:30] for key in list(keyed)[:8])
            raise InputError(f"found no class and no numbers among the keys {keys}; give the path to them")
        inner = decode(
            keyed[wrapper] if wrapper else next(iter(keyed.values())), kind if found == Output() else None, depth
        )
        found = merged(found, inner)
    confidence = next((keyed[key] for key in _CONFIDENCE if not absent(keyed.get(key))), found.confidence)
    if found.lone is not None and found.kind is None and number(keyed.get("predicted_label")) in (0, 1):
        found = replace(found, kind="score")  # SageMaker's built-in two-class models
    return replace(found, confidence=confidence)


def _is_fraction(value: object) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _numbers(keyed: Mapping[str, Any], kind: NumberKind | None, depth: int) -> Output:
    """The numbers under an object's keys, by the classes in the list beside them if there is one."""
    keys = [key for key in _NUMBERS if key in keyed]
    if not keys:
        return Output()
    key = next((key for key in keys if isinstance(keyed[key], Mapping | list | tuple)), keys[0])
    numbers, kind = keyed[key], _NUMBERS[key] or kind
    names = next((keyed[key] for key in _CLASSES if _is_list(keyed.get(key))), None)
    if names and _is_list(numbers, (str, int, float)):
        return _by_class(_bare(names), numbers, kind, ranked=True)
    found = decode(numbers, kind or "probabilities", depth)
    return found if kind else replace(found, kind=None)


def merged(first: Output, second: Output) -> Output:
    """Two parts of one output, such as two tensors. Where both have numbers, the first's are kept."""
    has_numbers = first.by_class is not None or (first.lone is not None and second.by_class is None)
    numbers, other = (first, second) if has_numbers else (second, first)
    if other.lone is not None and other.lone.is_integer() and not other.kind and other.chosen is None:
        other = replace(other, chosen=other.lone)  # a class written as 1.0
    return replace(
        numbers,
        chosen=other.chosen if numbers.chosen is None else numbers.chosen,
        confidence=second.confidence if first.confidence is None else first.confidence,
    )
