"""One monitor, known by its profile's name: examples and labels in; windows, alarms and explanations out."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from lingdrift.analysis.causes import explain_window
from lingdrift.analysis.findings import WindowExplanation
from lingdrift.analysis.slices import SLICES_NAMED, Slices, slices_of
from lingdrift.analysis.topics.describing import FoundTopics
from lingdrift.errors import InputError, StoreError
from lingdrift.examples.example import ALL, Label
from lingdrift.examples.result import Window
from lingdrift.labels.review import Scope
from lingdrift.labels.reviews import keep
from lingdrift.labels.verdicts import ReviewSummary, closed, summary
from lingdrift.monitor import history, reviewing
from lingdrift.monitor.alarms.diagnosis import diagnose
from lingdrift.monitor.alarms.incidents import IncidentLog
from lingdrift.monitor.alarms.notifications import causes_in
from lingdrift.monitor.alarms.state import AlarmChange, AlarmState
from lingdrift.monitor.likely_errors import Selection, likely_errors
from lingdrift.monitor.live_topics import found_in, named
from lingdrift.monitor.model_versions import promotions
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy, seconds
from lingdrift.monitor.reading import SegmentReader
from lingdrift.monitor.reports import History, LikelyErrors, LiveWindow, Review, Status
from lingdrift.monitor.reviewing import UnknownReviewError
from lingdrift.monitor.state import migration
from lingdrift.monitor.state.details import DETAILS_KEPT, read_details
from lingdrift.monitor.state.focus import case_of, is_focus
from lingdrift.monitor.state.recorder import LabelCounts, Receipt, Recorder
from lingdrift.monitor.state.retention import MOST_REVIEWS, Retention
from lingdrift.monitor.state.rollups import BehindError
from lingdrift.monitor.state.versions import Versions
from lingdrift.monitor.state.view import View
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.stats.sums import Sums
from lingdrift.store.interface import Store
from lingdrift.store.names import LostStateError, Names
from lingdrift.store.records import SEGMENTS, Record, Records, evenly
from lingdrift.store.rows import Revision, StoredRow
from lingdrift.window.notes import note_on_segments

log = logging.getLogger(__name__)

_FEW_SEGMENTS = 9  # with the total; so few are read afresh each time
_CHANGED_MEANWHILE = "The store changed while it was being read. Retry."


class Monitor:
    def __init__(self, profile: Profile, store: Store, policy: Policy, clock: Callable[[], float] = time.time) -> None:
        self.profile, self.policy, self._clock = profile, policy, clock
        self.threshold = policy.limit.at(profile.validation_accuracy)  # for the examples that it scores
        self.latest: dict[str, Status] = {}  # by segment, as each was last read
        self._judged: dict[str, object] = {}  # the `_stamp` of each
        self._state = store.monitor(profile.name)
        self._versions = Versions(self._state, profile)
        self._recorder = Recorder(self._state, profile, policy)
        self._retention = Retention(self._state, profile.name, policy, self._versions)
        self._view: View | None = None
        self._readers: dict[str, SegmentReader] = {}
        self._alarms = AlarmState(self._state)
        self.incidents = IncidentLog(self._state)
        self._migrate = migration.Migration(store, profile, seconds(policy.retention), clock).ensure
        self._lock = threading.RLock()
        if unknown := [name for name in policy.watch_class if name not in profile.reader.classes]:
            log.warning(
                "--watch-class: %s has no class named %s, so it watches %s. `lingdrift inspect` lists its classes.",
                profile.name,
                " or ".join(map(repr, unknown)),
                ", ".join(profile.reader.watched(policy.watch_class)) or "none",
            )

    def record(self, batch: Sequence[Scored], *, force: bool = False) -> list[Receipt]:
        """`force` writes even to a full Redis. It is for queued examples, whose scoring frees more than it takes."""
        self._migrate()
        return self._recorder.count(batch, self._clock(), force=force)

    def tally(self, remainders: Mapping[tuple[str, float], Sums]) -> None:
        self._migrate()
        self._recorder.tally(remainders, self._clock())

    def label(self, labels: Sequence[Label]) -> LabelCounts:
        return self.label_counts(self._state.label(self.revisions(labels), self._clock(), force=False))

    def revisions(self, labels: Sequence[Label]) -> list[Revision]:
        """The labels, checked and ready to be stored."""
        self._migrate()
        return self._recorder.revisions(labels, self._clock())

    def label_counts(self, found: Sequence[Sequence[StoredRow]]) -> LabelCounts:
        return self._recorder.label_counts(found)

    def has_seen_a_class(self) -> bool:
        """Whether its senders have ever predicted a class by the profile's name for it."""
        return self._recorder.has_seen_a_class()

    def status(self, segment: str = ALL) -> Status:
        """It changes nothing in the store."""
        with self._reading(segment) as (view, now):
            return self._status(view, segment, now, full=True)

    def statuses(self, *, hurried: bool = False) -> Iterator[Status]:
        """Of the total, then of each segment; without reviews, and with figures by class in the alarm's window only.

        With `hurried`, `new_topic` is as it was last judged, which spares a scrape the clustering. Of many segments,
        those that have hardly changed stay as they were last judged.
        """
        with self._reading() as (view, now):
            segments = view.segments(now)
            self.latest = {name: status for name, status in self.latest.items() if name in segments}
            self._judged = {name: stamp for name, stamp in self._judged.items() if name in segments}
        for segment in segments:
            with self._reading(refresh=False) as (view, now):  # the lock is free between segments
                few, before = segment == ALL or len(segments) <= _FEW_SEGMENTS, self._judged.get(segment)
                if few or segment not in self.latest or before != self._stamp(view, segment, now):
                    self.latest[segment] = self._status(view, segment, now, full=False, hurried=hurried)
                    self._judged[segment] = None if hurried else self._stamp(view, segment, now)
                status = self.latest[segment]
            yield status

    def judge(self) -> list[AlarmChange]:
        return list(self.changes())

    def changes(self) -> Iterator[AlarmChange]:
        """Judge every segment, store which alarms fire, and yield each change as soon as it is stored."""
        self._migrate()
        self._recorder.register(self._clock())  # so that the history marks a rebuild before any traffic comes
        for status in self.statuses():
            yield from self._alarms.save(status)
            self.incidents.follow(status, self._clock(), self.findings)
        with self._reading() as (view, now):
            idle = self._alarms.clear_idle(self.profile.name, view.segments(now))
        yield from idle
        with self._reading(refresh=False) as (view, now):
            view.learning(now).save()

    def history(
        self, span: str = "1h", segment: str = ALL, start: float | None = None, end: float | None = None
    ) -> History:
        """From `start` to `end`, in Unix seconds. By default `end` is now, and `start` is `span` before it."""
        with self._reading() as (view, now):
            if view.records.names.number(SEGMENTS[segment].key) is None:  # history outlasts a segment's examples
                view.require(segment, now)
            current, periods = None, view.learning(now).periods()
            if segment in (ALL, *view.used):
                current = self._reader(view, segment).window(self.policy.alarm_window, now, classes=True).window
        end = min(now, now if end is None else end)
        start = end - seconds(span) if start is None else start
        if start >= end:
            raise InputError("`from` must be before `to`, and in the past.")
        try:
            past = history.Past(Records(self._state), self._versions, segment, self.policy, periods, now)
        except BehindError:
            raise StoreError(_CHANGED_MEANWHILE) from None
        found = past.history(start, end, current)
        found.promotions = promotions(view.records, start, end)
        return found

    def explanation(
        self, window: str | None = None, segment: str = ALL, top: int = 10, *, quoting: bool = True
    ) -> WindowExplanation:
        """Words are compared with the current profile's training text. The sums are of one profile version.

        Without `quoting`, it has nothing that a user wrote.
        """
        with self._reading(segment) as (view, now):
            name = self._window(window)
            parts = view.window(segment, name, now).sums(view.records.names)
            version = self._reader(view, segment).leading(parts)
            records = view.newest(segment, name, DETAILS_KEPT, now)
        sums = parts.get(version, {})
        distinct = list({record.digest: record for record in reversed(evenly(records))}.values())
        kept = [each for each in read_details(view.records, distinct) if each]
        normal, policy = self._versions[version].reader.normal, self.policy
        words, texts = policy.keep_words and quoting, policy.keep_text and quoting
        found = self._topics(view, segment, records)
        return explain_window(
            self.profile, sums, kept, words=words, texts=texts, top=top, normal=normal,
            topics=found.topics(words=words, texts=texts)[:top], topics_note=found.note,
        )  # fmt: skip

    def window(self, window: str | None = None, segment: str = ALL) -> LiveWindow:
        with self._reading(segment) as (view, now):
            return self._reader(view, segment).window(self._window(window), now, classes=True).window

    def examples(self, window: str | None = None, segment: str = ALL) -> list[Record]:
        """The window's newest, newest first."""
        with self._reading(segment) as (view, now):
            return view.newest(segment, self._window(window), LARGEST_COUNT_WINDOW, now)

    def slices(self, window: str | None = None, segment: str = ALL) -> Slices:
        """Among the window's newest examples."""
        records, names = (
            [each for each in self.examples(window, segment) if each.facts.p_correct is not None],
            Names(self._state),
        )

        def window_of(chosen: Sequence[int]) -> Window:
            with self._reading(segment, refresh=False) as (view, now):
                return self._reader(view, segment).of_records((records[at] for at in reversed(chosen)), now)

        even = set(evenly(records))
        cases = [case_of(record, names, self._versions)._replace(searched=record in even) for record in records]
        return slices_of(cases, window_of)

    def findings(self, segment: str) -> tuple[list[str], list[str]]:
        """A line on each of the worst slices of the alarm's window, and on each cause."""
        slices = self.slices(segment=segment).slices[:SLICES_NAMED]
        return [each.summary for each in slices], causes_in(self.explanation(segment=segment))

    def likely_errors(self, selection: Selection, count: int) -> LikelyErrors:
        """Among the window's newest examples. It changes nothing in the store."""
        segment, policy, topic, spelt = selection.segment, self.policy, None, self.profile.task.spelt
        selection = selection._replace(predicted=spelt(selection.predicted), likely_class=spelt(selection.likely_class))
        with self._reading(segment) as (view, now):
            most = LARGEST_COUNT_WINDOW if selection.topic is None else DETAILS_KEPT
            records = view.newest(segment, self._window(selection.window), most, now)
        if selection.topic is not None:
            found = self._topics(view, segment, records)
            topic = named(found.topics(words=policy.keep_words, texts=policy.keep_text), selection.topic)
        return likely_errors(view.records, records, selection, count, texts_kept=policy.keep_text, topic=topic)

    def review(
        self, count: int, window: str | None = None, segment: str = ALL, *, by_class: bool = False, fresh: bool = False
    ) -> Review:
        """The sample that is open for this window and segment; or, if there is none or with `fresh`, a new one."""
        return self.review_by_id(
            self._sample(Scope(self._window(window), segment, by_class), count, fresh=fresh), count
        )

    def draw_audit(self, segment: str, count: int) -> str:
        return self._sample(Scope(self.policy.alarm_window, segment, False), count, fresh=True, audit=True)

    def reviews(self) -> list[ReviewSummary]:
        """Of every segment, newest first, with those of which only the verdict is left."""
        with self._reading() as (view, now):
            held = [summary(each, self.threshold, suspicious=view.suspicious(now)) for each in view.reviews]
        return held + [each for each in closed(self._state) if each.id not in {own.id for own in held}]

    def _sample(self, scope: Scope, count: int, *, fresh: bool, audit: bool = False) -> str:
        with self._reading(segment := scope.segment) as (view, now):
            read = self._reader(view, segment).window(scope.window, now, classes=False)
            found = None if fresh else reviewing.open_review(view, scope, count, read.window.scored, now)
            if found:
                return found.sample.id
            drawing = reviewing.drawing(view, scope, count, read, now, audit=audit)
        with self._reading() as (view, now):  # at once, or a reader could grow the store between two prunings
            self._retention.prune_reviews(view.reviews, most=MOST_REVIEWS - 1)
        sample = drawing()
        sample.untaught, sample.threshold = read.untaught, read.window.threshold
        keep(view.records, sample, now)
        return sample.id

    def review_by_id(self, identifier: str, count: int, *, answered: bool = False) -> Review:
        with self._reading() as (view, now):
            if (review := view.reviews.get(identifier)) is None:
                raise UnknownReviewError("No such review is kept. The status lists those that are.")
            segment, window = review.sample.segment, review.sample.window
            others = view.newest(segment, window, LARGEST_COUNT_WINDOW, now) if window in self.policy.spans else []
            return reviewing.report(
                view, self._reader(view, segment), review, others, count, self.policy, now, answered=answered
            )

    def roll_up(self) -> None:
        self._migrate()
        self._retention.roll_up(self._clock())

    def prune(self, *, short_of_room: bool = False) -> None:
        self._migrate()
        self._retention.prune(self._clock(), short_of_room=short_of_room)

    @contextmanager
    def _reading(self, segment: str = ALL, *, refresh: bool = True) -> Iterator[tuple[View, float]]:
        self._migrate()
        with self._lock:
            now = self._clock()
            try:
                view = self._view if self._view and not refresh else self._refreshed(now)
                view.require(segment, now)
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
            self._alarms.refresh()
            return self._view
        raise StoreError(_CHANGED_MEANWHILE)

    def _stamp(self, view: View, segment: str, now: float) -> object:
        return view.progress(segment, now), view.reviews.revision, self._alarms.firing(segment)

    def _topics(self, view: View, segment: str, records: Sequence[Record]) -> FoundTopics:
        firing = "new_topic" in self._alarms.firing(segment)
        return found_in(view.records, records, self.profile, self.policy, firing=firing)

    def _window(self, name: str | None) -> str:
        if name is not None and not is_focus(name):
            self.policy.span(name)  # it refuses an unknown one
        return name or self.policy.alarm_window

    def _reader(self, view: View, segment: str) -> SegmentReader:
        if segment not in self._readers:
            self._readers[segment] = SegmentReader(view, segment, self.profile, self.policy)
        return self._readers[segment]

    def _status(self, view: View, segment: str, now: float, *, full: bool, hurried: bool = False) -> Status:
        reader = self._reader(view, segment)
        windows, segments = reader.windows(now, classes=full), view.segments(now)
        verdicts = reader.verdicts(self._alarms.firing(segment), now, hurried=hurried)
        reviews = [review for review in view.reviews if review.sample.segment == segment] if full else []
        reviews = [review for review in reviews if not is_focus(review.sample.window)]
        threshold = windows[self.policy.alarm_window].threshold
        if full and segment == ALL:
            parts = [self._reader(view, name).windows(now, classes=False) for name in segments[1:]]
            for name, total in windows.items():
                notes = total.notes + note_on_segments(total, [each[name] for each in parts])
                windows[name] = total.model_copy(update={"notes": notes})
        paging = [name for name in segments[1:] if segment == ALL and "page" in self._alarms.firing(name).values()]
        return Status(
            profile=self.profile.name,
            segment=segment,
            segments=segments,
            validation_accuracy=self.profile.validation_accuracy,
            threshold=threshold,
            alarm_window=self.policy.alarm_window,
            sample_rate=self.policy.scored_share(windows[self.policy.alarm_window]),
            texts_kept=self.policy.keep_text,
            windows=windows,
            recent=reader.recent(now),
            alarms=self._alarms.dated(segment, verdicts, now),
            diagnosis=diagnose(windows[self.policy.alarm_window], verdicts, paging),
            reviews=[reader.labelling(now).summary(review, threshold) for review in reviews],
            incidents=self.incidents.listed(segment, most=10) if full else [],
        )
