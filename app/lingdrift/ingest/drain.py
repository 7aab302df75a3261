"""Scoring what is queued. An entry is acknowledged only once it is counted, and its id makes it count once."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from pydantic import ValidationError

from lingdrift.errors import ModelError, StoreError, UnknownProfileError
from lingdrift.examples.example import Example
from lingdrift.ingest.engine import Engine, Queued
from lingdrift.scoring.batcher import Outcome
from lingdrift.scoring.registry import ProfileUnavailableError
from lingdrift.store.interface import Entry

log = logging.getLogger(__name__)

MOST_DELIVERIES = 5
PROFILE_PATIENCE = 3600  # seconds for which an entry waits for a profile that this host has never heard of
_SUSPECT_AFTER = 2  # deliveries
_WAIT = 0.5  # seconds

Submit = Callable[[Sequence[Example]], Future[list[Outcome]]]


class _Batch(NamedTuple):
    examples: dict[Entry, Example]
    outcomes: Future[list[Outcome]]


class Drain:
    def __init__(self, engine: Engine, submit: Submit, reclaim_after: float, stop: threading.Event) -> None:
        self._engine, self._submit, self._reclaim_after, self._stop = engine, submit, reclaim_after, stop
        self._queue = engine.store.queue
        self._consumer = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"

    def run(self) -> None:
        """Until stopped. Raises ModelError if the model itself has broken, so that a supervisor restarts it."""
        held: list[Entry] = []  # through an outage they are not taken again, which would count against them
        last: _Batch | None = None  # it is committed while the model works on the next
        away = False
        while held or not self._stop.is_set():
            try:
                if away:
                    self.handle(held)
                    held, away = [], False
                taken = [] if self._stop.is_set() else self._take(0 if last else _WAIT)
                held += taken
                alone = any(entry.deliveries > _SUSPECT_AFTER for entry in taken)
                started = None if alone else self._start(taken)
                self._finish(last)
                if alone:
                    self.handle(taken)
                held, last = (taken if started else []), started
            except StoreError as error:
                if not away:
                    log.warning("Waiting for the store. %s", error)
                away, last = True, None
                if self._stop.wait(_WAIT):
                    return

    def handle(self, entries: Sequence[Entry]) -> None:
        # One of those that come again may have killed the last worker, so each is scored alone.
        suspects = [[entry] for entry in entries if entry.deliveries > _SUSPECT_AFTER]
        for batch in [[entry for entry in entries if entry.deliveries <= _SUSPECT_AFTER], *suspects]:
            self._finish(self._start(batch))

    def _take(self, wait: float) -> list[Entry]:
        size = max([32, *(annotator.encoder.batch_tokens // 32 for annotator in self._engine.registry.annotators)])
        return self._queue.take(self._consumer, size, self._reclaim_after, wait)

    def _start(self, entries: Sequence[Entry]) -> _Batch | None:
        examples = {entry: example for entry in entries if (example := self._read(entry))}
        return _Batch(examples, self._submit(list(examples.values()))) if examples else None

    def _finish(self, batch: _Batch | None) -> None:
        if batch is None:
            return
        done, postponed = [], []
        for (entry, example), outcome in zip(batch.examples.items(), batch.outcomes.result(), strict=True):
            if isinstance(outcome, StoreError):
                raise outcome
            if not isinstance(outcome, Exception):
                done.append(entry)
            elif not isinstance(outcome, ProfileUnavailableError | UnknownProfileError):
                self._require_working_model(example.profile)
                self._set_aside(entry, f"scoring raised {type(outcome).__name__}")
            elif isinstance(outcome, ProfileUnavailableError) or time.time() - entry.queued < PROFILE_PATIENCE:
                postponed.append(entry)
            else:
                self._set_aside(entry, "its profile is not served")
        self._queue.acknowledge(done)
        if postponed:
            self._queue.postpone(self._consumer, postponed)

    def _read(self, entry: Entry) -> Example | None:
        if entry.deliveries > MOST_DELIVERIES:
            self._set_aside(entry, f"not scored in {MOST_DELIVERIES} deliveries")
            return None
        try:
            example = Queued.model_validate_json(entry.payload)
        except ValidationError:
            self._set_aside(entry, "not a valid example")
            return None
        example.id = example.id or f"queue-{entry.id}"
        return example

    def _require_working_model(self, profile: str | None) -> None:
        """Else a worker whose GPU had failed would set the whole queue aside."""
        plain = Example(text=f"A plain text, {uuid.uuid4()}.", profile=profile, record=False)
        if isinstance(outcome := self._submit([plain]).result()[0], Exception):
            raise ModelError("The model fails even on a plain text. Run `lingdrift doctor`.") from outcome

    def _set_aside(self, entry: Entry, reason: str) -> None:
        self._queue.set_aside(entry, reason)
        log.error("Queue entry %s was set aside: %s.", entry.id, reason)
