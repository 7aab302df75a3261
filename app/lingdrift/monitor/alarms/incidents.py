"""The record of alarms that fired together. It outlasts the examples, so an old alarm can still be explained."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime

from lingdrift.examples.example import ALL
from lingdrift.monitor.reports import Incident, IncidentAlarm, Status
from lingdrift.monitor.state.rollups import HISTORY
from lingdrift.monitor.state.windows import moment
from lingdrift.store.interface import Document, MonitorState

log = logging.getLogger(__name__)

# The kinds of document. A past one's key is `segment<tab>id`; an open one's is `segment<tab>` or `segment<tab>stale`.
_PAST, _OPEN = "incident", "open_incident"
MOST_INCIDENTS, _MOST_ALARMS = 500, 30
Findings = Callable[[str], tuple[list[str], list[str]]]  # a segment's slices and causes


class IncidentLog:
    def __init__(self, state: MonitorState) -> None:
        self._state = state

    def listed(
        self, segment: str, start: float | None = None, end: float | None = None, most: int = MOST_INCIDENTS
    ) -> list[Incident]:
        """Those that were open at some time from `start` to `end`, newest first."""
        keys = sorted(key for key in self._state.document_keys(_PAST) if key.startswith(f"{segment}\t"))[-most:]
        stored = [*self._open(segment).values(), *(self._state.documents(_PAST, keys).values() if keys else ())]
        found = (
            each
            for each in map(Incident.model_validate_json, stored)
            if (end is None or each.began.timestamp() <= end)
            and (start is None or each.ended is None or each.ended.timestamp() >= start)
        )
        return sorted(found, key=lambda each: each.id, reverse=True)[:most]

    def open_id(self, segment: str, kind: str) -> str | None:
        """Of the open incident that an alarm of this kind is in."""
        stored = self._open(segment).get(f"{segment}\t{kind * (kind == 'stale')}")
        return Incident.model_validate_json(stored).id if stored else None

    def follow(self, status: Status, now: float, findings: Findings) -> None:
        """Bring the segment's open incident into line with its alarms. Of several replicas, one's write counts.

        A pause in the traffic is an incident of its own, or it would join all that come before and after it.
        """
        stored = self._open(status.segment)
        for group in ("", "stale") if status.segment == ALL else ("",):
            kinds = [kind for kind in status.alarms if (kind == "stale") == bool(group)]
            old = stored.get(key := f"{status.segment}\t{group}")
            if old is None and not any(status.alarms[kind].firing for kind in kinds):
                continue
            incident = Incident.model_validate_json(old) if old else _new(status.segment, group, now)
            if _update(incident, status, kinds, moment(now)):
                _add_evidence(incident, status, None if group else findings)
            if incident.ended:
                self._close(key, old, incident, now)
            elif (new := incident.model_dump_json().encode()) != old:
                self._state.swap_document(_OPEN, key, old, new)

    def end(self, segment: str, now: float) -> None:
        """The segment is no longer watched."""
        for key, old in self._open(segment).items():
            incident = Incident.model_validate_json(old)
            incident.ended = moment(now)
            for alarm in incident.alarms:
                alarm.cleared = alarm.cleared or incident.ended
            self._close(key, old, incident, now)

    def erase(self, times: Sequence[float]) -> None:
        """Drop the words and the metadata that may have come from the examples of these times."""
        for kind in (_OPEN, _PAST) if times else ():
            for key in self._state.document_keys(kind):
                while old := self._state.documents(kind, [key]).get(key):
                    own = Incident.model_validate_json(old)
                    if not (own.oldest and own.newest and (own.slices or own.causes)):
                        break
                    if not any(own.oldest.timestamp() - 1 <= time <= own.newest.timestamp() + 60 for time in times):
                        break
                    own.erased = True
                    if self._state.swap_document(kind, key, old, own.without_words().model_dump_json().encode()):
                        break

    def _open(self, segment: str) -> dict[str, bytes]:
        return self._state.documents(_OPEN, [f"{segment}\t", f"{segment}\tstale"])

    def _close(self, key: str, old: bytes | None, incident: Incident, now: float) -> None:
        past = Document(_PAST, f"{incident.segment}\t{incident.id}", incident.model_dump_json().encode())
        self._state.swap_document(_OPEN, key, old, None, [past])
        keys = sorted(self._state.document_keys(_PAST), key=lambda each: each.partition("\t")[2], reverse=True)
        for rank, each in enumerate(keys):
            if rank >= MOST_INCIDENTS or each.partition("\t")[2] < time_stamp(now - HISTORY):
                self._state.drop_document(_PAST, each)


def time_stamp(time: float) -> str:
    """Ids begin with it, and so sort by time."""
    return f"{round(time * 1000):015d}"


def _new(segment: str, group: str, now: float) -> Incident:
    return Incident(id=time_stamp(now) + group, segment=segment, began=moment(now), alarms=[])


def _update(incident: Incident, status: Status, kinds: Sequence[str], now: datetime) -> bool:
    """Returns whether an alarm has fired, or become a page."""
    firing, worse = {own.kind: own for own in incident.alarms if not own.cleared}, False
    for kind in kinds:
        alarm, own = status.alarms[kind], firing.get(kind)
        if alarm.severity and own is None:
            new = IncidentAlarm(kind=kind, fired=alarm.since or now, severity=alarm.severity, detail=alarm.detail)
            incident.alarms.append(new)
            incident.began, worse = min(incident.began, new.fired), True
        elif own and (own.severity, alarm.severity) == ("ticket", "page"):
            own.severity, own.detail, worse = "page", alarm.detail, True
        elif own and alarm.firing is False:
            own.cleared = now
    while len(incident.alarms) > _MOST_ALARMS:
        incident.alarms.remove([own for own in incident.alarms if own.cleared][-1])
    if all(own.cleared for own in incident.alarms):
        incident.ended = now
    return worse


def _add_evidence(incident: Incident, status: Status, findings: Findings | None) -> None:
    window = status.windows[status.alarm_window]
    incident.examples, incident.oldest, incident.newest = window.examples, window.oldest, window.newest
    incident.accuracy, incident.threshold = window.accuracy, window.threshold
    incident.diagnosis = status.diagnosis if findings else None
    try:
        incident.slices, incident.causes = findings(status.segment) if findings else ([], [])
        incident.erased = False
    except Exception:  # better an incident without its causes than none
        log.exception("The causes of an incident of %s could not be worked out.", status.profile)
