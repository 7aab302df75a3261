"""One thread for the model, and one that commits what it has scored.

A batch is what waits when the model comes free, so a lone request never waits.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from lingdrift.annotate.annotation import MAX_ITEMS
from lingdrift.errors import OverloadedError, UnavailableError
from lingdrift.examples.example import Example
from lingdrift.examples.result import Result

Outcome = Result | Exception
Commit = Callable[[], Sequence[Outcome]]
Process = Callable[[Sequence[Example]], Sequence[Outcome] | Commit]
_UNCOMMITTED = 2  # batches; beyond them the model waits for the store
_LINGER = 0.15  # at most, as a share of the last batch's time


def estimated_tokens(example: Example) -> int:
    return min(MAX_ITEMS, 4 + len(example.joined) // 4)


@dataclass
class _Request:
    waiting: deque[Example]
    patient: bool
    future: Future[list[Outcome]] = field(default_factory=Future)
    outcomes: list[Outcome] = field(default_factory=list)


class _Scored(NamedTuple):
    requests: list[_Request]  # one for each example
    answered: list[_Request]  # those that end in this batch
    outcomes: Sequence[Outcome] | Commit


class Batcher:
    def __init__(self, process: Process, batch_tokens: int, backlog_tokens: int, backlog_seconds: float) -> None:
        self._process, self._batch_tokens = process, batch_tokens
        self._backlog_tokens, self._backlog_seconds = backlog_tokens, backlog_seconds
        self._paces: deque[float] = deque(maxlen=9)  # seconds a token, in the last full batches
        self._requests: deque[_Request] = deque()
        self.backlog = 0  # tokens, of the requests that are not patient
        self._closed = False
        self._changed = threading.Condition()
        self._scored: queue.Queue[_Scored | None] = queue.Queue(_UNCOMMITTED)
        self._threads = [
            threading.Thread(target=self._run, name="model", daemon=True),
            threading.Thread(target=self._commit, name="commit", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, examples: Sequence[Example], *, patient: bool = False) -> Future[list[Outcome]]:
        """All or none are accepted. One request may overshoot the limit, or a large one could never get in.

        A `patient` one, from the queue, is never refused, and never the reason why another is.
        """
        request = _Request(deque(examples), patient)
        request.future.set_running_or_notify_cancel()  # accepted work is done even if the caller goes away
        with self._changed:
            if self._closed:
                raise UnavailableError("The service is stopping. Send this to another replica, or again soon.")
            if not patient and self._is_full():
                raise OverloadedError("Too much is waiting for the encoder. Retry soon, or use /ingest.")
            if examples:
                self.backlog += 0 if patient else sum(map(estimated_tokens, examples))
                self._requests.append(request)
                self._changed.notify()
            else:
                request.future.set_result([])
        return request.future

    def close(self) -> None:
        """Finish what was accepted."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        for thread in self._threads:
            thread.join()

    def _is_full(self) -> bool:
        wait = self.backlog * median(self._paces or [0])
        return self.backlog >= self._backlog_tokens or wait >= self._backlog_seconds

    def _run(self) -> None:
        while batch := self._next_batch():
            started = time.monotonic()
            try:
                outcomes = self._process([example for _, example in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            seconds, tokens = time.monotonic() - started, sum(estimated_tokens(example) for _, example in batch)
            if tokens >= self._batch_tokens:
                with self._changed:
                    self._paces.append(seconds / tokens)
            answered = list({id(request): request for request, _ in batch if not request.waiting}.values())
            expected = len(self._requests) + len(answered)
            self._scored.put(_Scored([request for request, _ in batch], answered, outcomes))
            if len(answered) > 1:
                self._linger(expected, _LINGER * seconds)
        self._scored.put(None)

    def _commit(self) -> None:
        while scored := self._scored.get():
            try:
                outcomes = scored.outcomes() if callable(scored.outcomes) else scored.outcomes
            except Exception as error:
                outcomes = [error] * len(scored.requests)
            for request, outcome in zip(scored.requests, outcomes, strict=True):
                request.outcomes.append(outcome)
            for request in scored.answered:
                request.future.set_result(request.outcomes)

    def _linger(self, requests: int, seconds: float) -> None:
        """Callers that were just answered often send again at once.

        Starting without them would split them into two crowds that take turns, each filling half a batch.
        """

        def enough() -> bool:
            full = self.backlog >= self._batch_tokens or any(request.patient for request in self._requests)
            return full or len(self._requests) >= requests or self._closed

        with self._changed:
            self._changed.wait_for(enough, seconds)

    def _next_batch(self) -> list[tuple[_Request, Example]]:
        """Requests take turns, so that a large one does not hold up the single examples behind it."""
        with self._changed:
            self._changed.wait_for(lambda: self._requests or self._closed)
            batch, tokens = [], 0
            while self._requests and tokens < self._batch_tokens:
                request = self._requests.popleft()
                batch.append((request, request.waiting.popleft()))
                tokens += (size := estimated_tokens(batch[-1][1]))
                self.backlog -= 0 if request.patient else size
                if request.waiting:
                    self._requests.append(request)
            return batch
