"""Which of an id's predictions is the live one. The others are shadows, and are filed apart from the live traffic.

Unless it says that it is a shadow, a prediction is live if no version ahead of it has the same id. The version that was
last promoted is ahead of all; the rest stand in the order in which they were first seen.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic_core import from_json, to_json

from lingdrift.analysis.comparison import UNNAMED
from lingdrift.errors import InputError
from lingdrift.examples.example import stable_hash
from lingdrift.examples.task import listed
from lingdrift.store.records import STEP, Record, Records

MODELS = "model_version"  # the kind of document. Its key is a hash, so that `forget` leaves no sender's words
_MOST = 200  # beyond which the oldest that were never promoted are dropped


class VersionArrival(NamedTuple):
    id: str
    version: str
    time: float


class _Model(NamedTuple):
    seen: float
    place: int  # among those that were first seen at one moment
    promoted: Sequence[float] = ()
    name: str | None = None  # once it has been promoted


class Models:
    """The versions of the monitored model."""

    def __init__(self, records: Records) -> None:
        self._records, self._state = records, records.state
        self.refresh()

    def refresh(self) -> None:
        self._known = {name: _Model(*from_json(value)) for name, value in self._state.documents(MODELS).items()}

    @property
    def several(self) -> bool:
        return len(self._known) > 1

    def first_seen(self, version: str) -> float | None:
        return own.seen if (own := self._known.get(_key(version))) else None

    def successor_seen(self, version: str) -> float | None:
        """When the version after that one was first seen."""
        seen = self.first_seen(version)
        return (
            None
            if seen is None
            else min((each.seen for each in self._known.values() if each.seen > seen), default=None)
        )

    def promotions(self) -> list[tuple[float, str]]:
        return sorted((time, each.name or "") for each in self._known.values() for time in each.promoted)

    def live(self, versions: Iterable[str], time: float) -> str:
        """Of these versions, the one that was ahead at that time."""

        def rank(name: str) -> tuple[float, float, int]:
            own = self._known.get(_key(name), _Model(float("inf"), 0))
            return -max((each for each in own.promoted if each <= time + 0.001), default=0.0), own.seen, own.place

        return min(sorted(versions), key=rank)

    def see(self, versions: Iterable[str], now: float) -> None:
        new = [name for name in dict.fromkeys(versions) if _key(name) not in self._known]
        if self._known and not new:
            return
        # A store from an earlier release has examples, but no list of their versions.
        held = [] if self._known else self._records.newest(self._records.live_segments(), STEP)
        first = {record.model_version: record.time for record in held}
        for place, name in enumerate([*dict.fromkeys(each.model_version for each in reversed(held)), *new][:_MOST]):
            self._state.add_document(MODELS, _key(name), to_json([first.get(name, now), len(self._known) + place]))
        self.refresh()
        for key in sorted(self._known, key=lambda key: (bool(self._known[key].promoted), self._known[key].seen))[
            :-_MOST
        ]:
            self._state.drop_document(MODELS, key)

    def promote(self, version: str, now: float) -> None:
        self.see([], now)
        key = _key(version)
        while stored := self._state.documents(MODELS, [key]).get(key):
            own = _Model(*from_json(stored))
            promoted = own._replace(promoted=[*own.promoted, now][-_MOST:], name="" if version == UNNAMED else version)
            if self._state.swap_document(MODELS, key, stored, to_json(promoted)):
                return
        newest = self._records.newest(self._records.all_segments(), STEP)
        names = listed({record.model_version or UNNAMED for record in newest}) or "none"
        raise InputError(f"No prediction is of the version {version[:60]!r}. These are: {names}.")

    def behind(self, arrivals: Sequence[VersionArrival]) -> set[tuple[str, str]]:
        """The ids and versions of those that are about to be shadows, as far as the store can tell yet."""
        if not self.several:
            return set()
        return self._outranked([*map(_arrival, self._live([each.id for each in arrivals])), *arrivals])

    def overtaken(self, ids: Sequence[str]) -> list[Record]:
        """Those that were filed as live, since they came before the live version's prediction or along with it."""
        self.refresh()
        records = self._live(ids) if self.several else []
        outranked = self._outranked(map(_arrival, records))
        return [record for record in records if (record.id, record.model_version) in outranked]

    def _live(self, ids: Sequence[str]) -> list[Record]:
        return [record for record in self._records.find(list(set(ids))) if not record.shadow]

    def _outranked(self, arrivals: Iterable[VersionArrival]) -> set[tuple[str, str]]:
        by_id = defaultdict(list)
        for arrival in arrivals:
            by_id[arrival.id].append(arrival)
        found = set()
        for own in (each for each in by_id.values() if len(each) > 1):
            live = self.live((each.version for each in own), min(each.time for each in own))
            found |= {(each.id, each.version) for each in own if each.version != live}
        return found


def _key(version: str) -> str:
    return str(stable_hash(version or UNNAMED))


def _arrival(record: Record) -> VersionArrival:
    return VersionArrival(record.id, record.model_version, record.time)
