"""A segment's windows and verdicts, worked out again only when what they come from has changed."""

from collections.abc import Collection
from typing import NamedTuple

from lingdrift.estimate.statistics import DRIFT, EXAMPLES
from lingdrift.examples.example import ALL
from lingdrift.labels.combined import labels_wanted
from lingdrift.monitor import alarms
from lingdrift.monitor.alarms import Part, Sample, Verdict
from lingdrift.monitor.blend import blend, leading
from lingdrift.monitor.kinds import KINDS, Situation
from lingdrift.monitor.labelling import Labelling, weighted
from lingdrift.monitor.policy import Policy, seconds
from lingdrift.monitor.reports import LiveWindow
from lingdrift.monitor.topics.live import TopicAlarm
from lingdrift.monitor.view import View
from lingdrift.monitor.windows import ByVersion, RecordWindow, moment
from lingdrift.profile.profile import Profile
from lingdrift.store.records import order_at
from lingdrift.store.rows import Index

_AGEING = 60  # seconds after which alarms are judged again regardless, since labels and reviews expire


class Read(NamedTuple):
    stamp: object  # a cache key: the other fields hold until it changes
    window: LiveWindow
    threshold: float | None
    version: str  # of the profile that most of its figures come from


class SegmentReader:
    def __init__(self, view: View, name: str, profile: Profile, policy: Policy) -> None:
        self._view, self._name, self._profile, self._policy = view, name, profile, policy
        self._windows: dict[tuple[str, bool], Read] = {}
        self._verdicts: tuple[object, dict[str, Verdict]] | None = None
        self._sums: dict[object, tuple[int, ByVersion]] = {}  # by window, with its revision
        self._topics = TopicAlarm(view.records, profile, policy, name)

    def read(
        self, firing: Collection[str], now: float, *, classes: bool, hurried: bool
    ) -> tuple[dict[str, LiveWindow], dict[str, Verdict]]:
        """The alarm's window has its figures by class even without `classes`."""
        policy = self._policy
        try:
            windows = {
                name: self.window(name, now, classes=classes or name == policy.alarm_window).window
                for name in policy.spans
            }
            segment = self._view.segment(self._name, now)
            newest, segments = segment.newest, len(self._view.used)
            topic = self._topics.verdict(
                segment.watched, now, firing="new_topic" in firing, segments=segments, hurried=hurried
            )
            stale = alarms.stale(None if newest is None else now - newest, seconds(policy.stale_after))
            return windows, self._judge(firing, now) | {"new_topic": topic, "stale": stale}
        finally:
            self._sums.clear()

    def window(self, name: str, now: float, *, classes: bool) -> Read:
        view, segment = self._view, self._view.segment(self._name, now)
        held = segment.windows[name]
        stamp = (segment, held.revision, view.reviews.revision, self.suspicious(now))
        if (read := self._windows.get((name, classes))) and read.stamp == stamp:
            return read
        parts = self.ordered(held.sums(view.records.names))
        self._sums[held] = (held.revision, parts)
        versions, counts = [view.versions[each] for each in parts], [EXAMPLES.count(sums) for sums in parts.values()]
        usual = weighted([(each.validation_accuracy, n or 1) for each, n in zip(versions, counts, strict=True)])
        threshold = alarms.threshold(self._policy, usual)
        window = blend([(each.gauge, parts[each.name]) for each in versions], classes=classes)
        self.labelling(now).fill(window, list(parts.values()), held.oldest, threshold)
        times = (held.earliest, segment.newest) if window.examples else (None, None)
        oldest, newest = (None if time is None else moment(time) for time in times)
        live = LiveWindow(**vars(window), oldest=oldest, newest=newest)
        read = self._windows[name, classes] = Read(stamp, live, threshold, versions[counts.index(max(counts))].name)
        return read

    def ordered(self, parts: ByVersion) -> ByVersion:
        """Those of the current task, newest first, and at least one."""
        versions = self._view.versions
        parts = {name: sums for name, sums in parts.items() if versions.same_task(name)}
        if len(parts) < 2:
            return parts or {versions.current: {}}
        return {name: parts[name] for name in sorted(parts, key=versions.recency, reverse=True)}

    def leading(self, parts: ByVersion) -> str:
        ordered = self.ordered(parts)
        return list(ordered)[leading([EXAMPLES.count(sums) for sums in ordered.values()])]

    def suspicious(self, now: float) -> bool:
        """Whether labels come that say nothing of how they were chosen, and so may be complaints."""
        return bool(self._view.segment(ALL, now).labels[Index.UNMARKED_LABELS].outcomes)

    def labelling(self, now: float) -> Labelling:
        reviews = [each for each in self._view.reviews if self._view.versions.same_task(each.sample.version)]
        return Labelling(reviews, self._name, suspicious=self.suspicious(now))

    def _judge(self, firing: Collection[str], now: float) -> dict[str, Verdict]:
        view, policy, segment = self._view, self._policy, self._view.segment(self._name, now)
        read = self.window(policy.alarm_window, now, classes=True)
        revisions = [
            segment.watched.revision,
            segment.recent.revision,
            *(each.revision for each in segment.labels.values()),
        ]
        ageing = bool(segment.recent.records) and now // _AGEING
        stamp = (read.stamp, revisions, set(firing) - {"stale"}, ageing)
        if self._verdicts is None or self._verdicts[0] != stamp:
            labelling, window = self.labelling(now), read.window
            checked, wanted = labelling.checked(window, read.version, now), window.labels_wanted
            if checked:
                wanted = labels_wanted(checked.accuracy, read.threshold, checked.labels, window.examples)
            situation = Situation(
                profile=self._profile,
                policy=policy,
                window=window,
                watched=self._parts(segment.watched),
                recent=self._parts(segment.recent),
                threshold=read.threshold,
                checked=checked,
                labels_wanted=wanted,
                observed=labelling.observed(segment, view.versions, order_at(now - seconds(policy.retention))),
            )
            self._verdicts = stamp, {kind: judge(situation, kind in firing) for kind, judge in KINDS.items()}
        return self._verdicts[1]

    def _parts(self, window: RecordWindow) -> list[Part]:
        names, parts = self._view.records.names, []
        revision, every = self._sums.get(window, (None, {}))
        if revision != window.revision:
            every = self.ordered(window.sums(names))
        distinct = window.distinct(names)
        for version, sums in every.items():
            examples, own = EXAMPLES.count(sums), sums if distinct is None else distinct.get(version, {})
            sample = Sample(examples, own, examples - DRIFT["vocabulary"].count(sums))
            parts.append(Part(self._view.versions[version].gauge, sample))
        return parts
