"""Forgetting by age and by number, a bounded step at a time.

It spares what a count window, an alarm, a review or `track` still holds. The roll-ups keep the sums of what goes.
"""

import heapq
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from lingdrift.labels import review, verdicts
from lingdrift.labels.reviews import Reviews, has_unmarked_labels
from lingdrift.monitor.alarms.accuracy import LABEL_WINDOW
from lingdrift.monitor.alarms.incidents import IncidentLog
from lingdrift.monitor.alarms.language import LANGUAGE_WINDOW
from lingdrift.monitor.policy import Policy, seconds
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.details import DETAILS_KEPT
from lingdrift.monitor.state.text_sample import TextSample
from lingdrift.monitor.state.tracked_days import TrackedDays
from lingdrift.monitor.state.versions import Versions
from lingdrift.store.interface import MonitorState
from lingdrift.store.records import STEP, Records, order_at, order_of
from lingdrift.store.rows import SEGMENT_BYTES, Index

log = logging.getLogger(__name__)

MOST_REVIEWS = 50
_JOURNAL_SECONDS = 120  # for which rolled-up changes stay, for readers that have not seen them
_SHED = 0.2  # of a monitor's examples, each time that the store is short of room


def _outside(
    days: Iterable[int], records: Records, segment: str, before: int | None, step: int
) -> Iterator[tuple[bytes, str]]:
    """A segment's entries, oldest first, without reading those of these days."""
    since = 0
    for day in days:
        if before is not None and before <= order_at(day):
            break
        yield from records.entries(segment, since=since, before=order_at(day), step=step)
        since = order_at(day + rollups.DAY)
    yield from records.entries(segment, since=since, before=before, step=step)


