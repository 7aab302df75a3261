"""What a dimension of drift is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from lingdrift.annotate.annotation import Annotation, Floats, Ints
from lingdrift.stats.tally import Table


@dataclass(frozen=True)
class ScoreTerms:
    """A score is the mean of its terms, each of which belongs to a span of the text."""

    values: Floats
    spans: Ints
    tags: Ints | None = None

    @property
    def score(self) -> float | None:
        return float(self.values.sum()) / len(self.values) if len(self.values) else None


class Dimension(Protocol):
    cross_entropy: ClassVar[bool]

    def __init__(self, training: Table, keep_case: bool) -> None:
        """From the sum of what `observe` gave over the training text."""

    @staticmethod
    def observe(annotations: Sequence[Annotation], keep_case: bool) -> Table: ...

    def terms(self, annotation: Annotation) -> ScoreTerms: ...
