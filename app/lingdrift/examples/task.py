"""What the monitored model decides between, and how its output becomes a decision."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from lingdrift.errors import InputError
from lingdrift.examples.example import Example

_NUMBERED = ("0", "1")
# Pairs of names that say which class is the positive one: the second.
_SELF_EVIDENT = (
    _NUMBERED,
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("neg", "pos"),
    ("negative", "positive"),
    ("label_0", "label_1"),
)


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...] = ()
    positive_class: str | None = None
    threshold: float | None = None  # on the positive class's probability
    class_map: Mapping[str, str] = field(default_factory=dict)  # other names for classes -> their names

    def among(self, classes: Iterable[str]) -> Self:
        return replace(self, classes=tuple(classes))

    def also_named(self, names: Mapping[str, str]) -> Self:
        return replace(self, class_map={**self.class_map, **names})

    def check(self) -> None:
        """That the positive class and the threshold make sense for these classes."""
        if self.positive_class and len(self.classes) > 1 and self.positive_class not in self.classes:
            raise InputError(f"--positive-class {self.positive_class} is none of the classes ({listed(self.classes)}).")
        if self.threshold is not None:
            if not 0 < self.threshold < 1:
                raise InputError("--decision-threshold takes a probability between 0 and 1, such as 0.12.")
            self._sides("--decision-threshold")

    @cached_property
    def sides(self) -> tuple[str, str] | None:
        """The negative class and the positive one, where there are two and it is known which is which."""
        if len(self.classes) > 2:
            return None
        if positive := self.positive_class:
            return next((name for name in self.classes if name != positive), f"not {positive}"), positive
        return next((pair for pair in _SELF_EVIDENT if set(self.classes) <= set(pair)), None)

    def decided(self, example: Example) -> Example:
        """The example with its classes under the profile's names, and a prediction if its fields imply one.

        A prediction that was sent stands, since it is what the model's users got.
        """
        example = example.renamed(self.class_map)
        probabilities = self._probabilities(example)
        if probabilities is None or (probabilities is example.probabilities and self.threshold is None):
            return example
        prediction = example.prediction
        if prediction is None or example.prediction_derived:
            prediction = self.choice(probabilities)
        update: dict[str, object] = {"probabilities": probabilities, "prediction": prediction}
        if prediction in probabilities:
            update["confidence"] = probabilities[prediction]
        return example.model_copy(update=update)

    def choice(self, probabilities: Mapping[str, float]) -> str:
        """The class that these probabilities stand for."""
        if self.threshold is not None and self.sides and self.sides[1] in probabilities:
            return self.sides[probabilities[self.sides[1]] >= self.threshold]
        return max(probabilities, key=probabilities.__getitem__)

    def overruled(self, example: Example) -> bool:
        """Whether a decided example's prediction is not the one that its probabilities stand for."""
        p, prediction = example.probabilities, example.prediction
        if not p or prediction not in p or (choice := self.choice(p)) == prediction:
            return False
        return self.threshold is not None or p[choice] != p[prediction]

    def _probabilities(self, example: Example) -> dict[str, float] | None:
        given = example.probabilities
        if not given and example.score is not None:
            negative, positive = self._sides("One score")
            return {negative: 1 - example.score, positive: example.score}
        if given and len(given) == 1:
            ((name, p),) = given.items()
            both = self.classes if len(self.classes) == 2 else self.sides or ()
            if name in both:
                return {each: p if each == name else 1 - p for each in both}
            if example.prediction is None:
                raise InputError(
                    "probabilities names one class, under 0.5, so the chosen class is unknown; "
                    "add the other classes or a prediction."
                )
        return given

    def _sides(self, subject: str) -> tuple[str, str]:
        if len(self.classes) > 2:
            raise InputError(
                f"{subject} is for a model with two classes, and this one has {len(self.classes)} "
                f"({listed(self.classes)}). Give each class's probability, or a prediction and its confidence."
            )
        if self.sides is None:
            raise InputError(
                f"{subject} needs to know which class is the positive one ({listed(self.classes)}). "
                "Pass --positive-class to `lingdrift build` or `lingdrift calibrate`."
            )
        return self.sides


def listed(classes: Iterable[str]) -> str:
    """For a message."""
    names = sorted(classes)
    return ", ".join(names[:6]) + (", ..." if len(names) > 6 else "")
