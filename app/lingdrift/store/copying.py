"""Copying one store into an empty one, of either kind, while the first is in use.

Nothing is locked. Examples are read in the order in which they travel, so none slips past, and one that is read twice
counts once. A monitor's examples are read as they are, and then the journal brings the copy up to one moment.
"""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from lingdrift.errors import StoreError
from lingdrift.store.interface import Limit, MonitorState, Store
from lingdrift.store.rows import PLACE_BYTES, ChangeKind, Index, StoredRow, model_version_of, unpack_changes

_STEP = 1000
_ATTEMPTS = 20
_NO_LIMIT = Limit(2**31, 2**53)
_LAST_KEY = b"\xff" * 32


class Copied(NamedTuple):
    monitors: int
    examples: int
    queued: int


def copy(source: Store, target: Store) -> Copied:
    for name, parts in source.calls.oldest(math.inf, _NO_LIMIT.entries).items():
        target.calls.add(name, parts, time.time(), _NO_LIMIT)
    for set_aside in (False, True):
        for payloads in source.queue.payloads(set_aside=set_aside):
            target.queue.put(payloads, _NO_LIMIT, set_aside=set_aside)
    for space in source.released.spaces():
        low = ""
        while keys := source.released.keys(space, low, "~", _STEP):
            for key, value in zip(keys, source.released.get(space, keys), strict=True):
                target.released.put(space, key, value)
            low = f"{keys[-1]}\x01"
    leases = source.monitors()
    for name in leases:
        for _ in range(_ATTEMPTS):
            if _Copy(source.monitor(name), target.monitor(name)).run():
                break
            target.monitor(name).drop()
        else:
            raise StoreError(f"The state of {name} kept being pruned or erased while it was read. Try again later.")
    target.check(leases)
    return Copied(len(leases), sum(target.monitor(name).count() for name in leases), sum(target.queue.depth()[:2]))


class _LostTrackError(Exception):
    """The source's journal no longer has the changes that the copy needs."""


class _Copy:
    def __init__(self, source: MonitorState, target: MonitorState) -> None:
        self._source, self._target = source, target
        self._start = source.journal(0, 0)
        self._position = self._start.rolled_up
        self._changes: list[tuple[int, bytes]] = []  # batches, each after that number

    def run(self) -> bool:
        source, target = self._source, self._target
        try:
            self._names()  # first, so that a service that starts on the target does not number its own
            rolled_up = self._roll_ups()
            for waiting in source.waiting_labels():  # before the examples, which may come for them meanwhile
                target.load(waiting=waiting)
            low = b""
            while entries := source.index(Index.EXAMPLES, low, _LAST_KEY, _STEP):
                self._put(source.rows(list({identifier for _, identifier in entries})))
                self._follow()
                low = entries[-1][0] + b"\0" if len(entries) == _STEP else _LAST_KEY  # the journal has the rest
            self._follow()
        except _LostTrackError:
            return False
        for after, batch in self._changes:
            changes = (change for change in unpack_changes(batch, after) if change.kind != ChangeKind.TALLIED)
            last = {change.row.example[:PLACE_BYTES]: change for change in changes}
            erased = [(place, change.row.id) for place, change in last.items() if change.kind == ChangeKind.ERASED]
            target.expire(erased)
            self._put([change.row for change in last.values() if change.kind != ChangeKind.ERASED])
        if not target.load_journal(rolled_up, [batch for _, batch in self._changes]):
            raise StoreError("Another process is writing to the store. Stop it, and start again.")
        target.load(erased=source.erased())
        for name, used in source.segments().items():
            target.claim_segment(name, used, 0.0, _NO_LIMIT.entries)
        for kind in source.document_kinds():
            for key, value in source.documents(kind).items():
                target.add_document(kind, key, value)
        self._names()
        return True

    def _names(self) -> None:
        if names := self._source.names(0):
            self._target.intern(names[1:], names[0])
        if self._target.names(0) != names:
            raise StoreError("Another process is writing to the store. Stop it, and start again.")

    def _roll_ups(self) -> int:
        """They are of one moment if no roll-up was made while they were read."""
        keys = self._source.roll_up_keys(b"", _LAST_KEY)
        values = [(key, value) for key, value in zip(keys, self._source.roll_ups(keys), strict=True) if value]
        if self._source.journal(0, 0).rolled_up != self._start.rolled_up:
            raise _LostTrackError
        for start in range(0, len(values), _STEP):
            self._target.import_roll_ups(dict(values[start : start + _STEP]))
            self._follow()
        return self._start.rolled_up

    def _follow(self) -> None:
        end = None
        while end is None or self._position < end:
            journal = self._source.journal(self._position, _STEP)
            if journal.epoch != self._start.epoch or not journal.trimmed <= self._position <= journal.last:
                raise _LostTrackError
            end = journal.last if end is None else end
            if journal.changes:
                self._changes.append((self._position, journal.changes))
                self._position += sum(1 for _ in unpack_changes(journal.changes, 0))

    def _put(self, rows: Sequence[StoredRow]) -> None:
        """In place of what the copy has for the same id and model version."""
        newest = {(row.id, model_version_of(row.example)): row for row in rows}
        held = self._target.rows(list({row.id for row in rows}))
        if stale := [row for row in held if (row.id, model_version_of(row.example)) in newest]:
            self._target.expire([(row.example[:PLACE_BYTES], row.id) for row in stale])
        details = self._source.details([row.example[:PLACE_BYTES] for row in newest.values()])
        self._target.load(rows=list(zip(newest.values(), details, strict=True)))
