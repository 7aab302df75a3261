"""The alarm's window as it rolled over a stretch of time, for charts."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lingdrift.estimate.calibration import LabelledPeriod
from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.examples.result import Window
from lingdrift.monitor.labelling import Labelling, sampled_accuracy
from lingdrift.monitor.policy import Policy, WindowSize, seconds
from lingdrift.monitor.reports import History, LiveWindow, Point, ProfileChange
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.rollups import BUCKETS_A_WINDOW, DAY, WIDTHS
from lingdrift.monitor.state.versions import Versions
from lingdrift.stats.sums import Sums, Terms, add
from lingdrift.store.records import Records, time_of
from lingdrift.store.vectors import VectorTotal
from lingdrift.window.reader import FEWEST_EXAMPLES, Part, Reader, read
from lingdrift.window.sampling import arrived, scored

MOST_POINTS = 100
Parts = Mapping[str, Sums]  # by profile version


class TimeStep(NamedTuple):
    begins: float
    end: float
    parts: Parts
    examples: float  # that were scored

    @classmethod
    def of(cls, begins: float, end: float, parts: Parts) -> "TimeStep":
        return cls(begins, end, parts, sum(map(scored, parts.values())))

    @property
    def arrived(self) -> int:
        return round(sum(map(arrived, self.parts.values())))


def rolling(reader: Reader, buckets: Sequence[tuple[float, Sums]], size: int, width: int) -> History:
    """Of a file: at the end of each bucket, the last `size` examples. `width` is a bucket's seconds or rows."""
    steps = [TimeStep.of(max(0, end - width), end, {"": sums}) for end, sums in buckets]
    return History(
        points=list(points(steps, WindowSize(size, None), lambda parts, _: reader.window(parts[""], classes=False)))
    )


def points(
    steps: Sequence[TimeStep], window: WindowSize, window_of: Callable[[Parts, float], Window], since: float = -math.inf
) -> Iterator[Point]:
    """A point holds at least its own step, so no example is left out of the chart.

    Of the oldest step that a count window reaches into, it takes the share that it needs.
    """
    inside: deque[TimeStep] = deque()
    sums: dict[str, Terms] = defaultdict(dict)
    examples = 0.0
    for step in steps:
        inside.append(step)
        examples += _add(sums, step, 1)
        while len(inside) > 1 and (
            examples - inside[0].examples >= window.examples
            if window.examples
            else inside[0].end <= step.end - (window.seconds or 0)
        ):
            examples += _add(sums, inside.popleft(), -1)
        if step.end > since and examples >= FEWEST_EXAMPLES:
            shown = sums
            if window.examples and len(inside) > 1 and examples > window.examples:
                shown = {version: dict(own) for version, own in sums.items()}
                _add(shown, inside[0], (window.examples - examples) / inside[0].examples)
            held = {version: own for version, own in shown.items() if EXAMPLES.count(own)}
            yield point(step.end, window_of(held, inside[0].begins), step.arrived, inside[0].begins)


def point(x: float, window: Window, arrived: int, start: float | None) -> Point:
    return Point(
        x=x,
        start=start,
        examples=window.examples,
        arrived=arrived,
        accuracy=window.accuracy,
        expected_accuracy=window.expected_accuracy,
        lower=window.lower,
        upper=window.upper,
        threshold=window.threshold,
        observed_accuracy=window.observed_accuracy if window.labelled >= FEWEST_EXAMPLES else None,
        sampled_accuracy=sampled_accuracy(window),
        drift=window.drift,
        normal=window.normal,
    )


def _add(sums: dict[str, Terms], step: TimeStep, share: float) -> float:
    for version, own in step.parts.items():
        add(sums[version], own, share)
    return share * step.examples


