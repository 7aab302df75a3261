"""Which older examples keep their texts, so that a review of any window has texts to show.

A review draws the examples with the lowest random numbers. An example can therefore be among the first K of some
window only while fewer than K newer ones have a lower number, and about K ln(n / K) of n examples are in that
position (priority sampling over sliding windows; Babcock, Datar and Motwani 2002). The same goes for likely errors.
"""

import heapq
from collections.abc import Iterable

from pydantic_core import from_json

from lingdrift.store.records import Records, order_of
from lingdrift.store.rows import Index

RANDOM_TEXTS, ERROR_TEXTS = 250, 100  # of any window of a segment
_MOST = 2500  # of each kind, however the scores trend


class TextSample:
    def __init__(self) -> None:
        self._priorities: dict[str, dict[int, tuple[float, float]]] = {}  # by segment and order, so each is read once
        self._kept: dict[str, tuple[int, set[int]]] = {}

    def orders(self, records: Records, segment: str, floor: int) -> set[int]:
        """`floor` is the order from which every example keeps its text. While that stands still, so does the sample."""
        if segment in self._kept and self._kept[segment][0] == floor:
            return self._kept[segment][1]
        places = {order_of(place): place for place, _ in records.entries(segment, Index.DETAILS, newest_first=True)}
        known = self._priorities.get(segment, {})
        unread = [order for order in places if order not in known]
        for order, stored in zip(unread, records.state.details([places[order] for order in unread]), strict=True):
            if stored and (priorities := from_json(stored).get("priorities")):
                known[order] = tuple(priorities)
        kept = _undominated(((order, known[order][0]) for order in places if order in known), RANDOM_TEXTS)
        kept |= _undominated(((order, known[order][1]) for order in places if order in known), ERROR_TEXTS)
        self._priorities[segment] = {order: own for order, own in known.items() if order >= floor or order in kept}
        self._kept[segment] = (floor, kept)
        return kept

    def end(self, segment: str) -> None:
        self._priorities.pop(segment, None)
        self._kept.pop(segment, None)


def _undominated(newest_first: Iterable[tuple[int, float]], count: int) -> set[int]:
    lowest: list[float] = []  # negated, so the heap's first is the highest of them
    kept: set[int] = set()
    for order, priority in newest_first:
        if len(lowest) < count:
            heapq.heappush(lowest, -priority)
        elif priority < -lowest[0] and len(kept) < _MOST:
            heapq.heapreplace(lowest, -priority)
        else:
            continue
        kept.add(order)
    return kept
