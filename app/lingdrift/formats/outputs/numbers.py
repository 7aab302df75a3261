"""What the numbers in a model's outputs mean, where their shape does not say.

One output often cannot tell: 0.4 may be a probability or a logit, and 0.62 beside a class may be that class's
probability or the positive class's. All of a file's outputs together nearly always can. What is left is refused.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from lingdrift.errors import InputError
from lingdrift.examples import values
from lingdrift.formats.cells import Fields
from lingdrift.formats.outputs.decode import NumberKind, Output

_SLACK = 0.02  # in a sum of probabilities that were rounded, or computed in 16 bits
_LARGEST_USUAL_LOGIT = 20


class Advice(NamedTuple):
    """How the user of one route says what the numbers are. Each `{}` stands for a kind."""

    template: str

    def either(self, *kinds: NumberKind) -> str:
        return "; " + ", or ".join(self.template.format(kind) for kind in kinds)


FLAG = Advice("pass --numbers {}")


class Meaning:
    """How to read the numbers of a model, given a sample of its outputs, and its classes if they are known."""

    def __init__(
        self,
        sample: Iterable[Output],
        told: NumberKind | None = None,
        classes: Sequence[str] = (),
        advice: Advice = FLAG,
    ) -> None:
        self._told, self._classes, self._advice = told, classes, advice
        self._in_range: Counter[bool] = Counter()  # of the outputs that have numbers
        self._fractions = self._class_first = self._distributions = False
        self._ranges: dict[str, tuple[float, float]] = {}  # of the lone number beside each class
        for output in sample:
            self._survey(output)
        # One mistyped number must not turn all the others into logits.
        self.logits = self._in_range[False] > self._in_range.total() / 10
        self._class_first &= not self.logits

    def _survey(self, output: Output) -> None:
        if pair := _class_and_number(output):
            if not _is_distribution(output):
                self._class_first, output = True, pair
            elif pair.chosen == 0:
                return  # `0.0,1.0` reads both ways
        if output.by_class:
            self._in_range[all(map(_is_probability, output.by_class.values()))] += 1
            self._distributions |= output.csv_line
        elif output.lone is not None and output.chosen is None:
            self._fractions |= not output.lone.is_integer()
            self._in_range[_is_probability(output.lone) or output.lone.is_integer()] += 1
        elif output.lone is not None:
            self._in_range[_is_probability(output.lone)] += 1
            with suppress(ValueError):  # that row is refused when its turn comes
                name = values.class_name(output.chosen)
                if _is_probability(output.lone) and (len(self._ranges) < 3 or name in self._ranges):
                    low, high = self._ranges.get(name, (math.inf, -math.inf))
                    self._ranges[name] = min(low, output.lone), max(high, output.lone)

    def fields(self, output: Output) -> Fields:
        """The output as an example's fields."""
        if (pair := _class_and_number(output)) and self._is_class_first(output, pair):
            output = pair
        found: Fields = {"prediction": output.chosen, "confidence": output.confidence}
        if output.by_class:
            found["probabilities"] = self._probabilities(output.by_class, self._told or output.kind)
        elif output.lone is not None:
            found |= self._lone(output, output.lone)
        return {field: value for field, value in found.items() if value is not None}

    def _is_class_first(self, output: Output, pair: Output) -> bool:
        if self._told:
            return self._told in ("score", "confidence")
        if self._class_first or self._distributions or self.logits:
            return self._class_first and not self._distributions
        advice = self._advice.either("confidence", "probabilities")
        raise InputError(f"`0.0,1.0` may be class 0 and its probability, or the probabilities of two classes{advice}")

    def _probabilities(self, by_class: Mapping[Any, float], kind: NumberKind | None) -> Mapping[Any, float]:
        if kind == "logits" or (self.logits and kind != "probabilities"):
            if len(by_class) == 1:
                raise InputError("one class's logit says nothing without the others; send every class's")
            if kind != "logits" and min(by_class.values()) >= 0 and abs(sum(by_class.values()) - 100) < 1:
                raise InputError(
                    f"the numbers look like percentages; divide them by 100{self._advice.either('logits')}"
                )
            top = max(by_class.values())
            weights = {name: math.exp(logit - top) for name, logit in by_class.items()}
            total = sum(weights.values())
            return {name: weight / total for name, weight in weights.items()}
        if not all(map(_is_probability, by_class.values())):
            raise self._out_of_range()
        # Classes with names may be the top few, or the labels of a multi-label model.
        unnamed = len(by_class) > 1 and set(map(str, by_class)) == set(map(str, range(len(by_class))))
        if unnamed and kind != "probabilities" and abs(sum(by_class.values()) - 1) > _SLACK:
            advice = self._advice.either("logits", "probabilities")
            raise InputError(f"the numbers do not add up to 1, so they are logits or a multi-label model's{advice}")
        return by_class

    def _out_of_range(self) -> InputError:
        if self._in_range[True] > self._in_range[False]:  # reading all as logits would spoil the good rows
            return InputError("expected numbers from 0 to 1, as the other rows have")
        return InputError(f"expected numbers from 0 to 1, unless they are logits{self._advice.either('logits')}")

    def _lone(self, output: Output, lone: float) -> Fields:
        kind = self._told or output.kind
        if output.chosen is None and kind is None and lone.is_integer() and not self._fractions:
            return {"prediction": lone}
        logit = kind == "logits" or (self.logits and kind in (None, "score") and not self._told)
        if not logit and not _is_probability(lone):
            raise InputError(f"expected a number from 0 to 1, unless it is a logit{self._advice.either('logits')}")
        if kind == "confidence":
            return {"confidence": lone}
        score = _sigmoid(lone) if logit else min(max(lone, 0.0), 1.0)
        if output.chosen is None or self._told == "score":
            return {"score": score}
        chosen = values.class_name(output.chosen)
        if len(self._ranges) > 2 or len(self._classes) > 2:
            if logit:
                raise InputError("one class's logit says nothing without the others; send every class's")
            return {"confidence": score}
        if logit or kind == "score":
            return {"probabilities": {"0": 1 - score, "1": score}} if chosen in ("0", "1") else {"score": score}
        return self._beside_a_class(chosen, score)

    def _beside_a_class(self, chosen: str, lone: float) -> Fields:
        """A score separates two classes and goes under 0.5. The probability of the chosen class does neither."""
        ranges = sorted(self._ranges.items(), key=lambda entry: entry[1]) or [(chosen, (lone, lone))]
        (negative, (lowest, highest)), (positive, (threshold, _)) = ranges[0], ranges[-1]
        if lowest >= 0.5:
            return {"confidence": lone}
        if len(ranges) == 2 and highest <= threshold and (negative, positive) != ("1", "0"):
            return {"probabilities": {negative: 1 - lone, positive: lone}}
        if len(ranges) == 1 and chosen == "0":
            return {"probabilities": {"0": 1 - lone, "1": lone}}
        if len(ranges) == 1 and len(self._classes) == 2:
            return {"score": lone}
        raise InputError(
            "the number beside the class may be that class's probability or the positive class's"
            + self._advice.either("confidence", "score")
        )


