"""A process's copy of a monitor's windows. It is read from the store once, and then follows the journal."""

from itertools import chain

from lingdrift.errors import UnknownSegmentError
from lingdrift.examples.example import ALL, stable_hash
from lingdrift.labels.learning import Learning
from lingdrift.labels.reviews import Reviews
from lingdrift.monitor.alarms.accuracy import LABEL_WINDOW
from lingdrift.monitor.alarms.language import LANGUAGE_WINDOW
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy, seconds
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.focus import Focus, FocusWindow, is_focus
from lingdrift.monitor.state.rollups import BehindError, Event
from lingdrift.monitor.state.versions import Versions
from lingdrift.monitor.state.windows import LabelWindow, RecordWindow, TimeWindow, start_of
from lingdrift.store.interface import MonitorState
from lingdrift.store.records import SHADOW, Record, Records, order_at
from lingdrift.store.rows import ChangeKind, Index, label_index

_FOCUS_SECONDS = 10
_MOST_DUE = 200  # changes that wait for a segment to be read
_NOTABLE, _LONGEST_UNREAD = 0.03, 60  # a share of the alarm's window; seconds


class SegmentView:
    def __init__(self, policy: Policy, versions: Versions, now: float) -> None:
        self.windows: dict[str, RecordWindow | TimeWindow] = {}
        for name, span in policy.spans.items():
            self.windows[name] = (
                TimeWindow(span.seconds, now) if span.seconds else RecordWindow(span.examples or 0, versions)
            )
        watched = self.windows[policy.alarm_window]
        if isinstance(watched, TimeWindow):  # topics, and counting each text once, take the examples themselves
            watched = RecordWindow(LARGEST_COUNT_WINDOW, versions, watched.seconds)
        self.watched, self.recent = watched, RecordWindow(LANGUAGE_WINDOW, versions)
        every = dict.fromkeys([*self.windows.values(), self.watched, self.recent])
        self.by_record = [window for window in every if isinstance(window, RecordWindow)]
        self.by_time = [window for window in every if isinstance(window, TimeWindow)]
        self.labels = {index: LabelWindow(LABEL_WINDOW) for index in (Index.RANDOM_LABELS, Index.UNMARKED_LABELS)}
        self.loaded = False  # whether its records have been read; its buckets always are
        self.changes = 0  # that it has been given
        self._due: list[Event] = []

    def take(self, event: Event) -> None:
        """The work is put off until the segment is read."""
        self.changes += 1
        self._due.append(event)
        if len(self._due) >= _MOST_DUE:
            self._catch_up()

    def advance(self, now: float) -> None:
        self._catch_up()
        self.watched.advance(now)
        for window in self.by_time:
            window.advance(now)

    @property
    def newest(self) -> float | None:
        return self.recent.records[-1].time if self.recent.records else None

    def _catch_up(self) -> None:
        for event in self._due:
            self._apply(event)
        self._due = []

    def _apply(self, event: Event) -> None:
        for timed in self.by_time:
            timed.add(event)
        if not self.loaded or event.kind == ChangeKind.TALLIED:
            return
        record = event.record
        if event.kind == ChangeKind.ERASED:
            self.loaded = not any(window.holds(record) for window in self.by_record)
        else:
            for window in self.by_record:
                window.put(record, event.vector if event.kind == ChangeKind.ADDED else None)
        if record.truth:
            for index, labels in self.labels.items():
                labels.put(record, belongs=event.kind != ChangeKind.ERASED and label_index(record.truth) == index)
                self.loaded &= not labels.depleted


