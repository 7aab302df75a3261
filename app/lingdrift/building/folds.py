"""Dealing labelled rows into folds, and choosing the labels that the judges learn from."""

import heapq
import logging
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from lingdrift.building.scan import MOST_VALIDATION
from lingdrift.errors import InputError
from lingdrift.estimate.calibration import FEWEST_ROWS
from lingdrift.examples.example import Example
from lingdrift.examples.targets import Target, classes_in
from lingdrift.examples.task import Task
from lingdrift.formats.source import Source

log = logging.getLogger(__name__)

# A fold's tables lack a twentieth of the rows, so held-out text looks almost as familiar to them as to the profile's.
FOLDS = 20
MOST_TEXTS = 5_000  # in folds. The rest of a large file is only learnt from
FEWEST_OF_A_CLASS = 10
_FEWEST_TAUGHT = 50  # texts with a label. With fewer, some folds would have a judge that others lack


@dataclass(frozen=True)
class Plan:
    copies: Counter[int]  # of each text, by digest
    folds: Mapping[int, int]  # by digest, so that the copies of a text are in one fold
    untaught: frozenset[int]  # the texts whose labels the judges do not learn from
    sizes: Counter[str]  # the different texts of each class
    predicted_later: bool  # by a classifier, so the file's own predictions do not count

    @classmethod
    def of(cls, source: Source, task: Task, *, predicted_later: bool) -> Self:
        copies, scored = Counter[int](), set[int]()
        classes: dict[int, set[str]] = defaultdict(set)
        for example in map(task.decided, source):
            copies[digest := example.digest] += 1
            if (example.label if predicted_later else example.outcome) is not None:
                scored.add(digest)
            if (label := _truth(example, predicted_later)) is not None:
                classes[digest].update(classes_in(label))
        if len(scored) < FEWEST_ROWS:
            raise InputError(
                f"{source.name} has {len(scored)} different texts with a prediction and a `label`, or with `correct`. "
                f"--labelled takes {FEWEST_ROWS}, and 500 are better. For drift scores alone, pass the file as --train."
            )
        chosen = heapq.nsmallest(MOST_TEXTS, copies, key=lambda digest: (digest not in scored, digest))
        del chosen[max(FEWEST_ROWS, bisect(list(accumulate(map(copies.__getitem__, chosen))), MOST_VALIDATION)) :]
        if len(chosen) < len(copies):
            log.info("Learning from all %d texts, and fitting the estimate on %d.", len(copies), len(chosen))
        chosen.sort(key=lambda digest: (sorted(classes.get(digest, ())), digest))  # each class is dealt evenly
        folds = {digest: position % FOLDS for position, digest in enumerate(chosen)}
        sizes = Counter(name for names in classes.values() for name in names)
        return cls(copies, folds, _untaught(classes, folds), sizes, predicted_later)

    def rare(self, classes: Iterable[str]) -> dict[str, int]:
        """Those that have too few texts for the judges to learn, with their counts."""
        return {name: self.sizes[name] for name in classes if self.sizes[name] < FEWEST_OF_A_CLASS}

    def rows_outside(self, fold: int) -> int:
        return self.copies.total() - sum(self.copies[digest] for digest, own in self.folds.items() if own == fold)

    def taught(self, decided: Example) -> Example:
        """The example with the label that the judges are to learn, if any."""
        label = None if decided.digest in self.untaught else _truth(decided, self.predicted_later)
        return decided.model_copy(update={"label": label})


def _truth(example: Example, predicted_later: bool) -> Target | None:
    """An answer that is marked as right is as good as a label."""
    confirmed = example.label is None and example.correct == 1 and not predicted_later
    return example.prediction if confirmed else example.label


def _untaught(classes: Mapping[int, set[str]], folds: Mapping[int, int]) -> frozenset[int]:
    """Every fold's judges must know the same classes, so none can learn a class that only one fold has."""
    taught = dict(classes)
    while True:
        places: dict[str, set[int | None]] = defaultdict(set)
        for digest, names in taught.items():
            for name in names:
                places[name].add(folds.get(digest))
        lone = {name for name, own in places.items() if len(own) == 1 and None not in own}
        if not lone:
            return frozenset(classes.keys() - (taught if len(taught) >= _FEWEST_TAUGHT else ()))
        taught = {digest: names for digest, names in taught.items() if not names & lone}
