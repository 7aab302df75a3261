"""The alarm's window as it rolled over a stretch of time, for charts."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lingdrift.estimate.statistics import DRIFT, EXAMPLES
from lingdrift.estimate.window import FEWEST_EXAMPLES, WindowEstimator
from lingdrift.monitor import rollups
from lingdrift.monitor.blend import Scoring, blend, leading
from lingdrift.monitor.policy import Span
from lingdrift.monitor.reports import History, Point, ProfileChange
from lingdrift.monitor.rollups import BUCKETS_A_WINDOW, WIDTHS, Bucket, Slot
from lingdrift.monitor.versions import Versions
from lingdrift.stats.sums import Sums, Terms, add
from lingdrift.store.records import Records
from lingdrift.store.vectors import Total

MOST_POINTS = 100
_NORMAL_RANGE = 3  # standard errors
Parts = Mapping[str, Sums]  # by profile version


class Step(NamedTuple):
    end: float
    parts: Parts
    examples: float

    @classmethod
    def of(cls, end: float, parts: Parts) -> "Step":
        return cls(end, parts, sum(map(EXAMPLES.read, parts.values())))


def rolling(gauge: WindowEstimator, buckets: Sequence[tuple[float, Sums]], size: int) -> History:
    """Of a file: at the end of each bucket, the last `size` examples."""
    steps = [Step.of(end, {"": sums}) for end, sums in buckets]
    return History(points=list(points(steps, Span(size, None), lambda parts: [(gauge, parts[""])])))


def points(
    steps: Sequence[Step], window: Span, read: Callable[[Parts], list[Scoring]], since: float = -math.inf
) -> Iterator[Point]:
    """A point holds at least its own step, so no example is left out of the chart.

    Of the oldest step that a count window reaches into, it takes the share that it needs.
    """
    inside: deque[Step] = deque()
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
            yield point(step.end, read(held), round(step.examples))


def point(x: float, parts: Sequence[Scoring], arrived: int) -> Point:
    window, normal = blend(parts, classes=False), {}
    gauge, sums = parts[leading([EXAMPLES.count(sums) for _, sums in parts])]
    for name, spread in gauge.normal.drift.items():
        reach = _NORMAL_RANGE * spread.deviation * math.sqrt(1 / max(1, DRIFT[name].count(sums)) + 1 / spread.examples)
        normal[name] = (spread.mean - reach, spread.mean + reach)
    return Point(
        x=x,
        examples=window.examples,
        arrived=arrived,
        expected_accuracy=window.expected_accuracy,
        lower=window.lower,
        upper=window.upper,
        observed_accuracy=window.observed_accuracy if window.labelled >= FEWEST_EXAMPLES else None,
        drift=window.drift,
        normal=normal,
    )


def _add(sums: dict[str, Terms], step: Step, share: float) -> float:
    for version, own in step.parts.items():
        add(sums[version], own, share)
    return share * step.examples


class Past:
    """One segment's roll-ups, with what the journal has to add to them."""

    def __init__(self, records: Records, versions: Versions, segment: str, retention: int, now: float) -> None:
        self._records, self._segment, self._retention, self._now = records, segment, retention, now
        self._versions, after = versions, records.state.journal(0, 0).rolled_up
        self._events = [event for event in rollups.following(records, versions, after) if segment in event.segments]

    def history(self, start: float, end: float, window: Span, current: Parts) -> History:
        """`current` has the sums of the window as it is now."""
        steps, first, length = self._steps(start, end, window)
        found, now = list(points(steps, window, self._scorings, first)), self._now
        # A chart that ends now ends on the gauge's value. A last step that holds more than the window is kept too.
        if end == now and (examples := sum(map(EXAMPLES.count, current.values()))) >= FEWEST_EXAMPLES:
            arrived = found[-1].arrived if found and found[-1].x >= now else 0
            if arrived > examples:
                found[-1].x = max(now - 0.001, found[-1].x - length)
            found = [each for each in found if each.x < now]
            found.append(point(now, self._scorings(current), min(arrived, examples)))
        for each in found:
            each.x = min(each.x, now)
        changes = [
            ProfileChange(x=when, profile_hash=name.partition(":")[2])
            for when, name in self._versions.changes()[1:]
            if first <= when <= end
        ]
        return History(points=found, step=length, changes=changes)

    def _scorings(self, parts: Parts) -> list[Scoring]:
        newest_first = sorted(parts, key=self._versions.recency, reverse=True)
        versions = [self._versions[name] for name in newest_first]
        return [(each.gauge, parts[each.name]) for each in versions if each.kind == versions[0].kind]

    def _steps(self, start: float, end: float, window: Span) -> tuple[list[Step], int, int]:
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
        return self._now - rollups.life(width, self._retention)

    def _read(self, width: int, start: int, end: float, length: int) -> list[Step]:
        buckets = rollups.merged(rollups.stored(self._records, width, start, end, self._segment))
        for event in self._events:
            if start <= (begins := int(event.time // width * width)) < end:
                slot = Slot(width, begins, event.record.version, self._segment)
                (buckets.get(slot) or buckets.setdefault(slot, Bucket())).add(event)
        totals: dict[int, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
        for slot, bucket in buckets.items():
            totals[slot.start // length * length + length][slot.version].add(bucket.total.vector())
        names = self._records.names
        steps = (
            Step.of(ends, {version: total.vector().sums(names) for version, total in totals[ends].items()})
            for ends in sorted(totals)
        )
        return [step for step in steps if step.examples > 0.5]


def _filled(window: Span, examples: float, seconds: float) -> bool:
    return examples >= window.examples if window.examples else seconds >= (window.seconds or 0)
