"""A segment's windows and verdicts, worked out again only when what they come from has changed."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from lingdrift.analysis.slice_search import FEWEST as FEWEST_IN_A_SLICE
from lingdrift.estimate.calibration import LabelledPeriod
from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.examples.result import Window
from lingdrift.monitor.alarms.kinds import KINDS
from lingdrift.monitor.alarms.language import stale
from lingdrift.monitor.alarms.verdict import Verdict, Watched
from lingdrift.monitor.labelling import Labelling, Present
from lingdrift.monitor.live_topics import TopicAlarm
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy, seconds
from lingdrift.monitor.reports import LiveWindow, Severity
from lingdrift.monitor.state.focus import FocusWindow, is_focus
from lingdrift.monitor.state.view import View
from lingdrift.monitor.state.windows import ByVersion, RecordWindow, TimeWindow, moment
from lingdrift.profile.profile import Profile
from lingdrift.store.records import Record, order_at
from lingdrift.window.reader import FEWEST_EXAMPLES, Part, leading_part, read

_AGEING = 60  # seconds after which the alarm's window is read again if it has labels, since they expire


class Read(NamedTuple):
    stamp: object  # a cache key: the other fields hold until it changes
    window: LiveWindow
    version: str  # of the profile that most of its figures come from
    untaught: float | None  # its estimate as it would be had no label moved the weights


class SegmentReader:
    def __init__(self, view: View, name: str, profile: Profile, policy: Policy) -> None:
        self._view, self._name, self._profile, self._policy = view, name, profile, policy
        self._windows: dict[tuple[str, bool], Read] = {}
        self._recent: tuple[object, Window] | None = None
        self._verdicts: tuple[object, dict[str, Verdict]] | None = None
        self._topics = TopicAlarm(view.records, profile, policy, name)

    def windows(self, now: float, *, classes: bool) -> dict[str, LiveWindow]:
        """The alarm's window has its figures by class even without `classes`."""
        policy = self._policy
        return {
            name: self.window(name, now, classes=classes or name == policy.alarm_window).window for name in policy.spans
        }

    def window(self, name: str, now: float, *, classes: bool) -> Read:
        if is_focus(name):
            return self._focused(name, now, classes=classes)
        view, policy, segment = self._view, self._policy, self._view.segment(self._name, now)
        held, watched, learning = segment.windows[name], name == policy.alarm_window, view.learning(now)
        periods = learning.periods(self._name, held.oldest)
        labels = [each.revision for each in segment.labels.values()] if watched else []
        ageing = watched and (any(labels) or bool(view.reviews.with_audits())) and now // _AGEING
        stamp = (segment, held.revision, view.reviews.revision, view.suspicious(now), periods, labels, ageing)
        if (found := self._windows.get((name, classes))) and found.stamp == stamp:
            return found
        parts = self._parts(held, segment.watched if watched else held)
        window = read(self._taught(parts, periods), policy.limit, fewest=FEWEST_EXAMPLES, classes=classes)
        before = read([*parts.values()], fewest=FEWEST_EXAMPLES, classes=False) if periods else window
        times = (held.earliest, segment.newest) if window.examples else (None, None)
        oldest, newest = (None if time is None else moment(time) for time in times)
        live, labelling = LiveWindow(**vars(window), oldest=oldest, newest=newest), self.labelling(now)
        version = max(parts, key=lambda each: EXAMPLES.read(parts[each].sums))
        present = Present(version, before.expected_accuracy, now) if watched else None
        labelling.fill(live, [part.sums for part in parts.values()], held.oldest, present)
        if watched:
            live.newest_labels = labelling.newest(
                segment, view.versions, order_at(now - seconds(policy.retention)), policy.limit
            )
        found = self._windows[name, classes] = Read(stamp, live, version, before.expected_accuracy)
        return found

    def of_records(self, records: Iterable[Record], now: float) -> Window:
        held = RecordWindow(LARGEST_COUNT_WINDOW, self._view.versions)
        for record in records:
            held.put(record)
        return self._read(held, now, classes=False)[1]

    def _read(self, held: RecordWindow, now: float, *, classes: bool) -> tuple[dict[str, Part], Window]:
        """With what the labels of earlier examples have taught."""
        parts, periods = self._parts(held, held), self._view.learning(now).periods(self._name, held.oldest)
        return parts, read(self._taught(parts, periods), self._policy.limit, fewest=FEWEST_IN_A_SLICE, classes=classes)

    def _taught(self, parts: Mapping[str, Part], periods: Mapping[str, LabelledPeriod]) -> list[Part]:
        return [part._replace(reader=self._view.versions[name].having_learnt(periods)) for name, part in parts.items()]

    def _focused(self, name: str, now: float, *, classes: bool) -> Read:
        held = self._view.window(self._name, name, now)
        assert isinstance(held, FocusWindow)
        parts, window = self._read(held, now, classes=classes)
        oldest, newest = map(moment, held.times) if held.times else (None, None)
        live = LiveWindow(**vars(window), oldest=oldest, newest=newest)
        live.notes += held.notes
        self.labelling(now, name).fill(live, [part.sums for part in parts.values()], held.oldest)
        return Read(None, live, max(parts, key=lambda each: EXAMPLES.read(parts[each].sums)), None)

    def recent(self, now: float) -> Window:
        """The `language` alarm's window."""
        held = self._view.segment(self._name, now).recent
        if self._recent is None or self._recent[0] != (held, held.revision):
            parts = [*self._parts(held, held).values()]
            self._recent = (held, held.revision), read(parts, self._policy.limit, fewest=FEWEST_EXAMPLES, classes=False)
        return self._recent[1]

    def verdicts(self, firing: Mapping[str, Severity], now: float, *, hurried: bool) -> dict[str, Verdict]:
        policy, segment = self._policy, self._view.segment(self._name, now)
        found, recent = self.window(policy.alarm_window, now, classes=True), self.recent(now)
        stamp = (found.stamp, segment.recent.revision, [firing.get(kind) for kind in KINDS])
        if self._verdicts is None or self._verdicts[0] != stamp:
            classes = self._profile.reader.watched(policy.watch_class)
            watched = Watched(found.window, recent, policy, classes, found.window.newest_labels)
            self._verdicts = stamp, {kind: judge(watched, firing.get(kind)) for kind, judge in KINDS.items()}
        segments, age = len(self._view.used), None if segment.newest is None else now - segment.newest
        topic = self._topics.verdict(
            segment.watched, now, firing="new_topic" in firing, segments=segments, hurried=hurried
        )
        return self._verdicts[1] | {"new_topic": topic, "stale": stale(age, seconds(policy.stale_after))}

    def leading(self, sums: ByVersion) -> str:
        ordered = self._ordered(sums)
        return list(ordered)[leading_part([EXAMPLES.count(own) for own in ordered.values()])]

    def labelling(self, now: float, focus: str | None = None) -> Labelling:
        """A sample of a slice or a period counts for that alone."""
        reviews = [
            each for each in self._view.reviews.with_audits() if self._view.versions.same_task(each.sample.version)
        ]
        reviews = [r for r in reviews if (r.sample.window == focus if focus else not is_focus(r.sample.window))]
        return Labelling(reviews, self._name, suspicious=self._view.suspicious(now))

    def _ordered(self, sums: ByVersion) -> ByVersion:
        """Those of the current task, newest first, and at least one."""
        versions = self._view.versions
        names = sorted(filter(versions.same_task, sums), key=versions.recency, reverse=True)
        return {name: sums[name] for name in names} or {versions.current: {}}

    def _parts(self, held: RecordWindow | TimeWindow, records: RecordWindow | TimeWindow) -> dict[str, Part]:
        """By profile version. `records` has the same examples, or the newest of them, unless it is of buckets too."""
        names, versions = self._view.records.names, self._view.versions
        once = cache(lambda: records.distinct(names)) if isinstance(records, RecordWindow) else None
        return {
            name: Part(versions[name].reader, sums, once and partial(lambda own: once().get(own, {}), name))
            for name, sums in self._ordered(held.sums(names)).items()
        }