class Retention:
    def __init__(self, state: MonitorState, name: str, policy: Policy, versions: Versions) -> None:
        self._state, self._name, self._policy, self._versions = state, name, policy, versions
        self._seconds = seconds(policy.retention)
        self._rolled_up: deque[tuple[float, int]] = deque()
        self._texts = TextSample()

    def roll_up(self, now: float, *, hurried: bool = False) -> None:
        through = rollups.roll_up(Records(self._state), self._versions, self._seconds, now)
        self._rolled_up.append((now, through))
        seen = 0
        while self._rolled_up and (hurried or self._rolled_up[0][0] <= now - _JOURNAL_SECONDS):
            seen = self._rolled_up.popleft()[1]
        if seen:
            self._state.trim_journal(seen)

    def prune(self, now: float, *, short_of_room: bool = False, served: bool = True) -> None:
        """A monitor that is no longer `served` keeps nothing but its history."""
        state, records, cutoff = self._state, Records(self._state), now - self._seconds
        self.roll_up(now, hurried=short_of_room or not served)
        used = state.segments()
        segments = ["", *used]
        (reviews := Reviews(records)).refresh()
        drawn = self.prune_reviews(reviews, cutoff if served else float("inf"))
        count = state.count()
        tracked = {} if short_of_room else TrackedDays(state).spared(self._policy, now)
        count -= sum(tracked.values())
        most = min(self._policy.max_examples, int((1 - _SHED) * count) if short_of_room else count) if served else 0
        if count > most or any(next(_outside(tracked, records, s, order_at(cutoff), 1), None) for s in segments):
            floors, spared = self._spared(records, used, cutoff) if served else ({}, set())
            oldest = [_outside(tracked, records, segment, floors.get(segment), 50) for segment in segments]
            expiring = self._expiring(oldest, spared | drawn, order_at(cutoff), count - most)
            while step := list(islice(expiring, STEP)):
                state.expire(step)
            if short_of_room and (shed := count - state.count()):
                log.warning(
                    "The store is nearly full, so the oldest %d examples of %s went early; late labels will not find "
                    "them. Give it more room, or lower --retention or --max-examples.", shed, self._name,
                )  # fmt: skip
        for segment in segments:
            ended = bool(segment) and used[segment] < cutoff
            floor = None if ended else records.nth_newest(segment, Index.DETAILS, DETAILS_KEPT)
            sampled = self._texts.orders(records, segment, floor, drawn) if floor and self._policy.keep_text else set()
            entries = records.entries(segment, Index.DETAILS, before=floor)
            old = (place for place, _ in entries if order_of(place) not in sampled and order_of(place) not in drawn)
            while places := list(islice(old, STEP)):
                state.drop_details(places)
            if ended:
                self._end(records, segment, cutoff)
        while state.expire_waiting(cutoff if served else now, self._policy.max_examples, STEP) == STEP:
            pass
        rollups.expire(records, self._seconds, now)
        self._expire_versions(records, segments, now)

    def prune_reviews(self, reviews: Reviews, cutoff: float = 0.0, most: int = MOST_REVIEWS) -> set[int]:
        """Returns the orders of the remaining ones' members. Of too many, those that nobody has begun go first."""
        newest = list(reviews)
        ranked = newest[: MOST_REVIEWS // 2] + sorted(newest[MOST_REVIEWS // 2 :], key=lambda each: not each.answered)
        drawn: set[int] = set()
        audits = [each for each in reviews.with_audits() if each.sample.audit]
        for rank, each in (*enumerate(ranked), *enumerate(audits)):
            if rank >= most or each.sample.drawn < cutoff:
                if each.answered and not each.sample.audit:
                    # A slice's name holds a sender's words, which must not outlast its examples.
                    window = each.sample.window if each.sample.window in self._policy.spans else "(a slice or period)"
                    verdicts.close(self._state, each, window, suspicious=has_unmarked_labels(Records(self._state)))
                self._state.drop_document(review.DOCUMENT, each.sample.id)
            else:
                drawn.update(each.records)
        return drawn

    def _spared(self, records: Records, used: dict[str, float], cutoff: float) -> tuple[dict[str, int], set[int]]:
        """The order from which each segment's examples stay, and the orders of the labelled ones that stay."""
        size = max(LANGUAGE_WINDOW, *(span.examples or 0 for span in self._policy.spans.values()))
        segments = ["", *used]
        newest = records.newest_entries(records.live_segments(), size, Index.EXAMPLES, 0)
        floors = dict.fromkeys(segments, order_of(newest[-1][0]) if newest else 0)
        for segment in (segment for segment, time in used.items() if time >= cutoff):
            floors[segment] = min(floors[segment], records.nth_newest(segment, Index.EXAMPLES, size))
        labelled = {
            order_of(place)
            for segment in segments
            for index in (Index.RANDOM_LABELS, Index.UNMARKED_LABELS)
            for place, _ in records.newest_entries([segment], LABEL_WINDOW, index, order_at(cutoff))
        }
        return floors, labelled

    def _expiring(
        self, oldest: list[Iterator[tuple[bytes, str]]], spared: set[int], cutoff: int, excess: int
    ) -> Iterator[tuple[bytes, str]]:
        for place, identifier in heapq.merge(*oldest, key=lambda entry: entry[0][SEGMENT_BYTES:]):
            if excess <= 0 and order_of(place) >= cutoff:
                return
            if order_of(place) not in spared:
                excess -= 1
                yield place, identifier

    def _end(self, records: Records, segment: str, cutoff: float) -> None:
        """Drop an idle segment's name once it has no examples. It no longer counts to the limit."""
        self._texts.end(segment)
        IncidentLog(self._state).end(segment, cutoff + self._seconds)
        if not next(records.entries(segment, step=1), None):
            self._state.drop_segment(segment, cutoff)

    def _expire_versions(self, records: Records, segments: list[str], now: float) -> None:
        before = now - rollups.life(rollups.DAY, self._seconds) - rollups.DAY
        if len(changes := self._versions.changes()) > 1 and changes[1][0] < before:
            oldest = [entry for s in segments for entry in records.entries(s, before=order_at(before + rollups.DAY))]
            self._versions.expire(before, {record.version for record in records.at(oldest)} | {self._versions.current})
