"""Counting examples and labels. Each call is one atomic write, and doing it twice changes nothing."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pydantic_core import to_json

from lingdrift.analysis.comparison import UNNAMED
from lingdrift.analysis.details import details_of
from lingdrift.errors import InputError
from lingdrift.estimate.languages import usual_languages
from lingdrift.estimate.statistics import FLAGS, PREDICTED
from lingdrift.examples.example import ALL, Example, Label, stable_hash
from lingdrift.examples.result import Flag
from lingdrift.labels.truth import Truth, labelling, with_example
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.state.language_segments import LanguageSegments
from lingdrift.monitor.state.segment_places import SegmentPlaces
from lingdrift.monitor.state.shadows import Models, VersionArrival
from lingdrift.monitor.state.versions import Versions
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.stats.sums import Sums
from lingdrift.store import metadata
from lingdrift.store.interface import MonitorState
from lingdrift.store.names import LostStateError, Names
from lingdrift.store.records import SEGMENTS, SHADOW, Facts, Record, Records, pack, segment_and_time, version_name
from lingdrift.store.rows import NUMBER_BYTES, ChangeKind, NewRow, Revision, StoredRow, framed, pack_change
from lingdrift.window.sampling import weighted

T = TypeVar("T")
CLOCK_SLACK = 60  # seconds that a sender's clock may be ahead without a flag
_MOST_SHADOWS = 16  # beyond --max-segments; any more share one segment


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
        self._names: Names | None = None
        self._models: Models | None = None
        self._places = SegmentPlaces(state, policy)
        self._seen_a_class = False
        self._languages = LanguageSegments(usual_languages(profile.manifest.normal.languages))
        self._lock = threading.Lock()

    def count(self, batch: Sequence[Scored], now: float, *, force: bool = False) -> list[Receipt]:
        return self._writing(lambda: self._count(batch, now, force)) if batch else []

    def tally(self, remainders: Mapping[tuple[str, float], Sums], now: float) -> None:
        """Add sums that are of no one example to the time windows and the history, by segment and time."""
        self._writing(lambda: self._tally(remainders, now))

    def register(self, now: float) -> None:
        with self._lock:
            self._names = self._names or register(self._state, self._profile, now)

    def revisions(self, labels: Sequence[Label], now: float) -> list[Revision]:
        self.register(now)
        task, records = self._profile.task, Records(self._state)
        true = [
            each.model_copy(update={"label": task.truth(each.label), "correct": task.verdict(each.label, each.correct)})
            for each in labels
        ]
        if any(each.label is None and each.correct is None for each in true):
            raise InputError("An empty list is no label for a model that picks one class. Send a class, or `correct`.")
        held = defaultdict(list)
        for record in records.find([*{each.id for each in true if each.correct is not None or each.by == "model"}]):
            held[record.id].append(record)
        return [labelling(each, held[each.id]) for each in true]

    def label_counts(self, found: Sequence[Sequence[StoredRow]]) -> LabelCounts:
        names = Names(self._state)
        matched = [[Record(row, names) for row in rows] for rows in found if rows]
        undecidable = sum(
            all(each.facts.prediction is None and Truth.of(each).correct is None for each in own) for own in matched
        )
        return LabelCounts(len(matched), len(found) - len(matched), undecidable)

    def has_seen_a_class(self) -> bool:
        """A term's key gets its number when the first example with that term is counted."""
        if not self._seen_a_class:
            self._seen_a_class = not {PREDICTED[name].key for name in self._profile.manifest.classes}.isdisjoint(
                self._state.names(0)
            )
        return self._seen_a_class

    def _writing(self, write: Callable[[], T]) -> T:
        with self._lock:
            try:
                return write()
            except LostStateError:
                self._names, self._models, self._places = None, None, SegmentPlaces(self._state, self._policy)
                return write()

    def _tally(self, remainders: Mapping[tuple[str, float], Sums], now: float) -> None:
        names = self._names = self._names or register(self._state, self._profile, now)
        placed = set() if self._policy.segment_by_language else set(self._state.segments())
        for segment, _ in () if self._policy.segment_by_language else remainders:
            if segment and len(placed) < self._policy.max_segments and self._places.claim(segment, now):
                placed.add(segment)  # its scored examples may still be in the queue
        keys = {key for terms in remainders.values() for key in terms}
        names.intern(sorted(keys | SEGMENTS.of(placed).keys()))
        changes = []
        for (segment, time), terms in remainders.items():
            place = segment_and_time(names, segment if segment in placed else "", time) + bytes(NUMBER_BYTES)
            body = pack(names, self._profile.hash, 0, terms, Facts())
            changes.append(pack_change(ChangeKind.TALLIED, StoredRow("", place + framed(b"") + body, b""), b""))
        if not self._state.note(changes, names.epoch, len(names.listed)):
            raise LostStateError

    def _count(self, batch: Sequence[Scored], now: float, force: bool) -> list[Receipt]:
        names = self._names = self._names or register(self._state, self._profile, now)
        placed = [self._place(s.example, segment, now) for s, segment in zip(batch, self._segments(batch), strict=True)]
        terms = [
            weighted(scored.terms | SEGMENTS.of([segment]) | FLAGS.of(flags), scored.weight)
            for scored, (segment, _, flags) in zip(batch, placed, strict=True)
        ]
        names.intern(sorted(set().union(*terms).difference(names.numbers)))
        batch = [_with_its_segment(s, segment) for s, (segment, _, _) in zip(batch, placed, strict=True)]
        metadata.register(names, (scored.example.metadata for scored in batch))
        rows, whole = [], self._profile.task.has_offsets
        models = self._models = self._models or Models(Records(self._state))
        arrivals = [
            VersionArrival(s.result.id, s.example.model_version or "", p[1]) for s, p in zip(batch, placed, strict=True)
        ]
        acted_on = [each for each, scored in zip(arrivals, batch, strict=True) if not scored.example.shadow]
        models.see((each.version for each in (*acted_on, *arrivals)), now)
        behind = models.behind(acted_on)
        for scored, own, (segment, time, _), arrival in zip(batch, terms, placed, arrivals, strict=True):
            if scored.example.shadow or arrival[:2] in behind:
                segment = self._shadow_segment(arrival.version, names, now)
            example, identifier = scored.example, scored.result.id
            details = details_of(scored, words=self._policy.keep_words, text=self._policy.keep_text, whole=whole)
            rows.append(
                NewRow(
                    identifier,
                    segment_and_time(names, segment, time),
                    (example.model_version or "").encode(),
                    pack(names, self._profile.hash, example.digest, own, _facts(scored)),
                    to_json(details) if details else b"",
                    with_example(identifier, example),
                )
            )
        if (new := self._state.append(rows, names.epoch, len(names.listed), now, force=force)) is None:
            raise LostStateError
        self._file_as_shadows(models.overtaken([each.id for each in acted_on]), names, now)
        return [Receipt(fresh, flags if fresh else []) for fresh, (_, _, flags) in zip(new, placed, strict=True)]

    def _file_as_shadows(self, records: Sequence[Record], names: Names, now: float) -> None:
        if not records:
            return
        rows = []
        for record, details in zip(records, self._state.details([each.place for each in records]), strict=True):
            start = segment_and_time(names, self._shadow_segment(record.model_version, names, now), record.time)
            version = record.model_version.encode()
            rows.append(NewRow(record.id, start, version, record.body, details or b"", None, record.place))
        if self._state.append(rows, names.epoch, len(names.listed), now, force=True) is None:
            raise LostStateError

    def _shadow_segment(self, version: str, names: Names, now: float) -> str:
        if not self._places.claim(name := f"{SHADOW} {version or UNNAMED}", now, _MOST_SHADOWS):
            self._places.claim(name := SHADOW, now, 2**30)
        if SEGMENTS[name].key not in names.numbers:
            names.intern([SEGMENTS[name].key])
        return name

    def _segments(self, batch: Sequence[Scored]) -> list[str | None]:
        if not self._policy.segment_by_language:
            return [scored.example.segment for scored in batch]
        self._languages.see(scored.result.language for scored in batch)
        existing = self._state.segments()  # other processes, and this one before a restart, may have begun some
        return [self._languages.name(scored.example.segment, scored.result.language, existing) for scored in batch]

    def _place(self, example: Example, segment: str | None, now: float) -> tuple[str, float, list[str]]:
        """Its segment, its time and the flags that these earn it."""
        stated = example.timestamp.timestamp() if example.timestamp else now
        flags = [Flag.FUTURE_TIMESTAMP.value] if stated > now + CLOCK_SLACK else []
        if segment and not self._places.claim(segment, now):
            return "", min(stated, now), [*flags, Flag.SEGMENT_LIMIT.value]
        return segment or "", min(stated, now), flags


def _with_its_segment(scored: Scored, placed: str) -> Scored:
    """A segment that got no place is kept as metadata, so that it can still be found as a slice."""
    if placed or not (example := scored.example).segment:
        return scored
    own = {"segment": example.segment} | (example.metadata or {})
    return replace(scored, example=example.model_copy(update={"metadata": own}))


def _facts(scored: Scored) -> Facts:
    example, result = scored.example, scored.result
    return Facts(
        prediction=example.prediction,
        likely_class=result.likely_class,
        p_correct=result.p_correct,
        rank=scored.rank,
        novelty=result.novelty,
        subject=None if example.subject is None else subject_hash(example.subject),
        weight=scored.weight,
        metadata=example.metadata,
    )
