"""A multi-label model's sets of labels and its independent scores, as people and programs write them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from lingdrift.errors import InputError
from lingdrift.examples import answers, values
from lingdrift.examples.limits import MAX_CLASS_CHARS, MAX_CLASSES, MAX_NESTING
from lingdrift.formats.cells import absent, at, first_of, number, plain_keys, unpacked
from lingdrift.formats.outputs.decode import (
    ENVELOPES,
    FASTTEXT_PREFIX,
    NumberKind,
    Output,
    decode,
    spark_vector,
    with_usual_keys,
)
from lingdrift.formats.outputs.spans import refuse_spans

LabelSet = tuple[str, ...]

_SEPARATORS = "|;,"  # a label's name is likeliest to hold the last
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}\n]")
_BULLET = re.compile(r"^\s*(?:[-*+\u2022\u2013]|\d{1,3}[.)]|and)\s+")
_LEAD_IN = re.compile(r"^\W*(?:labels|tags|topics|categories|classes|intents)\W*: *", re.IGNORECASE)
_INDICES = re.compile(r"\d{1,9}(?:[\s,;|]+\d{1,9})*")
_TICKS = dict.fromkeys(("true", "yes", "y", "t", "x"), 1.0) | dict.fromkeys(("false", "no", "n", "f"), 0.0)
_EMPTY = frozenset({"set()", "frozenset()", "none", "-"})  # unless a label has that name
_CHOSEN = ("prediction", "predictions", "predicted_labels", "pred_labels", "y_pred", "pred", "tags")
_LISTED = ("labels", "label", "classes", "categories", "choices")  # chosen, unless a list of scores is beside them
_NUMBERS = ("probabilities", "probs", "probas", "probability", "proba", "prob", "scores", "score", "logits")


@dataclass(frozen=True)
class Notation:
    """How one column writes its sets, where a single cell does not show it."""

    known: frozenset[str] = frozenset()  # names that are whole, whatever they hold
    separator: str | None = None
    pairs_are_multi_hot: bool | None = False  # of `[0, 1]` and `[1, 0]`; None if it cannot be told

    @classmethod
    def of(cls, sample: Iterable[Any], classes: Collection[str] = ()) -> Self:
        cells = [unpacked(cell) for cell in sample if not absent(cell)]
        typed = [cell for cell in cells if isinstance(cell, str) and len(cell) < 10_000]
        separator = next((each for each in _SEPARATORS if any(each in cell for cell in typed)), None)
        pieces = (piece for cell in typed for piece in (cell.split(separator) if separator else [cell]))
        known = frozenset(classes or (name_of(piece) for piece in pieces if not re.search("[|;,\n*:]|^- ", piece)))
        known -= set() if classes else _EMPTY - {"none"}
        lists = [_indices(cell) if isinstance(cell, str) else cell for cell in cells]
        if len(classes) > 2 or not all(isinstance(each, list | tuple) and _is_binary(each, 2) for each in lists):
            return cls(known, separator)
        return cls(known, separator, True if len(lists) > 1 else None if classes else False)

    def labels(self, value: Any, read: Callable[[object], str | None] = values.prediction) -> LabelSet | None:
        """None is "not given", and () is "no label applies". By default a model's stray paragraph is let through."""
        if absent(value := unpacked(value), ("",)):
            return None
        items: Sequence[Any] | None
        if isinstance(value, Mapping):
            lists = [each for each in value.values() if isinstance(each, list)]  # Label Studio's {"choices": [...]}
            items = lists[0] if len(value) == len(lists) == 1 else _ticked(value)
        elif isinstance(value, str):
            items = self._typed(value)
        else:
            items = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
        if items is None or items == [None]:  # a dataset's mark for "not labelled"
            return None
        if len(items) > MAX_CLASSES:
            raise InputError(f"expected at most {MAX_CLASSES} labels, got {len(items)}")
        items = [item if isinstance(item, str) else unpacked(item) for item in items]
        if self._is_multi_hot(items):
            items = [index for index, item in enumerate(items) if item]
        if not all(isinstance(item, str | int) or (isinstance(item, float) and item.is_integer()) for item in items):
            refuse_spans(items)
            raise InputError("expected a list of labels' names or indices, or a 0 or 1 for each label")
        names = (read(item) for item in items if not absent(item, ("",)))
        return tuple(sorted({name.removeprefix(FASTTEXT_PREFIX) for name in names if name}))

    def _typed(self, cell: str) -> Sequence[Any]:
        cell = cell.strip()
        if len(cell) > MAX_CLASSES * MAX_CLASS_CHARS:
            raise InputError(f"expected at most {MAX_CLASSES} labels")
        if not cell or _BULLET.sub("", cell).casefold().strip("*.") in _EMPTY - self.known:
            return []
        if cell[0] + cell[-1] in ("[]", "{}") and name_of(cell) not in self.known:  # `[a, b]`, or PostgreSQL's `{a,b}`
            cell = cell[1:-1]
        elif cell[0] in "[{" and cell[1:].lstrip()[:1] in "'\"":
            raise InputError("the list of labels is cut short, or is neither JSON nor Python")
        if name_of(cell) in self.known and not cell.isdecimal():
            return [cell]
        if indices := _indices(cell):
            return indices
        separator = self.separator or next((each for each in _SEPARATORS if each in cell), "\n")
        names: list[str] = []
        for piece in cell.split(separator):
            parts = [part for part in _ANY_SEPARATOR.split(piece) if part.strip()]
            names += (
                parts if "\n" in piece or self.known.issuperset(name_of(self._spelt(p)) for p in parts) else [piece]
            )
        return [name for each in names if (name := self._spelt(each))]

    def _spelt(self, piece: str) -> str:
        """Without the bullet, the emphasis or the lead-in that a language model put on it."""
        piece = _BULLET.sub("", piece).strip().strip("'\"")
        if name_of(piece) in self.known:
            return piece
        piece = _LEAD_IN.sub("", piece)
        return self._by_bare_name.get(answers.bare(name_of(piece)), "" if piece.endswith(":") else piece.strip("*`"))

    @cached_property
    def _by_bare_name(self) -> dict[str, str]:
        return answers.by_bare_name((name, name) for name in self.known)

    def _is_multi_hot(self, items: Sequence[Any]) -> bool:
        """A list of indices never has one twice."""
        if not items or not _is_binary(items, len(items)):
            return False
        if len(set(items)) < len(items) or isinstance(items[0], bool):
            return True
        if len(items) == 2 and self.pairs_are_multi_hot is None:
            raise InputError(f"{items} may be two labels' indices, or a 0 or 1 for each; give names, or true and false")
        return len(items) == 2 and bool(self.pairs_are_multi_hot)

    def output(self, value: Any, kind: NumberKind | None = None, depth: int = 0) -> Output:
        """A model's output: the labels that it chose, its scores, or both. `kind` is as for `decode`."""
        if depth > MAX_NESTING:
            raise InputError(f"the output is nested more than {MAX_NESTING} deep")
        value = unpacked(value)
        if isinstance(value, Mapping):
            return self._object(value, kind, depth + 1)
        if not isinstance(value, list | tuple):
            if isinstance(value, str) and re.fullmatch(r"[-+\d.e\s]*\.[-+\d.e\s]*(,[-+\d.e\s]+)+", value[:99_999]):
                return _scores(value.split(","), kind)  # a line of CSV
            return _scores(value, kind) if kind or isinstance(value, float) else Output(self.labels(value))
        items = [unpacked(item) for item in value]
        refuse_spans(items[:1])
        if len(items) > 1 and all(pairs := [_two_sides(item) for item in items]):
            return _scores([pair[1] for pair in pairs], kind)
        if len(items) == 1 and isinstance(items[0], list | tuple | Mapping) and not _is_scored_pair(items[0]):
            return self.output(items[0], kind, depth + 1)  # a batch of one
        if not items or (not kind and all(isinstance(item, str | int) and not _is_fraction(item) for item in items)):
            return Output(self.labels(items))
        return _scores(items, kind)

    def _object(self, item: Mapping[Any, Any], kind: NumberKind | None, depth: int) -> Output:
        keyed = {key: unpacked(value) for key, value in plain_keys(item).items()}
        if all(isinstance(value, bool) for value in keyed.values()):
            return Output(self.labels(item))
        if all(number(value) is not None for value in keyed.values()):
            return _scores(item, kind)
        if vector := spark_vector(keyed):
            return _scores(vector, kind)
        keyed = with_usual_keys(keyed)
        numbers = first_of(keyed, _NUMBERS)
        keys = _CHOSEN if numbers is not None and not isinstance(numbers, Mapping) else (*_CHOSEN, *_LISTED)
        if numbers is not None:
            ticks = (keyed[key] for key in keys if isinstance(keyed.get(key), Mapping | list | tuple))
            chosen = next(ticks, None)
            if numbers == []:
                return Output(self.labels(chosen or []))
            rest = {key: value for key, value in keyed.items() if key not in keys}
            parallel = isinstance(numbers, list) and isinstance(chosen, list) and len(chosen) == len(numbers)
            scores = _scores(rest | ({"labels": chosen} if parallel and isinstance(at(chosen, "0"), str) else {}), kind)
            return replace(scores, chosen=self.labels(chosen))
        inner = first_of(keyed, (*keys, "cats", *ENVELOPES))
        if inner is None and not (len(keyed) == 1 and isinstance(inner := next(iter(keyed.values())), Mapping | list)):
            odd = [key for key, value in keyed.items() if number(value) is None]
            if len(odd) < len(keyed):
                raise InputError(f"expected a score for each label, but {odd[0][:30]!r} is not a number")
            raise InputError("found no labels and no scores in the output; give the path to them")
        return self.output(inner, kind, depth)


