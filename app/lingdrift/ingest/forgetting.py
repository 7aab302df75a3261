"""Erasing the examples of some ids or subjects, wherever they are on their way from a request to a window."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from lingdrift.errors import StoreError
from lingdrift.formats.wire.payloads import instance_ids
from lingdrift.ingest.pairing import unpacked
from lingdrift.labels import review
from lingdrift.monitor.alarms.incidents import IncidentLog
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.state import migration
from lingdrift.monitor.state.focus import is_focus
from lingdrift.monitor.state.recorder import subject_hash
from lingdrift.monitor.state.retention import Retention
from lingdrift.monitor.state.versions import Versions
from lingdrift.store.interface import MonitorState, Store
from lingdrift.store.records import STEP, Records
from lingdrift.store.rows import erased_mark

_ATTEMPTS = 20


class Erased(NamedTuple):
    examples: int
    queued: int
    remaining: list[str]  # what the store's operator must still do


def forget(
    store: Store, ids: Collection[str], subjects: Collection[str], profiles: Collection[str] | None, now: float,
    policy_of: Callable[[str], Policy] = lambda name: Policy(),
) -> Erased:  # fmt: skip
    """In the order in which examples travel, so that none slips past. Without `profiles`, in every monitor."""
    eraser = _Eraser(store, set(ids), set(subjects), profiles, now)
    queued = eraser.calls() + store.queue.erase(eraser.in_queue)
    for name in store.monitors() if profiles is None else profiles:
        eraser.monitor(name, policy_of(name))
    migration.erase(store, list(ids))
    return Erased(eraser.examples, queued, store.rewrite())


class _Eraser:
    def __init__(
        self, store: Store, ids: set[str], subjects: set[str], profiles: Collection[str] | None, now: float
    ) -> None:
        self._store, self._ids, self._subjects, self._profiles, self._now = store, ids, subjects, profiles, now
        self.examples = 0

    def calls(self) -> int:
        doomed, seen = [], 0
        while calls := self._store.calls.oldest(math.inf, STEP, skip=seen):
            seen += len(calls)
            for name, parts in calls.items():
                call = unpacked(parts)
                texts = call.get("request") or [{}]
                named = zip(texts, ids := instance_ids(call["id"], len(texts)), strict=True)
                if any(self._wanted(call | {"id": i}) or self._wanted(call | text) for text, i in named):
                    doomed.append(name)
                    self._erase(call["profile"], ids)
        for name in doomed:
            self._store.calls.remove(name)
        return len(doomed)

    def in_queue(self, payloads: Sequence[bytes]) -> list[bool]:
        """Their ids are refused from now on, since a worker may be scoring them at this moment."""
        picked, by_profile = [], defaultdict(list)
        for payload in payloads:
            try:
                fields = from_json(payload)
            except ValueError:
                fields = None
            picked.append(isinstance(fields, dict) and self._wanted(fields))
            if picked[-1] and fields.get("profile") and fields.get("id"):
                by_profile[fields["profile"]].append(fields["id"])
        for name, ids in by_profile.items():
            self._erase(name, ids)
        return picked

    def monitor(self, name: str, policy: Policy) -> None:
        """An id is refused from now on, whether or not its example has come."""
        state = self._store.monitor(name)
        self._erase(name, list(self._ids | Records(state).ids_of(set(map(subject_hash, self._subjects)))))
        _leave_reviews(state)
        # The journal has a copy of each change. A reader that is behind it then reads the store afresh.
        retention, last = Retention(state, name, policy, Versions(state)), state.journal(0, 0).last
        for _ in range(_ATTEMPTS):  # another process's roll-up may come between
            retention.roll_up(self._now, hurried=True)
            if state.journal(0, 0).trimmed >= last:
                return
        raise StoreError("The store's journal could not be cleared. Try again.")

    def _wanted(self, fields: dict[str, Any]) -> bool:
        named = str(fields.get("id")) in self._ids or ("subject" in fields and str(fields["subject"]) in self._subjects)
        return named and (self._profiles is None or fields.get("profile") in self._profiles)

    def _erase(self, name: str, ids: list[str]) -> None:
        for start in range(0, len(ids), STEP):
            state = self._store.monitor(name)
            IncidentLog(state).erase([record.time for record in Records(state).find(ids[start : start + STEP])])
            self.examples += state.erase(ids[start : start + STEP], self._now)


def _leave_reviews(state: MonitorState) -> None:
    """Samples list their members' ids. A slice's sample also names its metadata, which may be theirs alone."""
    erased = state.erased()
    for key in state.document_keys(review.DOCUMENT) if erased else ():
        while stored := state.documents(review.DOCUMENT, [key]).get(key):
            sample = review.Sample.model_validate_json(stored)
            kept = [member for member in sample.members if erased_mark(member.id) not in erased]
            if is_focus(sample.window) and not kept:
                state.drop_document(review.DOCUMENT, key)
                break
            new = sample.model_copy(update={"members": kept}).model_dump_json().encode()
            if kept == sample.members or state.swap_document(review.DOCUMENT, key, stored, new):
                break
