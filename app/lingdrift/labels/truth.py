"""What is known of an id's true class, how that came to be known, and what it adds to a window.

A label belongs to an id, so it serves every model version. The state's bits are stored: never change their meaning.
"""

from collections.abc import Callable, Container
from functools import cache
from typing import NamedTuple

from pydantic_core import from_json, to_json

from lingdrift.estimate.observed import observed_terms
from lingdrift.examples.example import Label, outcome
from lingdrift.stats.sums import Counts, Moments, Terms
from lingdrift.store.records import Record
from lingdrift.store.rows import ERASED, UNCHANGED, Index, Revision

RANDOM = Moments("random")  # of the labels that were sent as random ones
RANDOM_BY_SEGMENT = Counts("random_in")

_INDEX = 3  # Index.RANDOM_LABELS, Index.UNMARKED_LABELS or neither
_LABELLED, _COMPLAINT, _DRAWN, _ANSWERED, _VOUCHED = 4, 8, 16, 32, 64


class Truth(NamedTuple):
    state: int = 0
    label: str | None = None
    correct: float | None = None

    @classmethod
    def read(cls, stored: bytes) -> "Truth":
        return cls(stored[0], *from_json(stored[1:])) if stored[1:] else cls(*stored)

    @property
    def labelled(self) -> bool:
        return bool(self.state & _LABELLED)

    @property
    def random(self) -> bool:
        """Its sender drew it at random from all of the traffic."""
        return self.state & _INDEX == Index.RANDOM_LABELS

    @property
    def complaint(self) -> bool:
        return bool(self.state & _COMPLAINT)

    @property
    def drawn(self) -> bool:
        return bool(self.state & _DRAWN)

    @property
    def answered(self) -> bool:
        """A review need not ask for it."""
        return bool(self.state & _ANSWERED) or self.random

    @property
    def vouched(self) -> bool:
        """It was sent with `random: true`, so it is surely no complaint."""
        return bool(self.state & _VOUCHED) or self.random

    def outcome(self, prediction: str | None) -> float | None:
        return outcome(prediction, self.label, self.correct)


def labelling(label: Label) -> Revision:
    """The last label wins."""
    return Revision(label.id, _LABEL_TABLES[label.random], to_json([label.label, label.correct]))


def first_labelling(identifier: str, label: str | None, correct: float | None, random: bool | None = None) -> Revision:
    """For a label that comes with its example, whose retry must not undo a later correction."""
    return Revision(identifier, _first_label_table(random), to_json([label, correct]))


def drawing(identifier: str) -> Revision:
    return Revision(identifier, _DRAW_TABLE, b"")


def label_terms(record: Record, stored: bytes, classes: Container[str]) -> Terms:
    """The terms that can change after an example is counted. `classes` are those of the profile that scored it."""
    if not stored[1:]:
        return {}
    truth, facts = Truth.read(stored), record.facts
    right = truth.outcome(facts.prediction)
    terms = observed_terms(right, facts.p_correct, facts.prediction, truth.label, classes)
    if right is not None and truth.random:
        terms |= RANDOM.of(right, facts.p_correct or 0.0) | RANDOM_BY_SEGMENT.of([record.segment])
    return terms


def _after_label(state: int, random: bool | None) -> int:
    before = Truth(state)
    if random is False:  # which cannot undraw an example that was drawn at random
        return state | _LABELLED if before.answered else state & ~_INDEX | _LABELLED | _COMPLAINT
    state = state & ~_COMPLAINT | _LABELLED
    if before.drawn:  # it counts where its review does, whatever its sender says
        return state | _ANSWERED | (_VOUCHED if random else 0)
    return state & ~_INDEX | (Index.RANDOM_LABELS if random or before.random else Index.UNMARKED_LABELS)


def _table(rule: Callable[[int], int]) -> bytes:
    return bytes(map(rule, range(ERASED)))


@cache
def _first_label_table(random: bool | None) -> bytes:
    return _table(lambda state: UNCHANGED if state & _LABELLED else _after_label(state, random))


_LABEL_TABLES = {random: bytes(_after_label(s, random) for s in range(ERASED)) for random in (None, True, False)}
_DRAW_TABLE = _table(lambda state: state | _DRAWN)
