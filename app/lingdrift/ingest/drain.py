"""Scoring what is queued. An entry is acknowledged only once it is counted, and its id makes it count once."""

import logging
import os
import socket
import threading
import uuid
from collections.abc import Sequence

from pydantic import ValidationError

from lingdrift.errors import ModelError, StoreError, UnknownProfileError
from lingdrift.examples.example import Example
from lingdrift.ingest.engine import Engine
from lingdrift.scoring.batcher import Process
from lingdrift.store.interface import Entry

log = logging.getLogger(__name__)

MOST_DELIVERIES = 5
_WAIT = 0.5  # seconds


class Drain:
    def __init__(self, engine: Engine, process: Process, reclaim_after: float, stop: threading.Event) -> None:
        self._engine, self._process, self._reclaim_after, self._stop = engine, process, reclaim_after, stop
        self._queue = engine.store.queue
        self._consumer = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"

    def run(self) -> None:
        """Until stopped. Raises ModelError if the model itself has broken, so that a supervisor restarts it."""
        held: list[Entry] = []
        away = False
        while not self._stop.is_set():
            try:
                held = held or self._queue.take(self._consumer, self._batch_size(), self._reclaim_after, _WAIT)
                # Through an outage the entries are held, not taken again, which would count against them.
                self.handle(held)
                held, away = [], False
            except StoreError as error:
                if not away:
                    log.warning("Waiting for the store. %s", error)
                away = True
                self._stop.wait(_WAIT)

    def handle(self, entries: Sequence[Entry]) -> None:
        # One of those that come again may have killed the last worker, so each is scored alone.
        suspects = [[entry] for entry in entries if entry.deliveries > 2]
        for batch in [[entry for entry in entries if entry.deliveries <= 2], *suspects]:
            examples = {entry: example for entry in batch if (example := self._read(entry))}
            if not examples:
                continue
            done = []
            for (entry, example), outcome in zip(examples.items(), self._process(list(examples.values())), strict=True):
                if isinstance(outcome, StoreError):
                    raise outcome
                if not isinstance(outcome, Exception):
                    done.append(entry)
                elif not isinstance(outcome, UnknownProfileError):  # which may not have reached this host yet
                    self._require_working_model(example.profile)
                    self._set_aside(entry, f"scoring raised {type(outcome).__name__}")
            self._queue.acknowledge(done)

    def _batch_size(self) -> int:
        return max([32, *(annotator.encoder.batch_tokens // 32 for annotator in self._engine.registry.annotators)])

    def _read(self, entry: Entry) -> Example | None:
        if entry.deliveries > MOST_DELIVERIES:
            self._set_aside(entry, f"not scored in {MOST_DELIVERIES} deliveries")
            return None
        try:
            example = Example.model_validate_json(entry.payload)
        except ValidationError:
            self._set_aside(entry, "not a valid example")
            return None
        example.id = example.id or f"queue-{entry.id}"
        return example

    def _require_working_model(self, profile: str | None) -> None:
        """Else a worker whose GPU had failed would set the whole queue aside."""
        (outcome,) = self._process([Example(text=f"A plain text, {uuid.uuid4()}.", profile=profile, record=False)])
        if isinstance(outcome, Exception):
            raise ModelError("The model fails even on a plain text. Run `lingdrift doctor`.") from outcome

    def _set_aside(self, entry: Entry, reason: str) -> None:
        self._queue.set_aside(entry, reason)
        log.error("Queue entry %s was set aside: %s.", entry.id, reason)
