"""An example as a monitor keeps it, in about 200 bytes, and the ways to find it again.

A body is a header, the numbers of its terms' keys, the float32 values of the terms that are not 1, and a JSON tail.
The tail is a list: the prediction and the likely class, then the subject and the weight if need be, then any metadata.
"""

import heapq
import math
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json, to_json

from lingdrift.examples.example import stable_hash
from lingdrift.examples.metadata import Value
from lingdrift.examples.targets import Target, compact, expanded
from lingdrift.stats.sums import Counts, Sums
from lingdrift.store import metadata
from lingdrift.store.interface import MonitorState
from lingdrift.store.names import Names
from lingdrift.store.rows import NUMBER_BYTES, PLACE_BYTES, SEGMENT_BYTES, TIME_BYTES, Index, StoredRow
from lingdrift.store.vectors import Vector

SEGMENTS = Counts("segment")  # a term of every record; "" is the segment of those that have none
SHADOW = "(shadow)"  # begins the name of the segment that holds a version's shadow predictions, and no live ones
STEP = 1000  # examples that are read or written at once
_HEADER = struct.Struct("<BIQfffHH")  # key width, profile version, digest, p, rank, novelty, values, keys
_MOST_SOUGHT = 20
_NUMBER_BITS = 8 * NUMBER_BYTES


class Facts(NamedTuple):
    """What is known of an example besides its terms."""

    prediction: Target | None = None
    likely_class: str | None = None
    p_correct: float | None = None
    rank: float | None = None  # the lower, the likelier an error
    novelty: float | None = None
    subject: int | None = None  # a hash
    weight: float = 1.0  # how many examples it stands for
    metadata: dict[str, Value] | None = None


def sample_number(identifier: str) -> float:
    """From 0 to 1. An example is scored if this is under its chance, so retries, versions and replicas agree."""
    return stable_hash(f"sample {identifier}") / 2**63


def version_name(profile_hash: str) -> str:
    return f"version:{profile_hash}"


def order_at(time: float) -> int:
    """An order is an example's event time, then its arrival number. This one is the first of that millisecond."""
    return max(0, round(time * 1000)) << _NUMBER_BITS


def time_of(order: int) -> float:
    return (order >> _NUMBER_BITS) / 1000


def order_of(place: bytes) -> int:
    return int.from_bytes(place[SEGMENT_BYTES:PLACE_BYTES])


def segment_and_time(names: Names, segment: str, time: float) -> bytes:
    number = names.numbers[SEGMENTS[segment].key]
    return number.to_bytes(SEGMENT_BYTES) + max(0, round(time * 1000)).to_bytes(TIME_BYTES)


def pack(names: Names, version: str, digest: int, terms: Sums, facts: Facts) -> bytes:
    """The keys of `terms` and the version must have numbers. A class that has none is written out."""
    numbers = names.numbers
    keys = [numbers[key] for key, value in terms.items() if value != 1]
    values = [value for value in terms.values() if value != 1]
    keys += [numbers[key] for key, value in terms.items() if value == 1]
    width = 2 if max(keys) < 1 << 16 else 4
    scores = [math.nan if value is None else value for value in (facts.p_correct, facts.rank, facts.novelty)]
    classes = [
        numbers.get(target, target) if isinstance(target, str) else compact(target)
        for target in (facts.prediction, facts.likely_class)
    ]
    rest: Sequence[object]
    rest = [facts.subject, facts.weight] if facts.weight != 1 else [facts.subject] * (facts.subject is not None)
    if facts.metadata:
        rest = [*rest, metadata.packed(names, facts.metadata)]
    return (
        _HEADER.pack(width, numbers[version_name(version)], digest, *scores, len(values), len(keys))
        + struct.pack(f"<{len(keys)}{'H' if width == 2 else 'I'}{len(values)}f", *keys, *values)
        + to_json([*classes, *rest])
    )


class Record:
    """Windows hold many of these, so only what they sort and group by is unpacked."""

    __slots__ = ("_body", "_example", "_names", "digest", "id", "order", "truth", "version")

    def __init__(self, row: StoredRow, names: Names) -> None:
        self.id, self._example, self.truth = row
        self._names = names
        self._body = PLACE_BYTES + 4 + int.from_bytes(row.example[PLACE_BYTES : PLACE_BYTES + 4])
        self.order = order_of(row.example)  # by event time, then by arrival
        version, digest = _HEADER.unpack_from(row.example, self._body)[1:3]
        self.version: str = names.name(version)  # as `version_name` gives it
        self.digest: int = digest

    @property
    def place(self) -> bytes:
        return self._example[:PLACE_BYTES]

    @property
    def time(self) -> float:
        return time_of(self.order)

    @property
    def segment(self) -> str:
        return self._names.name(int.from_bytes(self._example[:SEGMENT_BYTES])).partition(":")[2]

    @property
    def shadow(self) -> bool:
        return self.segment.startswith(SHADOW)

    @property
    def body(self) -> bytes:
        return self._example[self._body :]

    @property
    def model_version(self) -> str:
        return self._example[PLACE_BYTES + 4 : self._body].decode()

    @property
    def facts(self) -> Facts:
        scores = _HEADER.unpack_from(self._example, self._body)[3:6]
        tail, packed = self._tail()
        prediction, likely = [self._names.name(name) if isinstance(name, int) else name for name in tail[:2]]
        p, rank, novelty = [None if math.isnan(value) else value for value in scores]
        facts = Facts(expanded(prediction), likely, p, rank, novelty, *tail[2:])
        return facts if packed is None else facts._replace(metadata=metadata.unpacked(self._names, packed))

    @property
    def weight(self) -> float:
        return float(tail[3]) if len(tail := self._tail()[0]) > 3 else 1.0

    def vector(self, from_label: Sums) -> Vector:
        """Its stored terms, together with those that its label adds."""
        width, *_, values, keys = _HEADER.unpack_from(self._example, self._body)
        start, all_values = self._body + _HEADER.size, np.empty(keys)
        all_values[:values] = np.frombuffer(self._example, "<f4", values, start + width * keys)
        all_values[values:] = 1.0
        numbers = np.frombuffer(self._example, "<u2" if width == 2 else "<u4", keys, start)
        return Vector(numbers.astype(np.uint32), all_values, from_label)

    def _tail(self) -> tuple[list[Any], Any]:
        """Without the metadata, and then that, still packed."""
        width, *_, values, keys = _HEADER.unpack_from(self._example, self._body)
        tail = from_json(self._example[self._body + _HEADER.size + width * keys + 4 * values :])
        return (tail[:-1], tail[-1]) if len(tail) > 2 and isinstance(tail[-1], list | dict) else (tail, None)


