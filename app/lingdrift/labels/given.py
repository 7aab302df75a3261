"""The answers that were given for one id, and what they say of one version's prediction.

They are stored as lines, oldest first, each a key and a value. A labeller's new answer replaces only their own.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic_core import from_json, to_json

from lingdrift.analysis.comparison import UNNAMED
from lingdrift.examples.targets import Target, compact, expanded
from lingdrift.store.records import Record
from lingdrift.store.rows import keyed_line

Giver = Literal["person", "model", "example"]  # the last came with its example, and yields to a person's
_ANY_VERSION = "\0"  # earlier releases did not say which version a verdict was about


class Given(NamedTuple):
    """One answer. A model's has neither `label` nor `correct` where it refused, or talked nonsense."""

    label: Target | None = None
    correct: float | None = None
    labeller: str | None = None
    by: Giver = "person"
    random: bool | None = None  # as its sender said
    version: str | None = None  # that `correct` is about; None for whichever is live
    prediction: Target | None = None  # of that version, if its example had come

    def line(self) -> bytes:
        key = [self.labeller, self.by, self.version if self.label is None or self.by == "example" else None]
        value = [compact(self.label), self.correct, self.random, self.version, compact(self.prediction)]
        return keyed_line(to_json(key), to_json(value))

    @property
    def attributed(self) -> bool:
        return self.version != _ANY_VERSION

    def of(self, record: Record) -> "Given | None":
        """As it bears on this prediction. None if it does not."""
        if self.correct is None:
            return self
        about_it = not record.shadow if self.version is None else self.version in (_ANY_VERSION, record.model_version)
        if about_it or (self.prediction is not None and self.prediction == record.facts.prediction):
            return self
        label = self.prediction if self.label is None and self.correct == 1 else self.label
        return None if label is None else self._replace(label=label, correct=None)


def unpacked(stored: bytes) -> list[Given]:
    """Newest first."""
    released, *lines = stored.split(b"\n")
    found = []
    if released:
        label, correct = from_json(released)
        found.append(Given(expanded(label), correct, by="example", version=_ANY_VERSION))
    for line in lines:
        (labeller, by, _), (label, correct, random, version, prediction) = map(from_json, line.split(b"\t"))
        found.append(Given(expanded(label), correct, labeller, by, random, version, expanded(prediction)))
    return found[::-1]


def standing(answers: Iterable[Given], record: Record) -> list[Given]:
    """Each labeller's newest word on this prediction. People's come first, newest first, and models' last."""
    found: dict[tuple[str | None, bool], Given] = {}
    refuted: set[tuple[object, Target | None]] = set()
    for answer in sorted(answers, key=lambda each: ("person", "example", "model").index(each.by)):
        who = answer.labeller, answer.by == "model"
        if (own := answer.of(record)) and (who, own.label) not in refuted:
            found.setdefault(who, own)
        if answer.correct == 0 and answer.prediction is not None:
            refuted.add((who, answer.prediction))
    return list(found.values())


def about(rows: Sequence[Record], version: str | None) -> tuple[str | None, Target | None]:
    """The version that a verdict is about, and its prediction: the one that it names, or else the live one."""
    version = "" if version == UNNAMED else version
    for record in rows:
        if not record.shadow if version is None else record.model_version == version:
            return record.model_version, record.facts.prediction
    return version, None
