"""One monitor, known by its profile's name: examples and labels in; windows, alarms and explanations out."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lingdrift.errors import InputError, StoreError, UnknownSegmentError
from lingdrift.estimate.statistics import EXAMPLES, REPEATS, repeats
from lingdrift.estimate.window import FEWEST_EXAMPLES
from lingdrift.examples.example import ALL, Label
from lingdrift.labels.review import Scope
from lingdrift.monitor import alarms, history, migration, reviewing
from lingdrift.monitor.blend import Scoring
from lingdrift.monitor.details import DETAILS_KEPT, read_details
from lingdrift.monitor.explanation import explain_window
from lingdrift.monitor.history import Parts
from lingdrift.monitor.likely_errors import Selection, likely_errors
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy, seconds
from lingdrift.monitor.reading import SegmentReader
from lingdrift.monitor.recorder import LabelCounts, Receipt, Recorder
from lingdrift.monitor.reports import Alarm, History, LikelyErrors, ProfileChange, Review, Status, WindowExplanation
from lingdrift.monitor.retention import ALARMS, Retention
from lingdrift.monitor.reviewing import UnknownReviewError
from lingdrift.monitor.rollups import BehindError
from lingdrift.monitor.topics.live import found_in, named
from lingdrift.monitor.versions import Versions
from lingdrift.monitor.view import View
from lingdrift.monitor.windows import RecordWindow, moment
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.store.interface import Store
from lingdrift.store.names import LostStateError
from lingdrift.store.records import SEGMENTS, Record, Records

_MIGRATION_WAIT = 2.0  # seconds


class AlarmChange(NamedTuple):
    """Of all the replicas that see a change, one is given this."""

    profile: str
    segment: str
    kind: str
    alarm: Alarm


class Monitor:
    def __init__(self, profile: Profile, store: Store, policy: Policy, clock: Callable[[], float] = time.time) -> None:
        self.profile, self.policy, self._store, self._clock = profile, policy, store, clock
        self.threshold = alarms.threshold(policy, profile.validation_accuracy)
        self.latest: dict[str, Status] = {}  # by segment, as each was last read
        self._state = store.monitor(profile.name)
        self._versions = Versions(self._state, profile)
        self._recorder = Recorder(self._state, profile, policy)
        self._retention = Retention(self._state, profile.name, policy, self._versions)
        self._view: View | None = None
        self._readers: dict[str, SegmentReader] = {}
        self._stored: dict[str, dict[str, float]] = {}  # by segment and kind: since when each alarm fires
        self._seen: dict[tuple[str, str], float] = {}  # the same, for those that `judge` has yet to store
        self._lock, self._migrating, self._migrated = threading.RLock(), threading.Lock(), False

    def record(self, batch: Sequence[Scored], *, force: bool = False) -> list[Receipt]:
        """With `force`, though Redis is full: for queued examples, whose scoring frees more than it takes."""
        self._migrate()
        return self._recorder.count(batch, self._clock(), force=force)

    def label(self, labels: Sequence[Label]) -> LabelCounts:
        self._migrate()
        return self._recorder.label(labels, self._clock())

    def status(self, segment: str = ALL) -> Status:
        """It changes nothing in the store."""
        with self._reading(segment) as (view, now):
            return self._status(view, segment, now, full=True)

    def statuses(self) -> Iterator[Status]:
        """Of the total, then of each segment; without reviews, and with figures by class in the alarm's window only."""
        with self._reading() as (view, now):
            segments = self._segments(view, now)
            self.latest = {name: status for name, status in self.latest.items() if name in segments}
        for segment in segments:
            with self._reading(refresh=False) as (view, now):  # the lock is free between segments
                status = self.latest[segment] = self._status(view, segment, now, full=False)
            yield status

    def judge(self) -> list[AlarmChange]:
        return list(self.changes())

    def changes(self) -> Iterator[AlarmChange]:
        """Store which alarms fire. One that cannot be judged for a while keeps its start."""
        self._migrate()
        self._recorder.register(self._clock())  # so that the history marks a rebuild before any traffic comes
        for status in self.statuses():
            stored = self._stored.get(status.segment, {})
            for kind, alarm in status.alarms.items():
                key, changed = f"{status.segment}\t{kind}", False
                if alarm.since and kind not in stored:
                    changed = self._state.add_document(ALARMS, key, repr(alarm.since.timestamp()).encode())
                elif alarm.firing is False and kind in stored:
                    changed = self._state.drop_document(ALARMS, key)
                if changed:
                    yield AlarmChange(self.profile.name, status.segment, kind, alarm)

    def history(
        self, span: str = "1h", segment: str = ALL, start: float | None = None, end: float | None = None
    ) -> History:
        """From `start` to `end`, in Unix seconds. By default `end` is now, and `start` is `span` before it."""
        with self._reading() as (view, now):
            if segment not in self._segments(view, now) and view.records.names.number(SEGMENTS[segment].key) is None:
                self._require(view, segment, now)
            live = (
                view.segment(segment, now).windows[self.policy.alarm_window] if segment in (ALL, *view.used) else None
            )
            current = self._scorings(live.sums(view.records.names)) if live else []
        end = min(now, now if end is None else end)
        start = end - seconds(span) if start is None else start
        if start >= end:
            raise InputError("`from` must be before `to`, and in the past.")
        window, retention = self.policy.spans[self.policy.alarm_window], seconds(self.policy.retention)
        try:
            past = history.Past(Records(self._state), self._versions, segment, retention, now)
        except BehindError:
            raise StoreError("The store changed while it was being read. Retry.") from None
        steps, first, length = past.steps(start, end, window)
        points = list(history.points(steps, window, self._scorings, first))
        # The last point is the gauge itself, unless its own step holds more than the window does.
        if end == now and (examples := sum(EXAMPLES.count(sums) for _, sums in current)) >= FEWEST_EXAMPLES:
            arrived = points[-1].arrived if points and points[-1].x >= now else 0
            if arrived > examples:
                points[-1].x = max(now - 0.001, points[-1].x - length)
            points = [
                *(point for point in points if point.x < now),
                history.point(now, current, min(arrived, examples)),
            ]
        for point in points:
            point.x = min(point.x, now)
        changes = [
            ProfileChange(x=when, profile_hash=name.partition(":")[2])
            for when, name in self._versions.changes()[1:]
            if first <= when <= end
        ]
        return History(points=points, step=length, changes=changes)

    def explanation(self, window: str | None = None, segment: str = ALL, top: int = 10) -> WindowExplanation:
        """Words are held against this version's training text; the sums are those of one version."""
        with self._reading(segment) as (view, now):
            name = self._window(window)
            parts = view.segment(segment, now).windows[name].sums(view.records.names)
            version = self._reader(view, segment).leading(parts)
            records = self._newest(view, segment, name, DETAILS_KEPT, now)
        sums = parts.get(version, {})
        distinct = list({record.digest: record for record in reversed(records)}.values())
        kept = [each for each in read_details(view.records, distinct) if each]
        if records:  # of a long window, the newest examples stand for the rest
            pairs = REPEATS.read(repeats(record.digest for record in records))
            sums |= REPEATS.of(pairs * (EXAMPLES.read(sums) / len(records)) ** 2)
        normal, policy = self._versions[version].gauge.normal, self.policy
        words, texts = policy.keep_words, policy.keep_text
        found = found_in(view.records, records, self.profile, policy, firing=self._fires(segment, "new_topic"))
        return explain_window(
            self.profile, sums, kept, words=words, texts=texts, top=top, normal=normal,
            topics=found.topics(words=words, texts=texts)[:top], topics_note=found.note,
        )  # fmt: skip

    def likely_errors(self, selection: Selection, count: int) -> LikelyErrors:
        """Among the window's newest examples. It changes nothing in the store."""
        segment, policy, topic = selection.segment, self.policy, None
        with self._reading(segment) as (view, now):
            most = LARGEST_COUNT_WINDOW if selection.topic is None else DETAILS_KEPT
            records = self._newest(view, segment, self._window(selection.window), most, now)
        if selection.topic is not None:
            found = found_in(view.records, records, self.profile, policy, firing=self._fires(segment, "new_topic"))
            topic = named(found.topics(words=policy.keep_words, texts=policy.keep_text), selection.topic)
        return likely_errors(view.records, records, selection, count, texts_kept=policy.keep_text, topic=topic)

    def review(
        self, count: int, window: str | None = None, segment: str = ALL, *, by_class: bool = False, fresh: bool = False
    ) -> Review:
        """The sample that is open for this window and segment; or, if there is none or with `fresh`, a new one."""
        with self._reading(segment) as (view, now):
            scope = Scope(self._window(window), segment, by_class)
            read = self._reader(view, segment).window(scope.window, now, classes=False)
            found = None if fresh else reviewing.open_review(view, scope, count, read.window.examples, now)
            held = view.segment(segment, now).windows[scope.window]
            population: Iterable[Record] = (
                list(held.records)
                if isinstance(held, RecordWindow)
                else view.records.scan(view.parts_of(segment), held.oldest)
            )
        identifier = (
            found.sample.id if found else reviewing.new_review(view.records, population, count, scope, read, now)
        )
        return self.review_by_id(identifier, count)

    def review_by_id(self, identifier: str, count: int) -> Review:
        with self._reading() as (view, now):
            if (review := view.reviews.get(identifier)) is None:
                raise UnknownReviewError("No such review is kept. The status lists those that are.")
            segment, window = review.sample.segment, review.sample.window
            others = (
                self._newest(view, segment, window, LARGEST_COUNT_WINDOW, now) if window in self.policy.spans else []
            )
            return reviewing.report(view, self._reader(view, segment), review, others, count, self.policy, now)

    def roll_up(self) -> None:
        self._migrate()
        self._retention.roll_up(self._clock())

    def prune(self, *, short_of_room: bool = False) -> None:
        self._migrate()
        self._retention.prune(self._clock(), short_of_room=short_of_room)

    def _migrate(self) -> None:
        if self._migrated:
            return
        if not self._migrating.acquire(timeout=_MIGRATION_WAIT):
            raise StoreError("The stored state is being upgraded. Retry soon.")
        try:
            if not self._migrated:
                migration.migrate(self._store, self.profile, seconds(self.policy.retention), self._clock())
                self._migrated = True
        finally:
            self._migrating.release()

    @contextmanager
    def _reading(self, segment: str = ALL, *, refresh: bool = True) -> Iterator[tuple[View, float]]:
        self._migrate()
        with self._lock:
            now = self._clock()
            try:
                view = self._view if self._view and not refresh else self._refreshed(now)
                self._require(view, segment, now)
                yield view, now
            except LostStateError:
                self._view = None
                raise

    def _refreshed(self, now: float) -> View:
        for _ in range(3):
            if self._view is None:
                self._view, self._readers = View(self._state, self.policy, self._versions, now), {}
            try:
                self._view.refresh(now)
            except (BehindError, LostStateError):
                self._view = None
                continue
            self._readers = {name: each for name, each in self._readers.items() if name in (ALL, *self._view.used)}
            stored: dict[str, dict[str, float]] = {}
            for key, since in self._state.documents(ALARMS).items():
                segment, _, kind = key.partition("\t")
                stored.setdefault(segment, {})[kind] = float(since)
                self._seen.pop((segment, kind), None)
            self._stored = stored
            return self._view
        raise StoreError("The store changed while it was being read. Retry.")

    def _fires(self, segment: str, kind: str) -> bool:
        return kind in self._stored.get(segment, {}) or (segment, kind) in self._seen

    def _segments(self, view: View, now: float) -> list[str]:
        since = now - seconds(self.policy.retention)
        return [ALL, *sorted(name for name, used in view.used.items() if used >= since)]

    def _require(self, view: View, segment: str, now: float) -> None:
        if segment != ALL and segment not in (segments := self._segments(view, now)):
            raise UnknownSegmentError(f"No example of that segment is kept. These are: {', '.join(segments)}.")

    def _window(self, name: str | None) -> str:
        if name is not None and name not in self.policy.spans:
            raise InputError(f"No such window. These are: {', '.join(self.policy.spans)}.")
        return name or self.policy.alarm_window

    def _reader(self, view: View, segment: str) -> SegmentReader:
        if segment not in self._readers:
            self._readers[segment] = SegmentReader(view, segment, self.profile, self.policy)
        return self._readers[segment]

    def _scorings(self, parts: Parts) -> list[Scoring]:
        return [
            (self._versions[name].gauge, parts[name])
            for name in sorted(parts, key=self._versions.recency, reverse=True)
        ]

    def _newest(self, view: View, segment: str, window: str, count: int, now: float) -> list[Record]:
        held = view.segment(segment, now).windows[window]
        if isinstance(held, RecordWindow):
            return held.records[: -count - 1 : -1]
        return view.records.newest(view.parts_of(segment), count, since=held.oldest)

    def _status(self, view: View, segment: str, now: float, *, full: bool) -> Status:
        reader, stored = self._reader(view, segment), self._stored.get(segment, {})
        firing = {*stored, *(kind for own, kind in self._seen if own == segment)}
        windows, verdicts = reader.read(firing, now, classes=full)
        found = {}
        for kind, (fires, detail) in verdicts.items():
            since = None
            if fires:
                since = moment(stored[kind] if kind in stored else self._seen.setdefault((segment, kind), now))
            elif fires is False:
                self._seen.pop((segment, kind), None)
            found[kind] = Alarm(firing=fires, since=since, detail=detail)
        reviews = [review for review in view.reviews if review.sample.segment == segment] if full else []
        threshold = reader.window(self.policy.alarm_window, now, classes=True).threshold if reviews else None
        return Status(
            profile=self.profile.name,
            segment=segment,
            segments=self._segments(view, now),
            validation_accuracy=self.profile.validation_accuracy,
            threshold=self.threshold,
            alarm_window=self.policy.alarm_window,
            sample_rate=self.policy.sample_rate,
            texts_kept=self.policy.keep_text,
            windows=windows,
            alarms=found,
            reviews=[reader.labelling(now).summary(review, threshold) for review in reviews],
        )
