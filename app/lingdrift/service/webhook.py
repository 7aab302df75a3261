"""Sending incidents to a webhook.

The store holds which alarms the receiver knows of. The replica that first finds news changes that, and leaves its posts
there in the same write. Each attempt to send one is claimed there too, so one replica makes it, and any other takes
over from one that died.
"""

import logging
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx
from pydantic import TypeAdapter

from lingdrift.errors import InputError
from lingdrift.examples.example import ALL
from lingdrift.ingest.engine import Engine
from lingdrift.ingest.upkeep import for_each
from lingdrift.monitor.alarms.diagnosis import in_words
from lingdrift.monitor.alarms.incidents import time_stamp
from lingdrift.monitor.alarms.kinds import EVERY_KIND
from lingdrift.monitor.alarms.news import Key, Known, News, most_urgent_first, news
from lingdrift.monitor.alarms.notifications import FiringAlarm, Notification
from lingdrift.monitor.alarms.state import AlarmState
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.reports import Alarm, Status
from lingdrift.monitor.state.windows import moment
from lingdrift.service.settings import ServiceSettings
from lingdrift.store.interface import Document, MonitorState

log = logging.getLogger(__name__)

UNSENT, ATTEMPTS, TOLD = "notification", "notification_attempt", "notified"  # documents
_TOLD = TypeAdapter(list[tuple[Key, Known]])
_MOST_ALARMS = 20  # in a post
_TIMEOUT = 5.0  # seconds, for each step of a request
_BACKFILL = 2 * 86_400  # seconds; an alarm about older traffic is history, and wakes nobody
_NOT_OF_TRAFFIC = ("stale", "observed_accuracy")  # these change with the time, or with late labels
FIRST_PAUSE, LONGEST_PAUSE, GIVE_UP = 30, 900, 86_400  # seconds; the first outlasts any attempt


