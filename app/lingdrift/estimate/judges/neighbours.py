"""The training texts nearest in meaning, from a bounded sample that gives each class an equal share."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.judges.judge import Judge, Lesson, Vectors
from lingdrift.stats.products import product
from lingdrift.stats.tally import EMPTY, Table, sample_key, stratum_of

_NEAREST = 3
_UNLABELLED = ""


class Neighbours(Judge):
    """The mean cosine to the nearest few of the sampled training texts."""

    name: ClassVar[str] = "neighbours"
    samples: ClassVar[Mapping[str, int]] = {"exemplars": 4096}

    def __init__(self, exemplars: Table) -> None:
        self._vectors = exemplars.values.astype(np.float32)
        self._strata = [stratum_of(key) for key in exemplars.keys]

    @classmethod
    def observe(cls, lesson: Lesson) -> dict[str, Table]:
        if lesson.vectors.sentences is None:
            return {}
        pairs = zip(lesson.labels, lesson.digests, strict=True)
        keys = [sample_key(label or _UNLABELLED, digest) for label, digest in pairs]
        return {"exemplars": Table(keys, lesson.vectors.sentences.astype(np.float16))}

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        exemplars = tables.get("exemplars", EMPTY)
        return cls(exemplars) if len(exemplars.keys) >= _NEAREST else None

    def __call__(self, vectors: Vectors) -> Floats:
        assert vectors.sentences is not None
        nearness = np.empty((len(vectors), 1))
        for start in range(0, len(vectors), 1024):
            cosines = product(vectors.sentences[start : start + 1024], self._vectors)
            nearness[start : start + 1024, 0] = np.partition(cosines, -_NEAREST)[:, -_NEAREST:].mean(1)
        return nearness
