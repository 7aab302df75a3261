"""Since when each alarm fires. It is kept in the store, so that replicas agree and a restart changes nothing."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lingdrift.monitor.alarms import Verdict
from lingdrift.monitor.reports import Alarm, Status
from lingdrift.monitor.windows import moment
from lingdrift.store.interface import MonitorState

ALARMS = "alarm"  # the kind of document; each has the key `segment<tab>kind`, and holds a Unix time


class AlarmChange(NamedTuple):
    """Of all the replicas that see a change, one is given this."""

    profile: str
    segment: str
    kind: str
    alarm: Alarm


class AlarmState:
    def __init__(self, state: MonitorState) -> None:
        self._state = state
        self._stored: dict[str, dict[str, float]] = {}  # by segment and kind
        self._unstored: dict[tuple[str, str], float] = {}  # those that this process has seen, and not yet saved

    def refresh(self) -> None:
        stored: dict[str, dict[str, float]] = {}
        for key, since in self._state.documents(ALARMS).items():
            segment, _, kind = key.partition("\t")
            stored.setdefault(segment, {})[kind] = float(since)
            self._unstored.pop((segment, kind), None)
        self._stored = stored

    def firing(self, segment: str) -> set[str]:
        return {*self._stored.get(segment, {}), *(kind for own, kind in list(self._unstored) if own == segment)}

    def dated(self, segment: str, verdicts: Mapping[str, Verdict], now: float) -> dict[str, Alarm]:
        """Each verdict with its start. One that cannot be judged for a while keeps the start that it had."""
        stored, alarms = self._stored.get(segment, {}), {}
        for kind, (fires, detail) in verdicts.items():
            since = None
            if fires:
                since = moment(stored[kind] if kind in stored else self._unstored.setdefault((segment, kind), now))
            elif fires is False:
                self._unstored.pop((segment, kind), None)
            alarms[kind] = Alarm(firing=fires, since=since, detail=detail)
        return alarms

    def save(self, status: Status) -> Iterator[AlarmChange]:
        """Yields the changes that no other replica had saved."""
        stored = self._stored.get(status.segment, {})
        for kind, alarm in status.alarms.items():
            key, changed = f"{status.segment}\t{kind}", False
            if alarm.since and kind not in stored:
                changed = self._state.add_document(ALARMS, key, repr(alarm.since.timestamp()).encode())
            elif alarm.firing is False and kind in stored:
                changed = self._state.drop_document(ALARMS, key)
            if changed:
                yield AlarmChange(status.profile, status.segment, kind, alarm)
