"""What a judge is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from lingdrift.annotate.annotation import Annotation, Floats
from lingdrift.stats.tally import Table


@dataclass(frozen=True)
class Vectors:
    """What judges read of some texts: one row for each."""

    features: Floats  # the encoder's middle layer

    @classmethod
    def of(cls, annotations: Sequence[Annotation]) -> Self:
        return cls(np.array([annotation.encoding.features for annotation in annotations]))

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> Self:
        if not parts:
            return cls.of([])
        return cls(np.concatenate([part.features for part in parts]))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Any) -> "Vectors":
        return Vectors(self.features[rows])


@dataclass(frozen=True)
class Lesson:
    """Some training rows."""

    vectors: Vectors
    labels: Sequence[str | None]
    digests: Sequence[int]


class Judge(Protocol):
    name: ClassVar[str]

    @classmethod
    def observe(cls, lesson: Lesson) -> dict[str, Table]:
        """What it needs from these training rows. Tables of one name are added up, which is how shards merge."""

    @classmethod
    def fit(cls, training: Mapping[str, Table], held_out: Vectors, labels: Sequence[str | None]) -> dict[str, Table]:
        """Further tables for the profile to keep, from the sums over all of training and from held-out rows."""

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        """None if the profile lacks what it needs."""

    def __call__(self, vectors: Vectors) -> Floats:
        """One row of scores for each text. A classifier has a column for each training class, in order of name."""
