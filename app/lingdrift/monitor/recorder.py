"""Counting examples and labels. Each call is one atomic write, and doing it twice changes nothing."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from lingdrift.estimate.statistics import FLAGS
from lingdrift.examples.example import ALL, Label, stable_hash
from lingdrift.examples.result import Flag
from lingdrift.labels.truth import Truth, first_labelling, labelling
from lingdrift.monitor.details import details_of
from lingdrift.monitor.policy import Policy, seconds
from lingdrift.monitor.versions import Versions
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.store.interface import MonitorState
from lingdrift.store.names import LostStateError, Names
from lingdrift.store.records import SEGMENTS, Facts, Record, pack, segment_and_time, version_name
from lingdrift.store.rows import NewRow

CLOCK_SLACK = 60  # seconds that a sender's clock may be ahead without a flag
_CLAIM_SECONDS = 10  # for which the store's answer about a segment is believed


class Receipt(NamedTuple):
    new: bool
    flags: list[str]


class LabelCounts(NamedTuple):
    matched: int
    early: int  # kept until their example comes
    undecidable: int  # a class, for an example that had no prediction


def subject_hash(subject: str) -> int:
    return stable_hash(f"subject {subject}")


def register(state: MonitorState, profile: Profile, now: float) -> Names:
    """Make the store ready for this profile's examples."""
    names = Names(state)
    Versions(state).register(profile, now)
    names.intern([version_name(profile.hash), SEGMENTS[ALL].key, SEGMENTS[""].key, *profile.manifest.classes])
    return names


class Recorder:
    def __init__(self, state: MonitorState, profile: Profile, policy: Policy) -> None:
        self._state, self._profile, self._policy = state, profile, policy
        self._retention = seconds(policy.retention)
        self._names: Names | None = None
        self._claims: dict[str, bool] = {}
        self._claimed = 0.0
        self._lock = threading.Lock()

    def count(self, batch: Sequence[Scored], now: float, *, force: bool = False) -> list[Receipt]:
        if not batch:
            return []
        with self._lock:
            try:
                return self._count(batch, now, force)
            except LostStateError:
                self._names, self._claims = None, {}
                return self._count(batch, now, force)

    def register(self, now: float) -> None:
        with self._lock:
            self._names = self._names or register(self._state, self._profile, now)

    def label(self, labels: Sequence[Label], now: float) -> LabelCounts:
        self.register(now)
        class_map, names = self._profile.manifest.recipe.class_map, Names(self._state)
        renamed = (
            each.model_copy(update={"label": class_map[each.label]}) if each.label in class_map else each
            for each in labels
        )
        found = self._state.label(list(map(labelling, renamed)), now, force=False)
        matched = [rows for rows in found if rows]
        undecidable = sum(
            all(Truth.read(row.truth).outcome(Record(row, names).facts.prediction) is None for row in rows)
            for rows in matched
        )
        return LabelCounts(len(matched), len(labels) - len(matched), undecidable)

    def _count(self, batch: Sequence[Scored], now: float, force: bool) -> list[Receipt]:
        names = self._names = self._names or register(self._state, self._profile, now)
        placed = [self._place(scored, now) for scored in batch]
        terms = [
            scored.terms | SEGMENTS.of([segment]) | FLAGS.of(flags)
            for scored, (segment, _, flags) in zip(batch, placed, strict=True)
        ]
        names.intern(sorted(set().union(*terms).difference(names.numbers)))
        rows = []
        for scored, own, (segment, time, _) in zip(batch, terms, placed, strict=True):
            example, identifier = scored.example, scored.result.id
            details = details_of(scored, words=self._policy.keep_words, text=self._policy.keep_text)
            labelled = example.label is not None or example.correct is not None
            rows.append(
                NewRow(
                    identifier,
                    segment_and_time(names, segment, time),
                    (example.model_version or "").encode(),
                    pack(names, self._profile.hash, example.digest, own, _facts(scored)),
                    to_json(details) if details else b"",
                    first_labelling(identifier, example.label, example.correct) if labelled else None,
                )
            )
        if (new := self._state.append(rows, names.epoch, len(names.listed), now, force=force)) is None:
            raise LostStateError
        return [Receipt(fresh, flags if fresh else []) for fresh, (_, _, flags) in zip(new, placed, strict=True)]

    def _place(self, scored: Scored, now: float) -> tuple[str, float, list[str]]:
        """Its segment, its time and the flags that these earn it."""
        example = scored.example
        stated = example.timestamp.timestamp() if example.timestamp else now
        flags = [Flag.FUTURE_TIMESTAMP.value] if stated > now + CLOCK_SLACK else []
        if example.segment and not self._claim(example.segment, now):
            return "", min(stated, now), [*flags, Flag.SEGMENT_LIMIT.value]
        return example.segment or "", min(stated, now), flags

    def _claim(self, segment: str, now: float) -> bool:
        if abs(now - self._claimed) > min(_CLAIM_SECONDS, self._retention / 4):
            self._claims, self._claimed = {}, now
        if segment not in self._claims:
            limit = self._policy.max_segments
            self._claims[segment] = self._state.claim_segment(segment, now, now - self._retention, limit)
        return self._claims[segment]


def _facts(scored: Scored) -> Facts:
    example, result = scored.example, scored.result
    return Facts(
        prediction=example.prediction,
        likely_class=getattr(result, "likely_class", None),
        p_correct=result.p_correct,
        rank=scored.rank,
        novelty=getattr(result, "novelty", None),
        subject=None if example.subject is None else subject_hash(example.subject),
    )