class View:
    """Not for several threads at once."""

    def __init__(self, state: MonitorState, policy: Policy, versions: Versions, now: float) -> None:
        self.records, self.versions, self._policy = Records(state), versions, policy
        self.reviews, self._learning = Reviews(self.records), Learning(self.records, lambda name: versions[name].reader)
        self.used: dict[str, float] = {}  # when each segment last had an example
        self._segments: dict[str, SegmentView] = {}
        self._focus: tuple[object, FocusWindow] | None = None  # the last, since a page asks for it by several routes
        self._position, self._refreshed = state.journal(0, 0).rolled_up, now
        self.records.names.catch_up()
        self._empty = not self.records.names.epoch
        spans = [span.seconds for span in policy.spans.values() if span.seconds]
        for width in set(map(rollups.width_for, spans)):
            start = min(start_of(span, now) for span in spans if rollups.width_for(span) == width)
            for slot, bucket in rollups.merged(rollups.stored(self.records, width, start, 2**40)).items():
                for window in self._segment(slot.segment, now).by_time:
                    if window.width == width and slot.start >= window.start:
                        window.load(slot.start, slot.version, bucket)

    def refresh(self, now: float) -> None:
        """Raises BehindError if it can no longer follow."""
        for event in rollups.following(self.records, self.versions, self._position):
            for name in event.segments:
                self._segment(name, now).take(event)
            if event.kind in (ChangeKind.RELABELLED, ChangeKind.ERASED):
                self.reviews.update(event.record, erased=event.kind == ChangeKind.ERASED)
            self._position = event.number
        if self._empty and self.records.state.names(0):
            raise BehindError  # roll-ups may have been imported since
        self.reviews.refresh()
        self._learning.refresh()
        self.used = self.records.state.segments()
        for name in self._segments.keys() - self.used.keys() - {ALL}:
            del self._segments[name]
        self._refreshed = now

    def segment(self, name: str, now: float) -> SegmentView:
        (segment := self._segment(name, now)).advance(self._refreshed)
        if not segment.loaded:
            self._load(name, segment := self._afresh(name, now), now)
        return segment

    def progress(self, name: str, now: float) -> object:
        """It moves on once the segment has changed enough to be read again. Segments do so at different times."""
        segment, phase = self._segment(name, now), stable_hash(name) % _LONGEST_UNREAD / _LONGEST_UNREAD
        step = max(1, int(_NOTABLE * len(segment.watched.records)))
        return segment, step, int(segment.changes / step + phase), int(now / _LONGEST_UNREAD + phase)

    def window(self, segment: str, name: str, now: float) -> RecordWindow | TimeWindow:
        if not is_focus(name):
            return self.segment(segment, now).windows[name]
        stamp = (segment, name, self._position, now // _FOCUS_SECONDS)
        if self._focus is None or self._focus[0] != stamp:
            focus, parts = Focus.named(name), self.parts_of(segment)
            self._focus = stamp, FocusWindow(focus, self.records, parts, segment, self.versions, self._policy, now)
        return self._focus[1]

    def suspicious(self, now: float) -> bool:
        """Whether labels come that say nothing of how they were chosen, and so may be complaints."""
        return bool(self.segment(ALL, now).labels[Index.UNMARKED_LABELS].outcomes)

    def learning(self, now: float) -> Learning:
        """From the reviews' answers and the newest labels that were sent as random."""
        sent, suspicious = self.segment(ALL, now).labels[Index.RANDOM_LABELS], self.suspicious(now)
        answers = (each.record for review in self.reviews for each in review.answers(ALL, suspicious=suspicious))
        labelled = chain((each.record for each in sent.outcomes), answers)
        self._learning.update((sent, sent.revision, self.reviews.revision, suspicious), labelled)
        return self._learning

    def segments(self, now: float) -> list[str]:
        """The total, then those that have had a live example within the retention."""
        since = now - seconds(self._policy.retention)
        return [ALL, *sorted(name for name, used in self.used.items() if used >= since and not name.startswith(SHADOW))]

    def require(self, segment: str, now: float) -> None:
        if segment.startswith(SHADOW) and segment in self.used:
            return
        if segment != ALL and segment not in (segments := self.segments(now)):
            raise UnknownSegmentError(f"No example of that segment is kept. These are: {', '.join(segments)}.")

    def newest(self, segment: str, window: str, count: int, now: float) -> list[Record]:
        """Of a window's examples, newest first."""
        held = self.window(segment, window, now)
        if isinstance(held, RecordWindow):
            found = held.records[: -count - 1 : -1]
        else:
            found = self.records.newest(self.parts_of(segment), count, since=held.oldest)
        return [record for record in found if self.versions.same_task(record.version)]

    def parts_of(self, name: str) -> list[str]:
        """The segments whose examples these are."""
        return ["", *(each for each in self.used if not each.startswith(SHADOW))] if name == ALL else [name]

    def _segment(self, name: str, now: float) -> SegmentView:
        return self._segments.get(name) or self._segments.setdefault(
            name, SegmentView(self._policy, self.versions, now)
        )

    def _afresh(self, name: str, now: float) -> SegmentView:
        """With the same buckets, and no records."""
        old, new = self._segments[name], SegmentView(self._policy, self.versions, now)
        new.windows |= {key: window for key, window in old.windows.items() if isinstance(window, TimeWindow)}
        new.by_time, new.changes, self._segments[name] = old.by_time, old.changes, new
        return new

    def _load(self, name: str, segment: SegmentView, now: float) -> None:
        """The records may be ahead of the journal's position. That does no harm, since `put` is idempotent."""
        parts = self.parts_of(name)
        segment.advance(now)
        found = self.records.newest(parts, max(window.size for window in segment.by_record if not window.seconds))
        if segment.watched.seconds:
            since = order_at(start_of(segment.watched.seconds, now))
            found = max(found, self.records.newest(parts, segment.watched.size, since=since), key=len)
        for age, record in reversed(list(enumerate(found))):
            vector = rollups.whole(record, self.versions)
            for window in segment.by_record:
                if age < window.size:
                    window.put(record, vector)
        for index, labels in segment.labels.items():
            for record in reversed(self.records.newest(parts, labels.room, index)):
                labels.put(record, belongs=True)
        segment.loaded = True