class Past:
    """One segment's roll-ups, with what the journal has to add to them."""

    def __init__(
        self,
        records: Records,
        versions: Versions,
        segment: str,
        policy: Policy,
        periods: Mapping[str, LabelledPeriod],
        now: float,
    ) -> None:
        self._records, self._segment, self._policy, self._periods, self._now = records, segment, policy, periods, now
        self._versions, after = versions, records.state.journal(0, 0).rolled_up
        self._events = [event for event in rollups.following(records, versions, after) if segment in event.segments]

    def history(self, start: float, end: float, current: LiveWindow | None) -> History:
        """`current` is the window as it is now."""
        window = self._policy.spans[self._policy.alarm_window]
        steps, first, length = self._steps(start, end, window)
        if daily := length >= DAY:  # light traffic's window is weeks long, and would keep a past fault in sight
            window = WindowSize(FEWEST_EXAMPLES, None)
        found, now = list(points(steps, window, self._window, first)), self._now
        # A chart that ends now ends on the gauge's value. A last step that holds more than the window is kept too.
        if end == now and not daily and current and current.scored >= FEWEST_EXAMPLES:
            examples = current.examples
            last = found[-1].arrived if found and found[-1].x >= now else 0
            if last > examples:
                found[-1].x = max(now - 0.001, found[-1].x - length)
            found = [each for each in found if each.x < now]
            found.append(
                point(now, current, min(last, examples), current.oldest.timestamp() if current.oldest else None)
            )
        for each in found:
            each.x = min(each.x, now)
        changes = [
            ProfileChange(x=when, profile_hash=name.partition(":")[2])
            for when, name in self._versions.changes()[1:]
            if first <= when <= end
        ]
        return History(points=found, step=length, width=length, changes=changes)

    def _window(self, parts: Parts, begins: float) -> Window:
        """It has learnt from the labels of examples from before it `begins`."""
        versions = [self._versions[name] for name in sorted(parts, key=self._versions.recency, reverse=True)]
        earlier = {key: period for key, period in self._periods.items() if time_of(period.newest) < begins}
        alike = [
            Part(each.having_learnt(earlier), parts[each.name]) for each in versions if each.kind == versions[0].kind
        ]
        window = read(alike, self._policy.limit, classes=False)
        if window.labelled >= FEWEST_EXAMPLES:
            Labelling([], self._segment, suspicious=False).fill(window, [part.sums for part in alike], 0)
        return window

    def _steps(self, start: float, end: float, window: WindowSize) -> tuple[list[TimeStep], int, int]:
        """The steps of the stretch, preceded by enough to fill the window; its rounded start; a step's seconds."""
        width = next(
            (w for w in WIDTHS if start >= self._oldest(w) and end - start <= w * BUCKETS_A_WINDOW), WIDTHS[-1]
        )
        length = width * math.ceil((end - start) / MOST_POINTS / width)
        first = int(start // length * length)
        steps = self._read(width, first, end, length)
        # Further back, ever wider buckets take over at their edges, as far as the window needs.
        edge, examples = first, 0.0
        for own, wider in zip(WIDTHS, (*WIDTHS[1:], 1), strict=True):
            reach = min(edge, math.ceil(self._oldest(own) / wider) * wider)
            while own >= width and edge > reach and not _filled(window, examples, first - edge):
                earlier = self._read(own, begin := max(reach, edge - MOST_POINTS * own), edge, own)
                steps, edge, examples = earlier + steps, begin, examples + sum(step.examples for step in earlier)
        return steps, first, length

    def _oldest(self, width: int) -> float:
        return self._now - rollups.life(width, seconds(self._policy.retention))

    def _read(self, width: int, start: int, end: float, length: int) -> list[TimeStep]:
        buckets = rollups.current(self._records, self._events, width, start, end, self._segment)
        totals: dict[int, dict[str, VectorTotal]] = defaultdict(lambda: defaultdict(VectorTotal))
        for slot, bucket in buckets.items():
            totals[slot.start // length * length + length][slot.version].add(bucket.total.vector())
        names = self._records.names
        steps = (
            TimeStep.of(
                ends - length, ends, {version: total.vector().sums(names) for version, total in totals[ends].items()}
            )
            for ends in sorted(totals)
        )
        return [step for step in steps if step.examples > 0.5 or step.arrived]


def _filled(window: WindowSize, examples: float, length: float) -> bool:
    return examples >= window.examples if window.examples else length >= (window.seconds or 0)
