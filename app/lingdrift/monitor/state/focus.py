"""Windows that nobody set up beforehand: a period, a slice, or both.

Such a window's name is its `Focus` in JSON, so whatever takes a window's name takes it too.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lingdrift.analysis.slices import Case
from lingdrift.errors import InputError
from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.examples.metadata import Where, matches
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy, seconds
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.rollups import BUCKETS_A_WINDOW, WIDTHS
from lingdrift.monitor.state.versions import Versions
from lingdrift.monitor.state.windows import ByVersion, RecordWindow, by_text, start_of
from lingdrift.store.names import Names
from lingdrift.store.records import Record, Records, order_at
from lingdrift.store.vectors import VectorTotal


class Focus(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    window: str | None = None  # without a `start`: the window to take, as it was at `end`
    start: float | None = None
    end: float | None = None
    where: Where = Field({}, max_length=8)

    @classmethod
    def named(cls, name: str) -> Self:
        try:
            return cls.model_validate_json(name)
        except ValidationError:
            raise InputError("No such window. Name one, or give `from`, `to` or `where`.") from None

    @property
    def name(self) -> str | None:
        if self.start is None and self.end is None and not self.where:
            return self.window
        return self.model_copy(update={"where": dict(sorted(self.where.items()))}).model_dump_json()


def is_focus(name: str) -> bool:
    return name.startswith("{")


def case_of(record: Record, names: Names, versions: Versions) -> Case:
    sums = rollups.whole(record, versions).sums(names)
    return Case.of(by_text(record), sums, record.segment, record.model_version, record.facts.metadata)


def _kept_since(records: Records, parts: Sequence[str], segment: str, start: float, cutoff: float) -> bool:
    """Whether every example from then on is still kept. A full store sheds its oldest before their time."""
    if start < cutoff:
        return False
    if records.newest(parts, 1, before=order_at(start)):
        return True
    days = rollups.stored(records, WIDTHS[-1], start - WIDTHS[-1], 2**40, segment)
    began = min((bucket.earliest for _, bucket in days), default=None)
    return began is None or bool(records.newest(parts, 1, before=order_at(began) + order_at(0.001)))


class FocusWindow(RecordWindow):
    """Its examples are those that are still kept, among the newest 10,000.

    Where a period had others too, its sums come from the roll-ups. Those know no metadata, so a slice's never do.
    """

    def __init__(
        self, focus: Focus, records: Records, parts: Sequence[str], segment: str, versions: Versions, policy: Policy,
        now: float,
    ) -> None:  # fmt: skip
        super().__init__(LARGEST_COUNT_WINDOW, versions)
        span = policy.span(focus.window or policy.alarm_window)
        start, end = focus.start, now if focus.end is None else min(now, focus.end)
        if start is not None and start >= end:
            raise InputError("`from` must be before `to`, and in the past.")
        if start is None and span.seconds:
            start = start_of(span.seconds, end)
        count = span.examples if start is None and span.examples else self.size
        before = None if focus.end is None or focus.end > now else order_at(end)
        found = records.newest(parts, count, since=order_at(start or 0), before=before)
        retention, capped = seconds(policy.retention), len(found) == self.size
        self.notes: list[str] = []
        self.times: tuple[float, float] | None = None
        self._rolled: ByVersion | None = None
        if focus.where and capped:
            self.notes.append(f"The slice is taken from the newest {self.size:,} examples.")
        for record in reversed(found):
            if not focus.where or matches(focus.where, case_of(record, records.names, versions).fields):
                self.put(record)
        if self.records:
            self.times = self.records[0].time, self.records[-1].time
        whole = (
            start is None
            or focus.where
            or (not capped and _kept_since(records, parts, segment, start, now - retention))
        )
        if start is not None and not whole:
            self._roll_up(records, segment, start, end, retention, now)
        if not self.times and end < now - retention:
            self.notes.append("Single examples are no longer kept for that time. Give `from` and `to`, and no slice.")

    def sums(self, names: Names) -> ByVersion:
        return super().sums(names) if self._rolled is None else dict(self._rolled)

    def distinct(self, names: Names) -> ByVersion:
        return super().distinct(names) if self._rolled is None else dict(self._rolled)

    def _roll_up(self, records: Records, segment: str, start: float, end: float, retention: int, now: float) -> None:
        usable = (
            w for w in WIDTHS if start >= now - rollups.life(w, retention) and end - start <= w * BUCKETS_A_WINDOW
        )
        width = next(usable, WIDTHS[-1])
        first = max(0, int(start // width * width))
        events = rollups.following(records, self._versions, records.state.journal(0, 0).rolled_up)
        own = [event for event in events if segment in event.segments and first <= event.time]
        buckets = rollups.current(records, own, width, first, end, segment)
        totals: dict[str, VectorTotal] = defaultdict(VectorTotal)
        for slot, bucket in buckets.items():
            totals[slot.version].add(bucket.total.vector())
        rolled = {version: total.vector().sums(records.names) for version, total in totals.items()}
        if rolled := {version: sums for version, sums in rolled.items() if EXAMPLES.count(sums)}:
            last = max(slot.start for slot in buckets) + width
            self._rolled, self.times = rolled, (min(each.earliest for each in buckets.values()), min(now, last))
            if first < start or end < min(now, last):
                self.notes.append(f"The period is widened to whole steps of {timedelta(seconds=width)}, in UTC.")