class IndependentMeaning(Meaning):
    """A multi-label model has a probability or a logit for each label, whatever those of the others are."""

    _lowest, _highest = math.inf, -math.inf

    def _survey(self, output: Output) -> None:
        if numbers := list((output.by_class or {}).values()):
            self._in_range[all(map(_is_probability, numbers))] += 1
            self._lowest, self._highest = min(self._lowest, *numbers), max(self._highest, *numbers)

    def fields(self, output: Output) -> Fields:
        found: Fields = {} if output.chosen is None else {"prediction": output.chosen}
        if not output.by_class:
            return found
        probabilities = self._probabilities(output.by_class, self._told or output.kind)
        none = {} if any(p > 0 for p in probabilities.values()) else {"prediction": ()}
        return none | found | {"probabilities": probabilities}

    def _probabilities(self, by_class: Mapping[Any, float], kind: NumberKind | None) -> Mapping[Any, float]:
        advice = self._advice.either("logits")
        if kind == "logits" or (self.logits and kind is None):
            if kind is None and self._lowest >= 0 and self._highest > _LARGEST_USUAL_LOGIT:
                raise InputError(f"the numbers look like percentages; divide them by 100{advice}")
            return {name: _sigmoid(logit) for name, logit in by_class.items()}
        if not all(map(_is_probability, by_class.values())):
            raise self._out_of_range()
        return by_class


def _sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def _is_probability(number: float) -> bool:
    return -values.ROUNDING <= number <= 1 + values.ROUNDING


def _is_distribution(output: Output) -> bool:
    """Two probabilities that were rounded still add up to 1, so `0.0,0.99` is not a pair of them."""
    first, second = (output.by_class or {}).values()
    return abs(first + second - 1) < (_SLACK if first == 1 else 1e-6)


def _class_and_number(output: Output) -> Output | None:
    """The other reading of a CSV line such as `1.0,0.93`."""
    if output.csv_line and output.by_class and output.chosen is None and len(output.by_class) == 2:
        first, second = output.by_class.values()
        if first.is_integer() and _is_probability(second) and output.kind != "logits":
            return replace(output, chosen=int(first), by_class=None, lone=second)
    return None
