"""Sums over buckets of time, at several widths, for time windows and for 13 months of history.

A roll-up's key is its width, its start, its profile version's number and its segment's number. Its value begins with
the number of the last change that it holds, so a reader can add the rest of the journal to whatever it has read.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lingdrift.examples.example import ALL
from lingdrift.labels.truth import label_terms
from lingdrift.monitor.state.versions import Versions
from lingdrift.stats.sums import add
from lingdrift.store.names import LostStateError, Names
from lingdrift.store.records import SEGMENTS, SHADOW, STEP, Record, Records, version_name
from lingdrift.store.rows import ChangeKind, unpack_changes
from lingdrift.store.vectors import Vector, VectorTotal, named

DAY = 86_400
WIDTHS = (5, 60, 900, 3600, DAY)  # seconds; each divides the next
BUCKETS_A_WINDOW = 300  # at most, so a time window reaches back at most a sixtieth too far
HISTORY = 400 * DAY
_KEY = struct.Struct(">IQII")
_HEAD = struct.Struct("<Qd")  # the last change; the time of the earliest example
_CHANGES_A_STEP = 10 * STEP


def life(width: int, retention: int) -> int:
    """Seconds to keep buckets of this width: for the windows that use them, and until a wider bucket takes over."""
    if width == DAY:
        return DAY + max(HISTORY, retention)
    wider = WIDTHS[WIDTHS.index(width) + 1]
    return wider + max(width * BUCKETS_A_WINDOW, retention if wider == DAY else 0)


def width_for(seconds: int) -> int:
    """Of a time window's buckets."""
    return next((width for width in WIDTHS[:-1] if seconds <= width * BUCKETS_A_WINDOW), WIDTHS[-2])


class Slot(NamedTuple):
    width: int
    start: int
    version: str
    segment: str

    def key(self, names: Names) -> bytes:
        numbers = [names.number(name) for name in (self.version, SEGMENTS[self.segment].key)]
        if None in numbers:
            raise LostStateError
        return _KEY.pack(self.width, self.start, *numbers)


class Bucket:
    __slots__ = ("earliest", "through", "total")

    def __init__(self, stored: bytes | None = None) -> None:
        self.total = VectorTotal()
        self.through, self.earliest = _HEAD.unpack_from(stored) if stored else (0, float("inf"))
        if stored:
            self.total.add(Vector.unpacked(stored[_HEAD.size :]))

    def add(self, event: "Event") -> bool:
        """False if the bucket already includes that change."""
        if event.number <= self.through:
            return False
        self.total.add(event.vector, event.sign)
        self.earliest = min(self.earliest, event.time)
        return True

    def packed(self, through: int) -> bytes:
        return _HEAD.pack(through, self.earliest) + self.total.vector().packed()


class Event(NamedTuple):
    """A change, and what it does to the sums that hold its example."""

    number: int
    kind: int
    record: Record
    time: float
    segments: tuple[str, ...]
    vector: Vector
    sign: int


def whole(record: Record, versions: Versions) -> Vector:
    """All of an example's terms."""
    return record.vector(label_terms(record, record.truth, versions[record.version].classes) if record.truth else {})


def relabelled(record: Record, before: bytes, versions: Versions) -> Vector:
    classes = versions[record.version].classes
    return named(add(label_terms(record, record.truth, classes), label_terms(record, before, classes), -1))


def events(changes: bytes, after: int, names: Names, versions: Versions) -> Iterator[Event]:
    for number, kind, row, before in unpack_changes(changes, after):
        record = Record(row, names)
        vector = relabelled(record, before, versions) if kind == ChangeKind.RELABELLED else whole(record, versions)
        segment = record.segment
        segments = (segment,) if segment.startswith(SHADOW) else (ALL, segment) if segment else (ALL,)
        yield Event(number, kind, record, record.time, segments, vector, -1 if kind == ChangeKind.ERASED else 1)


class BehindError(Exception):
    """The journal no longer has the changes that a reader needs."""