def tick(cell: object) -> float | None:
    """The number in a column that is for one label. A blank cell there is 0."""
    if isinstance(cell, bool):
        return float(cell)
    if absent(cell):
        return 0.0
    return _TICKS.get(cell.strip().casefold(), number(cell)) if isinstance(cell, str) else number(unpacked(cell))


def _ticked(cells: Mapping[Any, Any]) -> list[str] | None:
    ticks = {str(name): tick(cell) for name, cell in cells.items()}
    if set(ticks.values()) == {-1}:  # a row that was left out of the labelling
        return None
    if odd := [name for name, each in ticks.items() if each not in (0, 1)]:
        raise InputError(f"expected 0 or 1 for {odd[0][:40]!r}")
    return [name for name, each in ticks.items() if each]


def _scores(value: Any, kind: NumberKind | None) -> Output:
    # Naming a kind keeps `[0, 0.4]` from being read as a class and its probability.
    found = decode(value, kind or ("probabilities" if isinstance(value, list) else None))
    if not found.by_class:
        raise InputError("expected a score for each label, by name or in a list")
    return Output(by_class=found.by_class, kind=kind if isinstance(value, list) else found.kind)


def name_of(piece: str) -> str:
    """As a class is spelt, or "" if it cannot be one."""
    with suppress(ValueError):
        return values.class_name(piece[: 2 * MAX_CLASS_CHARS])
    return ""


def _indices(cell: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", cell))) if _INDICES.fullmatch(cell.strip()) else []


def _is_binary(items: Sequence[Any], length: int) -> bool:
    return len(items) == length and all(isinstance(item, int | float) and item in (0, 1) for item in items)


def _is_fraction(item: object) -> bool:
    return isinstance(item, str) and "." in item and number(item) is not None


def _is_scored_pair(item: Any) -> bool:
    return not isinstance(item, Mapping) and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], float)


def _two_sides(item: Any) -> list[float]:
    """scikit-learn's multi-output models give each label's probability of not applying, and of applying."""
    match item:
        case [float(no), float(yes)] | [[float(no), float(yes)]] if abs(no + yes - 1) < 0.02:
            return [no, yes]
    return []
