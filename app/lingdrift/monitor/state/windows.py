"""One segment's windows, kept current in memory as examples enter and leave them."""

from bisect import bisect_left
from collections import defaultdict
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.examples.targets import Grade
from lingdrift.labels.truth import Truth, standing_for
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.rollups import Bucket, Event
from lingdrift.monitor.state.versions import Versions
from lingdrift.stats.sums import Terms
from lingdrift.store.names import Names
from lingdrift.store.records import Record, order_at
from lingdrift.store.vectors import Vector, VectorTotal
from lingdrift.window.sampling import REMAINDERS
from lingdrift.window.sums import text_key

ByVersion = dict[str, Terms]
_ORDER = attrgetter("order")
_PENDING = 256


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def start_of(seconds: int, now: float) -> int:
    """A time window is made of whole buckets."""
    width = rollups.width_for(seconds)
    return int((now - seconds) // width * width)


class _Totals(defaultdict[str, VectorTotal]):
    """By profile version."""

    def __init__(self) -> None:
        super().__init__(lambda: VectorTotal(_PENDING))

    def sums(self, names: Names) -> ByVersion:
        found = {version: total.vector().sums(names) for version, total in self.items()}
        for version in [version for version, sums in found.items() if not EXAMPLES.count(sums)]:
            if not REMAINDERS.read(found.pop(version)):  # which may come before the scored examples do
                del self[version]
        return found


def by_text(record: Record) -> int:
    return text_key(record.digest, record.model_version)


class RecordWindow:
    """The newest examples, up to `size`; with `seconds`, only those of that time window."""

    def __init__(self, size: int, versions: Versions, seconds: int | None = None) -> None:
        self.size, self.seconds, self._versions = size, seconds, versions
        self.records: list[Record] = []  # oldest first
        self.revision = 0
        self._since = 0
        self._all, self._repeated = _Totals(), _Totals()  # the second has all but the newest example of each text
        self._newest: dict[int, Record] = {}
        self._copies: dict[int, int] = {}  # of the texts that have more than one

    def put(self, record: Record, vector: Vector | None = None) -> None:
        """Add it, or bring it up to date."""
        records, order = self.records, record.order
        at = len(records) if not records or order > records[-1].order else bisect_left(records, order, key=_ORDER)
        if at < len(records) and records[at].order == order:
            return self._replace(at, record)
        if order < self._since or (at == 0 and len(records) >= self.size):
            return None
        records.insert(at, record)
        vector = vector or rollups.whole(record, self._versions)
        self._all[record.version].add(vector)
        text = by_text(record)
        if (other := self._newest.setdefault(text, record)) is not record:
            self._copies[text] = self._copies.get(text, 1) + 1
            older, self._newest[text] = sorted((other, record), key=_ORDER)
            self._repeated[older.version].add(vector if older is record else rollups.whole(older, self._versions))
        self.revision += 1
        if len(records) > self.size:
            self._drop_oldest()
        return None

    def holds(self, record: Record) -> bool:
        at = bisect_left(self.records, record.order, key=_ORDER)
        return at < len(self.records) and self.records[at].order == record.order

    def advance(self, now: float) -> None:
        if self.seconds:
            self._since = order_at(start_of(self.seconds, now))
            while self.records and self.records[0].order < self._since:
                self._drop_oldest()

    def sums(self, names: Names) -> ByVersion:
        return self._all.sums(names)

    def distinct(self, names: Names) -> ByVersion:
        """Over one example of each text."""
        totals = _Totals()
        for version, total in self._all.items():
            totals[version].add(total.vector())
            totals[version].add(self._repeated[version].vector(), -1)
        return totals.sums(names)

    @property
    def oldest(self) -> int:
        return self.records[0].order if self.records else 0

    @property
    def earliest(self) -> float | None:
        return self.records[0].time if self.records else None

    def _replace(self, at: int, record: Record) -> None:
        old, self.records[at] = self.records[at], record
        text = by_text(record)
        newest = self._newest[text] is old
        if newest:
            self._newest[text] = record
        if old.truth != record.truth:
            change = rollups.relabelled(record, old.truth, self._versions)
            self._all[record.version].add(change)
            if not newest:
                self._repeated[record.version].add(change)
            self.revision += 1

    def _drop_oldest(self) -> None:
        record = self.records.pop(0)
        vector, text = rollups.whole(record, self._versions), by_text(record)
        self._all[record.version].add(vector, -1)
        if (copies := self._copies.pop(text, 1)) == 1:
            del self._newest[text]
        else:
            self._repeated[record.version].add(vector, -1)
            if copies > 2:
                self._copies[text] = copies - 1
        self.revision += 1


class TimeWindow:
    """The buckets of the last `seconds`."""

    def __init__(self, seconds: int, now: float) -> None:
        self.seconds, self.width, self.start = seconds, rollups.width_for(seconds), start_of(seconds, now)
        self.revision = 0
        self._buckets: dict[tuple[int, str], Bucket] = {}
        self._totals = _Totals()

    def load(self, start: int, version: str, bucket: Bucket) -> None:
        own = self._buckets[start, version] = Bucket()
        own.through, own.earliest = bucket.through, bucket.earliest
        own.total.add(vector := bucket.total.vector())
        self._totals[version].add(vector)

    def add(self, event: Event) -> None:
        if event.time >= self.start:
            slot = (int(event.time // self.width * self.width), event.record.version)
            bucket = self._buckets.get(slot) or self._buckets.setdefault(slot, Bucket())
            if bucket.add(event):
                self._totals[slot[1]].add(event.vector, event.sign)
                self.revision += 1

    def advance(self, now: float) -> None:
        if (start := start_of(self.seconds, now)) > self.start:
            self.start = start
            for slot in [slot for slot in self._buckets if slot[0] < start]:
                self._totals[slot[1]].add(self._buckets.pop(slot).total.vector(), -1)
                self.revision += 1

    def sums(self, names: Names) -> ByVersion:
        return self._totals.sums(names)

    @property
    def oldest(self) -> int:
        return order_at(self.start)

    @property
    def earliest(self) -> float | None:
        return min([bucket.earliest for bucket in self._buckets.values()], default=None)


class GradedRecord(NamedTuple):
    order: int
    record: Record
    grade: Grade | None


class LabelWindow:
    """The newest labelled examples of one kind. It holds extra ones, since a label may be resent as another kind."""

    def __init__(self, size: int) -> None:
        self.size, self.room = size, size + size // 2
        self.outcomes: list[GradedRecord] = []  # oldest first
        self.revision = 0
        self._overflowed = False

    def put(self, record: Record, *, belongs: bool) -> None:
        outcomes = self.outcomes
        at = bisect_left(outcomes, record.order, key=_ORDER)
        if present := at < len(outcomes) and outcomes[at].order == record.order:
            del outcomes[at]
        if belongs and (at or present or not self._overflowed):
            graded = standing_for(Truth.of(record).grade((facts := record.facts).prediction), facts)
            outcomes.insert(at, GradedRecord(record.order, record, graded))
            self._overflowed |= len(outcomes) >= self.room
            del outcomes[: -self.room]
        self.revision += present or belongs

    @property
    def depleted(self) -> bool:
        """Whether it has fallen under its size while the store has older ones, and so must be loaded again."""
        return self._overflowed and len(self.outcomes) < self.size

    def newest(self, since: int) -> list[GradedRecord]:
        """Each text once, newest first."""
        first: dict[int, GradedRecord] = {}
        for outcome in reversed(self.outcomes[-self.size :]):
            if outcome.grade is not None and outcome.order >= since:
                first.setdefault(by_text(outcome.record), outcome)
        return list(first.values())