def evenly(records: Sequence[Record]) -> Sequence[Record]:
    """Those that the least of their chances would have kept: a plain random sample, for what takes no weights."""
    weights = {record.weight for record in records}
    least = 1 / max(weights, default=1.0)
    return records if len(weights) < 2 else [record for record in records if sample_number(record.id) < least]


class Records:
    """One monitor's examples. Each segment has its own order, and the total is their merge."""

    def __init__(self, state: MonitorState) -> None:
        self.state, self.names = state, Names(state)

    def find(self, ids: Sequence[str]) -> list[Record]:
        """Of every model version."""
        steps = (ids[start : start + STEP] for start in range(0, len(ids), STEP))
        return [Record(row, self.names) for step in steps for row in self.state.rows(step)]

    def at(self, entries: Sequence[tuple[bytes, str]]) -> list[Record]:
        found = {record.place: record for record in self.find(list({identifier for _, identifier in entries}))}
        return [found[place] for place, _ in entries if place in found]

    def entries(
        self, segment: str, index: Index = Index.EXAMPLES, *, since: int = 0, before: int | None = None,
        newest_first: bool = False, step: int = STEP,
    ) -> Iterator[tuple[bytes, str]]:  # fmt: skip
        """Places and ids, between two orders."""
        low, high = self._bounds(segment, since, before)
        while low < high:
            found = self.state.index(index, low, high, step, reverse=newest_first)
            yield from found
            if len(found) < step:
                return
            low, high = (low, found[-1][0]) if newest_first else (_after(found[-1][0]), high)
            step = max(step, min(STEP, 4 * step))

    def nth_newest(self, segment: str, index: Index, count: int) -> int:
        """The order of the `count`th newest entry, or 0 if there are fewer."""
        found = self.state.index(index, *self._bounds(segment, 0, None), 1, reverse=True, skip=count - 1)
        return order_of(found[0][0]) if found else 0

    def newest_entries(
        self, segments: Sequence[str], count: int, index: Index, since: int, before: int | None = None
    ) -> list[tuple[bytes, str]]:
        step = min(STEP, 2 * count // len(segments) + 1)
        each = [
            self.entries(segment, index, since=since, before=before, newest_first=True, step=step)
            for segment in segments
        ]
        return list(islice(heapq.merge(*each, key=lambda entry: entry[0][SEGMENT_BYTES:], reverse=True), count))

    def newest(
        self,
        segments: Sequence[str],
        count: int,
        index: Index = Index.EXAMPLES,
        since: int = 0,
        before: int | None = None,
    ) -> list[Record]:
        """Newest first."""
        return self.at(self.newest_entries(segments, count, index, since, before))

    def scan(self, segments: Iterable[str], since: int = 0) -> Iterator[Record]:
        for segment in segments:
            entries = self.entries(segment, since=since)
            while step := list(islice(entries, STEP)):
                yield from self.at(step)

    def ids_of(self, subjects: Collection[int]) -> set[str]:
        """An index would cost every example memory, so the store searches its bytes for a few, and is read for more."""
        if len(subjects) > _MOST_SOUGHT:
            found: Iterable[Record] = self.scan(self.all_segments())
        else:
            found = self.find([*{each for subject in subjects for each in self.state.containing(to_json(subject))}])
        return {record.id for record in found if record.facts.subject in subjects}

    def all_segments(self) -> list[str]:
        return ["", *self.state.segments()]

    def live_segments(self) -> list[str]:
        """Those that make up the total."""
        return [name for name in self.all_segments() if not name.startswith(SHADOW)]

    def _bounds(self, segment: str, since: int, before: int | None) -> tuple[bytes, bytes]:
        if (number := self.names.number(SEGMENTS[segment].key)) is None:
            return b"", b""
        start = number << 8 * (PLACE_BYTES - SEGMENT_BYTES)
        end = start + (1 << 8 * (PLACE_BYTES - SEGMENT_BYTES) if before is None else before)
        return (start + since).to_bytes(PLACE_BYTES), end.to_bytes(PLACE_BYTES)


def _after(place: bytes) -> bytes:
    return (int.from_bytes(place) + 1).to_bytes(PLACE_BYTES)
