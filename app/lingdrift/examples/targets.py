"""What a prediction or a label is: one class, a set of labels or a set of spans. And how one is graded by the other.

An example's grade is its F1, 2 x matched / (predicted + true), with a weight of (predicted + true) / 2. The weighted
mean over a window is micro F1. One class is a set of one, for which that mean is accuracy.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from lingdrift.examples import values
from lingdrift.examples.limits import MAX_SET_ITEMS

NOTHING = "(none)"  # the other side of an item that is only predicted, or only true


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """`start` and `end` count Unicode code points in `text`. It matches another only if all three fields do."""

    start: int
    end: int
    label: str
    score: float | None = field(default=None, compare=False)  # the model's confidence in it


Item = str | Span
Items = tuple[str, ...] | tuple[Span, ...]  # sorted, and each item once
Target = str | Items


class Grade(NamedTuple):
    value: float
    weight: float = 1.0


def read_target(value: object, read_class: Callable[[object], str | None] = values.class_name) -> Target | None:
    """From a class, a list of classes, or a list of spans as objects or as [start, end, label]."""
    if not isinstance(value, list | tuple | set | frozenset):
        return read_class(value)
    if len(value) > MAX_SET_ITEMS:
        raise ValueError(f"expected at most {MAX_SET_ITEMS:,} labels or spans, got {len(value):,}")
    if any(isinstance(each, Span | Mapping | list | tuple) for each in value):
        return as_set(map(_span, value))
    return as_set(name for each in value if (name := read_class(each)) is not None)


def _span(value: Any) -> Span:
    fields = [value.get(key) for key in Span.__match_args__] if isinstance(value, Mapping) else value
    match fields:
        case Span(start, end, label, score) | [start, end, label, score]:
            pass
        case [start, end, label]:
            score = None
        case _:
            start = end = label = score = None
    if type(start) is not int or type(end) is not int or label is None:
        raise ValueError('expected a class, a list of classes, or spans as {"start": 0, "end": 5, "label": "PER"}')
    if not 0 <= start < end < 2**31:
        raise ValueError("a span starts at 0 or later, and ends after it starts")
    return Span(start, end, values.class_name(label), None if score is None else values.fraction(score))


def as_set(items: Iterable[Item]) -> Items:
    """The items are all labels or all spans."""
    return cast(Items, tuple(sorted(dict.fromkeys(items))))


def items_in(target: Target | None) -> tuple[Item, ...]:
    return () if target is None else (target,) if isinstance(target, str) else target


def class_of(item: Item) -> str:
    return item if isinstance(item, str) else item.label


def classes_in(target: Target | None) -> list[str]:
    """Each class once."""
    return list(dict.fromkeys(map(class_of, items_in(target))))


def renamed(target: Target, names: Mapping[str, str]) -> Target:
    if isinstance(target, str):
        return names.get(target, target)
    return as_set(
        names.get(item, item) if isinstance(item, str) else replace(item, label=names.get(item.label, item.label))
        for item in target
    )


def grade(prediction: Target | None, label: Target | None, correct: float | None) -> Grade | None:
    """`correct` overrules a label. It does not say how many items are true, so those predicted stand in."""
    predicted, true = items_in(prediction), items_in(label)
    if correct is not None:
        return Grade(correct, 0.0 if prediction == () and correct == 1 else max(1.0, len(predicted)))
    if prediction is None or label is None:
        return None
    weight = (len(predicted) + len(true)) / 2
    return Grade(len(set(predicted).intersection(true)) / weight if weight else 1.0, weight)


def confusions(prediction: Target, label: Target) -> Iterator[tuple[str, str]]:
    """The predicted and the true class of each item. A span in the right place is confused with the true one there."""
    if isinstance(prediction, str) and isinstance(label, str):
        yield prediction, label
        return
    predicted, true = set(items_in(prediction)), set(items_in(label))
    missed = true - predicted
    places = {(item.start, item.end): item for item in as_set(missed) if isinstance(item, Span)}
    for item in items_in(prediction):
        if item in true:
            yield class_of(item), class_of(item)
        elif isinstance(item, Span) and (other := places.pop((item.start, item.end), None)):
            missed.remove(other)
            yield item.label, other.label
        else:
            yield class_of(item), NOTHING
    yield from ((NOTHING, class_of(item)) for item in missed)


def compact(target: Target | None) -> Any:
    """For JSON in a store. Scores are left out."""
    if not isinstance(target, tuple):
        return target
    return [item if isinstance(item, str) else [item.start, item.end, item.label] for item in target]


def expanded(stored: Any) -> Target | None:
    if not isinstance(stored, list):
        return cast(str | None, stored)
    return cast(Items, tuple(item if isinstance(item, str) else Span(*item) for item in stored))
