"""Reading one segment's windows from its space."""

from datetime import UTC, datetime

from lingdrift.estimate.statistics import repeats
from lingdrift.monitor import layout
from lingdrift.monitor.layout import Kept, Record
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Span
from lingdrift.stats.sums import Terms, summed
from lingdrift.store.interface import Space, key


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


class Windows:
    """Count windows are summed from their records, and time windows from buckets."""

    def __init__(self, space: Space, segment: str, now: float) -> None:
        self._space, self._segment, self._now = space, segment, now

    def records(self, span: Span, index: str = "time") -> list[Record]:
        """Newest first; of a time window, at most as many as a count window can hold."""
        limit = span.examples or LARGEST_COUNT_WINDOW
        places = self._space.under(key(index, self._segment), limit, since=self._start(span), reverse=True)
        return layout.records_at(self._space, places)

    def sums(self, span: Span) -> Terms:
        if span.seconds:
            return summed(sums for _, sums in self.buckets(layout.bucket_width(span.seconds), self._start(span)))
        records = self.records(span)
        return summed(map(layout.all_terms, records)) | repeats(record["digest"] for record in records)

    def buckets(self, width: int, since: str = "") -> list[tuple[float, Terms]]:
        """Each one's start and sums, oldest first."""
        prefix = key("bucket", width, self._segment)
        starts = self._space.under(prefix, 100_000, since=since)
        found = self._space.get_many(key(prefix, start) for start in starts)
        return [
            (layout.time_of(start), sums) for start, sums in zip(starts, found, strict=True) if sums and "n" in sums
        ]

    def ends(self, span: Span) -> tuple[datetime, datetime] | None:
        """The times of the oldest and the newest example."""
        prefix, since = key("time", self._segment), self._start(span)
        newest = self._space.under(prefix, 1, since=since, reverse=True)
        oldest = self._space.under(prefix, 1, reverse=True, skip=span.examples - 1) if span.examples else []
        oldest = oldest or self._space.under(prefix, 1, since=since)
        return (moment(layout.time_of(oldest[0])), moment(layout.time_of(newest[0]))) if newest and oldest else None

    def kept(self, records: list[Record]) -> list[Kept | None]:
        return self._space.get_many(key("marks", self._segment, record["place"]) for record in records)

    def _start(self, span: Span) -> str:
        if not span.seconds:
            return ""
        width = layout.bucket_width(span.seconds)
        return layout.instant((self._now - span.seconds) // width * width)
