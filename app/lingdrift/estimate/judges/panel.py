"""The judges of one profile: all that its estimators ask for."""

from collections.abc import Mapping, Sequence

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.estimators import ESTIMATORS
from lingdrift.estimate.judges.judge import Judge, Lesson, Vectors
from lingdrift.stats.tally import Table


def _kinds() -> list[type[Judge]]:
    return list(dict.fromkeys(judge for entry in ESTIMATORS.values() for judge in entry.kind.judges))


def observe(lesson: Lesson) -> dict[str, Table]:
    return {name: table for kind in _kinds() for name, table in kind.observe(lesson).items()}


def fit(training: Mapping[str, Table], held_out: Vectors, labels: Sequence[str | None]) -> dict[str, Table]:
    return {name: table for kind in _kinds() for name, table in kind.fit(training, held_out, labels).items()}


class Panel:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.judges = {kind.name: judge for kind in _kinds() if (judge := kind.load(tables))}

    def __call__(self, vectors: Vectors) -> dict[str, Floats]:
        return {name: judge(vectors) for name, judge in self.judges.items()}
