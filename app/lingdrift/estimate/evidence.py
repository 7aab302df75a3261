"""What the estimators see. A label is never part of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.examples.example import Example

NO_CLASS, OTHER_CLASS = -1, -2


@dataclass(frozen=True)
class Evidence:
    """One row for each example. NaN marks what an example lacks."""

    scores: Mapping[str, Floats]  # the drift scores and the baselines
    predicted: Ints  # an index into the profile's classes, NO_CLASS or OTHER_CLASS
    confidence: Floats
    probabilities: Floats  # (examples, classes)
    judged: Mapping[str, Floats]  # by judge: (examples, its scores)
    classes: Sequence[str] = ()

    @classmethod
    def gather(
        cls,
        examples: Sequence[Example],
        scores: Sequence[Mapping[str, float | None]],
        classes: Sequence[str],
        judged: Mapping[str, Floats],
    ) -> Self:
        index = {name: position for position, name in enumerate(classes)}
        predicted = [NO_CLASS if e.prediction is None else index.get(e.prediction, OTHER_CLASS) for e in examples]
        probabilities = np.full((len(examples), len(classes)), np.nan)
        for row, chosen, example in zip(probabilities, predicted, examples, strict=True):
            given = example.probabilities or {}
            if chosen >= 0 and len(given) > 1 and example.prediction in given:
                row[:] = [given.get(name, 0.0) for name in classes]
            elif chosen >= 0 and len(classes) == 2 and example.confidence is not None:
                row[chosen], row[1 - chosen] = example.confidence, 1 - example.confidence
        names = dict.fromkeys(name for row in scores for name in row)
        return cls(
            scores={name: np.array([row.get(name) for row in scores], dtype=float) for name in names},
            predicted=np.array(predicted, dtype=int),
            confidence=np.array([example.confidence for example in examples], dtype=float),
            probabilities=probabilities,
            judged=judged,
            classes=classes,
        )

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> Self:
        names = dict.fromkeys(name for part in parts for name in part.scores)
        scores = {name: np.concatenate([part.columns([name])[:, 0] for part in parts]) for name in names}
        rest = ("predicted", "confidence", "probabilities")
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in rest}
        judged = {name: np.concatenate([part.judged[name] for part in parts]) for name in parts[0].judged}
        return cls(scores=scores, judged=judged, classes=parts[0].classes, **arrays)

    def __len__(self) -> int:
        return len(self.predicted)

    def __getitem__(self, rows: Any) -> "Evidence":
        scores = {name: column[rows] for name, column in self.scores.items()}
        judged = {name: scored[rows] for name, scored in self.judged.items()}
        return Evidence(
            scores, self.predicted[rows], self.confidence[rows], self.probabilities[rows], judged, self.classes
        )

    @property
    def strays(self) -> Bools:
        """The examples whose prediction is no class of the model, where its classes are known."""
        strays: Bools = (self.predicted == OTHER_CLASS) & bool(self.probabilities.shape[1])
        return strays

    def columns(self, names: Sequence[str]) -> Floats:
        return np.column_stack([self.scores.get(name, np.full(len(self), np.nan)) for name in names])

    def classifiers(self, judges: Iterable[str]) -> list[str]:
        """Those of the judges that score each class here."""
        return [name for name in judges if name in self.judged and self.judged[name].shape[1] > 1]

    def by_class(self, judges: Iterable[str]) -> Floats:
        """(examples, classes, classifiers). A class that training lacked gets the judge's mean score."""
        names = self.classifiers(judges)
        scores = np.empty((*self.probabilities.shape, len(names)))
        for index, own in enumerate(self.judged[name] for name in names):
            scores[..., index] = own.mean(1, keepdims=True)
            scores[:, : own.shape[1], index] = own
        return scores

    def without_confidence(self) -> "Evidence":
        return replace(self, confidence=self.confidence * np.nan, probabilities=self.probabilities * np.nan)

    def text_only(self) -> "Evidence":
        return replace(self.without_confidence(), predicted=np.full(len(self), NO_CLASS))


@dataclass(frozen=True)
class Labelled:
    """Evidence with the truth beside it, for fitting and for backtests."""

    evidence: Evidence
    correct: Floats
    labels: Ints  # as `Evidence.predicted`

    def __len__(self) -> int:
        return len(self.correct)

    def __getitem__(self, rows: Any) -> "Labelled":
        return Labelled(self.evidence[rows], self.correct[rows], self.labels[rows])

    def truths(self) -> tuple[Ints, Floats]:
        """A class for each row, and how true it is. `correct` overrules a label, and speaks only of the prediction."""
        predicted = self.evidence.predicted
        labelled = (self.labels >= 0) & (self.correct == (self.labels == predicted))
        return np.where(labelled, self.labels, predicted), np.where(labelled, 1.0, self.correct)

    @property
    def errors(self) -> float:
        return float((1 - self.correct).sum())

    @property
    def fittable(self) -> bool:
        """Looser than what a profile demands, so that its folds and its subsets can still be fitted."""
        return len(self) >= 50 and min(self.errors, len(self) - self.errors) >= 5