def following(records: Records, versions: Versions, after: int) -> Iterator[Event]:
    """The changes after that one, at least up to those that were made before this call."""
    end = None
    while end is None or after < end:
        journal = records.state.journal(after, _CHANGES_A_STEP)
        if not journal.trimmed <= after <= journal.last or records.names.epoch not in ("", journal.epoch):
            raise BehindError
        end = journal.last if end is None else end
        if journal.changes:
            records.names.catch_up()  # now, so that no failure of the store leaves a change half applied
        for event in events(journal.changes, after, records.names, versions):
            after = event.number
            yield event


def stored(
    records: Records, width: int, start: float, end: float, segment: str | None = None
) -> list[tuple[Slot, Bucket]]:
    """The buckets that begin in [start, end). A migrated one may have the same slot as another; see `merged`."""
    names, suffix = records.names, b""
    if segment is not None:
        if (number := names.number(SEGMENTS[segment].key)) is None:
            return []
        suffix = number.to_bytes(4)
    keys = records.state.roll_up_keys(_bound(width, start), _bound(width, end), suffix)
    found = []
    for key, value in zip(keys, records.state.roll_ups(keys), strict=True):
        if value:
            _, begins, version, own = _KEY.unpack(key)
            profile_hash, name = (names.name(number).partition(":")[2] for number in (version, own))
            found.append((Slot(width, begins, version_name(profile_hash), name), Bucket(value)))
    return found


def merged(found: list[tuple[Slot, Bucket]]) -> dict[Slot, Bucket]:
    buckets: dict[Slot, Bucket] = {}
    for slot, bucket in found:
        if (first := buckets.setdefault(slot, bucket)) is not bucket:
            first.total.add(bucket.total.vector())
            first.through, first.earliest = max(first.through, bucket.through), min(first.earliest, bucket.earliest)
    return buckets


def current(
    records: Records, recent: Iterable[Event], width: int, start: float, end: float, segment: str
) -> dict[Slot, Bucket]:
    """A segment's buckets that begin in [start, end), with what its `recent` changes have to add to them."""
    buckets = merged(stored(records, width, start, end, segment))
    for event in recent:
        if start <= (begins := int(event.time // width * width)) < end:
            slot = Slot(width, begins, event.record.version, segment)
            (buckets.get(slot) or buckets.setdefault(slot, Bucket())).add(event)
    return buckets


def roll_up(records: Records, versions: Versions, retention: int, now: float) -> int:
    """Add the journal to the roll-ups. Returns the number of the last change that they hold."""
    state, position = records.state, records.state.journal(0, 0)
    after, oldest = position.rolled_up, {width: now - life(width, retention) for width in WIDTHS}
    while after < position.last:
        # At the finest width first, so that each example is added once and not for every width.
        finest: dict[tuple[int, str, tuple[str, ...]], Bucket] = {}
        through = after
        for event in events(state.journal(after, _CHANGES_A_STEP).changes, after, records.names, versions):
            group = (int(event.time // WIDTHS[0] * WIDTHS[0]), event.record.version, event.segments)
            if group not in finest:
                finest[group] = Bucket()
                finest[group].total = VectorTotal(STEP)
            finest[group].add(event)
            through = event.number
        parts: dict[Slot, list[Bucket]] = {}
        for (time, version, segments), part in finest.items():
            for width in WIDTHS:
                for segment in segments if (start := time // width * width) >= oldest[width] else ():
                    parts.setdefault(Slot(width, start, version, segment), []).append(part)
        keys = [slot.key(records.names) for slot in parts]
        values = {}
        for key, value, own in zip(keys, state.roll_ups(keys), parts.values(), strict=True):
            bucket = Bucket(value)
            for part in own:
                bucket.total.add(part.total.vector())
                bucket.earliest = min(bucket.earliest, part.earliest)
            values[key] = bucket.packed(through)
        if through == after or not state.roll_up(after, through, values):
            break  # another process has done this part
        after = through
    return after


def expire(records: Records, retention: int, now: float) -> None:
    for width in WIDTHS:
        keys = records.state.roll_up_keys(_bound(width, 0), _bound(width, now - life(width, retention)))
        for start in range(0, len(keys), STEP):
            records.state.drop_roll_ups(keys[start : start + STEP])


def _bound(width: int, time: float) -> bytes:
    return _KEY.pack(width, max(0, -int(-time // 1)), 0, 0)