class Webhook:
    def __init__(self, engine: Engine, settings: ServiceSettings, stop: threading.Event) -> None:
        assert settings.webhook
        if unknown := set(settings.webhook_alarm).difference(EVERY_KIND):
            raise InputError(f"--webhook-alarm: there is no {min(unknown)}. These are: {', '.join(EVERY_KIND)}.")
        self._engine, self._kinds, self._stop = engine, settings.webhook_alarm, stop
        self._grouped = settings.webhook_group
        self._url = httpx.URL(settings.webhook.get_secret_value().strip())
        form = settings.webhook_format
        self._slack = self._url.host == "hooks.slack.com" if form == "auto" else form == "slack"
        self.base_url = settings.public_url or ""  # the server's own address stands in, once it is bound

    @contextmanager
    def watching(self, monitor: Monitor) -> Iterator[None]:
        """Queues the news of a judging. What is known is read first, so that a slow replica's old news is refused."""
        state = self._engine.store.monitor(monitor.profile.name)
        stored = state.documents(TOLD).get("") or self._begin(state)
        yield
        now, statuses, before = self._engine.clock(), dict(monitor.latest), dict(_TOLD.validate_json(stored))
        alarms = {
            key: alarm
            for status in statuses.values()
            for kind, alarm in status.alarms.items()
            if (key := Key(status.segment, kind)) in before or (self._wanted(key) and not _is_past(status, kind, now))
        }
        known, found = news(
            before, alarms, now, lambda key: monitor.incidents.open_id(*key) or time_stamp(now),
            grouped=self._grouped, paired=not self._slack,
        )  # fmt: skip
        if known != before:
            posts = [
                _notification(f"{time_stamp(now)}-{n:03d}{uuid.uuid4().hex[:9]}", each, monitor, statuses, alarms, now)
                for n, each in enumerate(found)
            ]
            queued = [Document(UNSENT, post.id, post.model_dump_json().encode()) for post in posts]
            state.swap_document(TOLD, "", stored, _TOLD.dump_json(list(known.items())), queued)

    def _begin(self, state: MonitorState) -> bytes:
        """An earlier release may have posted each alarm that fires already, so each is owed its clearing."""
        (alarms := AlarmState(state)).refresh()
        known = [
            (key, Known(severity, time_stamp(self._engine.clock()), posted=True))
            for segment in alarms.segments()
            for kind, severity in alarms.firing(segment).items()
            if self._wanted(key := Key(segment, kind))
        ]
        state.add_document(TOLD, "", first := _TOLD.dump_json(known))
        return first

    def _wanted(self, key: Key) -> bool:
        return key.kind in (self._kinds or EVERY_KIND) and (key.kind != "stale" or key.segment == ALL)

    def send_notifications(self) -> None:
        for_each(self._engine.monitors(), self._send)

    def _send(self, monitor: Monitor) -> None:
        state = self._engine.store.monitor(monitor.profile.name)
        if not (unsent := state.documents(UNSENT)):
            return
        attempts: dict[str, dict[str, float]] = defaultdict(dict)
        for key, began in state.documents(ATTEMPTS).items():
            attempts[key.partition("\t")[0]][key] = float(began)
        oldest: dict[tuple[str, str], Notification] = {}  # so that a clearing never overtakes its firing
        for key in sorted(unsent):
            notification = Notification.model_validate_json(unsent[key])
            oldest.setdefault((notification.segment, notification.kind), notification)
        for notification in oldest.values():
            if not self._stop.is_set():
                self._attempt(monitor, notification, attempts[notification.id])

    def _attempt(self, monitor: Monitor, notification: Notification, earlier: dict[str, float]) -> None:
        state, now = self._engine.store.monitor(notification.profile), self._engine.clock()
        if earlier and now < max(earlier.values()) + min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** (len(earlier) - 1)):
            return
        body, claim = self._body(monitor, notification), f"{notification.id}\t{len(earlier)}"
        if not state.add_document(ATTEMPTS, claim, repr(self._engine.clock()).encode()):
            return
        # Another replica may have sent it, and cleared its claims, since the list was read.
        if state.documents(UNSENT, [notification.id]) and (failure := self._post(body)):
            last = now - notification.time.timestamp() > GIVE_UP
            log.log(
                logging.ERROR if last else logging.WARNING,
                "The webhook was not told of the %s alarm of %s (%s): %s. %s",
                notification.kind, notification.profile, notification.segment, failure,
                "It has been tried for a day, and is given up." if last else "It will be tried again.",
            )  # fmt: skip
            if not last:
                return
        state.drop_document(UNSENT, notification.id)
        for key in (*earlier, claim):
            state.drop_document(ATTEMPTS, key)

    def _body(self, monitor: Monitor, notification: Notification) -> dict[str, object]:
        notification = notification.linked(self.base_url)
        if notification.status == "firing" and notification.kind != "stale":
            try:
                notification.slices, notification.causes = monitor.findings(notification.segment)
            except Exception:  # better an alarm without its causes than none
                log.exception("The causes of an alarm of %s could not be worked out.", notification.profile)
        return notification.for_slack() if self._slack else notification.model_dump(mode="json")

    def _post(self, body: dict[str, object]) -> str | None:
        """What went wrong, without the URL, which is often a secret."""
        try:
            with httpx.stream("POST", self._url, json=body, timeout=_TIMEOUT) as response:
                return None if response.is_success else f"it answered {response.status_code}"
        except httpx.HTTPError as error:
            return f"no answer ({type(error).__name__})"


def _is_past(status: Status, kind: str, now: float) -> bool:
    newest = status.windows[status.alarm_window].newest
    return kind not in _NOT_OF_TRAFFIC and newest is not None and now - newest.timestamp() > _BACKFILL


def _notification(
    identifier: str, news: News, monitor: Monitor, statuses: Mapping[str, Status], alarms: Mapping[Key, Alarm],
    now: float,
) -> Notification:  # fmt: skip
    (segment, kind), alarm = news.key, news.alarm
    together = [(key, own) for key, own in most_urgent_first(alarms) if news.key.overlaps(key)][:_MOST_ALARMS]
    post = Notification(
        id=identifier,
        incident=news.incident,
        update=news.update,
        status="firing" if alarm.firing else "cleared",
        severity=alarm.severity,
        profile=monitor.profile.name,
        segment=segment,
        kind=kind,
        time=moment(now),
        detail=alarm.detail,
        summary=alarm.detail,
        alarms=[FiringAlarm(**key._asdict(), severity=own.severity, detail=own.detail) for key, own in together],
        metric=monitor.profile.task.metric,
        expected_accuracy=None,
        threshold=monitor.threshold,
    )
    if status := statuses.get(segment):
        window = status.windows[status.alarm_window]
        post.accuracy, post.expected_accuracy, post.threshold = window.accuracy, window.band, window.threshold
        if kind != "stale":
            post.diagnosis, post.summary = status.diagnosis, in_words(status)
    return post
