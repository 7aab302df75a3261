"""The audit of a live monitor: which traffic to spend the budget on, and labelling it, one replica at a time."""

import logging
import threading
import uuid
from collections import Counter
from collections.abc import Callable

from pydantic import BaseModel

from lingdrift.examples.example import ALL
from lingdrift.labels.audit.llm import ATTEMPTS, CallOutcome, Llm, LlmReply
from lingdrift.labels.audit.prompt import AuditText, Prompt
from lingdrift.labels.audit.settings import AUDIT_SIZE, AuditSettings
from lingdrift.labels.corrected import FEWEST_LABELS
from lingdrift.labels.given import Given
from lingdrift.labels.review import DOCUMENT, Sample
from lingdrift.labels.truth import Truth, by_model
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.state.details import read_details
from lingdrift.store.interface import MonitorState
from lingdrift.store.records import Records

log = logging.getLogger(__name__)

AUDIT, _LEDGER = "audit", "ledger"  # a kind of document, and its one key
_DAY = 86_400
_TICKETS = ("expected_accuracy", "unverified")  # those that a better figure of accuracy can settle
_FIRST_PAUSE, _LONGEST_PAUSE = 10, 900


class Ledger(BaseModel):
    """What the replicas share."""

    day: int = 0  # in UTC
    spent: int = 0
    holder: str = ""
    until: float = 0.0  # when another replica may take over
    paused: float = 0.0  # until when the endpoint is left alone
    pauses: int = 0  # in a row
    sample: str | None = None  # the one that is being labelled
    drawn: dict[str, float] = {}  # when each segment's last sample was


class Auditor:
    """Of one monitor. `count` is told how each call ended."""

    def __init__(
        self, monitor: Monitor, state: MonitorState, llm: Llm, settings: AuditSettings, clock: Callable[[], float],
        count: Callable[[CallOutcome], None] = lambda _: None,
    ) -> None:  # fmt: skip
        self.monitor, self._state, self._llm, self._clock, self._count = monitor, state, llm, clock, count
        self._prompt, self._budget = Prompt.of(monitor.profile, settings), settings.audit_budget
        self._lease, self._name = 4 * settings.audit_timeout + 60, uuid.uuid4().hex
        self._failures = Counter[str]()
        self._stored: bytes | None = None

    def run(self, stop: threading.Event) -> None:
        """Do what is due. It goes by the alarms as they were last judged."""
        self._stored, now = self._state.documents(AUDIT, [_LEDGER]).get(_LEDGER), self._clock()
        ledger = Ledger.model_validate_json(self._stored) if self._stored else Ledger()
        if ledger.day != (today := int(now // _DAY)):
            ledger.day, ledger.spent = today, 0
        if now < ledger.paused or (now < ledger.until and ledger.holder != self._name) or ledger.spent >= self._budget:
            return
        due = None if ledger.sample else self._due(ledger, now)
        if not (ledger.sample or due) or not self._save(ledger):
            return
        if due:
            ledger.sample, self._failures = self.monitor.draw_audit(*due), Counter()
            ledger.drawn = {name: time for name, time in ledger.drawn.items() if now - time < _DAY} | {due[0]: now}
        if self._save(ledger) and self._label(ledger, stop):
            self._save(ledger, lease=False)

    def _due(self, ledger: Ledger, now: float) -> tuple[str, int] | None:
        """A segment and a number of texts. Tickets come first; the total gets a daily one from half of the budget."""
        left, statuses = self._budget - ledger.spent, dict(self.monitor.latest)
        again = _DAY * min(1.0, AUDIT_SIZE / self._budget)  # so that one stubborn ticket does not spend it all at once
        tickets = [
            (last, name != ALL, name)
            for name, status in statuses.items()
            for kind in _TICKETS
            if (alarm := status.alarms[kind]).severity == "ticket" and alarm.since
            if (last := ledger.drawn.get(name, 0.0)) < max(alarm.since.timestamp() - 0.001, now - again)
        ]
        if tickets:
            return (min(tickets)[2], min(AUDIT_SIZE, left)) if left >= FEWEST_LABELS else None
        spare, total = min(AUDIT_SIZE, left - self._budget // 2), statuses.get(ALL)
        window = total.windows[total.alarm_window] if total else None
        moved_on = window and window.newest and window.newest.timestamp() > ledger.drawn.get(ALL, now - _DAY)
        enough = window and window.scored >= min(AUDIT_SIZE, self.monitor.policy.limit.examples)
        return (
            (ALL, spare)
            if enough and moved_on and spare >= FEWEST_LABELS and now - ledger.drawn.get(ALL, 0.0) >= _DAY
            else None
        )

    def _label(self, ledger: Ledger, stop: threading.Event) -> bool:
        """False if another replica has taken over."""
        texts, last = self._unanswered(ledger.sample or ""), None
        for identifier, last in self._llm.label(self._prompt, texts, self._failures, self._kept):
            self._count(last.outcome)
            ledger.spent += last.reached
            if last.final:
                ledger.pauses = 0
                given = Given(last.label, None, self._llm.name, "model")
                self._state.label([by_model(identifier, given)], self._clock(), force=False)
                del texts[identifier]
            if not self._save(ledger):
                return False
            if stop.is_set() or ledger.spent >= self._budget:
                break
        if all(self._failures[identifier] >= ATTEMPTS for identifier in texts):
            ledger.sample = None
        elif last and not last.final:
            self._pause(ledger, last)
        return True

    def _kept(self, identifier: str) -> bool:
        """A text that was forgotten meanwhile must not leave the machine."""
        return bool(self._state.rows([identifier]))

    def _pause(self, ledger: Ledger, reply: LlmReply) -> None:
        pause = max(reply.wait, min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(ledger.pauses, 10)))
        ledger.paused, ledger.pauses = self._clock() + pause, ledger.pauses + 1
        log.warning("The audit of %s waits %d s for its LLM. %s", self.monitor.profile.name, pause, reply.problem)

    def _unanswered(self, identifier: str) -> dict[str, AuditText]:
        """In the sample's order."""
        if not (stored := self._state.documents(DOCUMENT, [identifier]).get(identifier)):
            return {}
        records, members = Records(self._state), Sample.model_validate_json(stored).members
        found = {record.order: record for record in records.find([*{each.id for each in members}])}
        left = [
            found[each.order] for each in members if each.order in found and not Truth.of(found[each.order]).by_model
        ]
        return {
            record.id: AuditText(details["text"], details.get("text_pair"))
            for record, details in zip(left, read_details(records, left), strict=True)
            if details and "text" in details
        }

    def _save(self, ledger: Ledger, *, lease: bool = True) -> bool:
        """False if another replica has changed it."""
        ledger.holder, ledger.until = self._name, self._clock() + self._lease * lease
        old, self._stored = self._stored, ledger.model_dump_json().encode()
        return self._state.swap_document(AUDIT, _LEDGER, old, self._stored)
