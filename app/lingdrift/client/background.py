"""A client that can sit in a request handler."""

import atexit
import logging
import os
import random
import threading
import time
import uuid
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from lingdrift.client.connection import Connection, KeyRefusedError
from lingdrift.errors import InputError, LingdriftError
from lingdrift.examples.example import Example, Label

log = logging.getLogger(__name__)

_ROUTES = {"examples": "/ingest", "labels": "/labels"}
_WARN_EVERY = 60.0  # seconds
_Item = tuple[str, dict[str, Any]]


class ClientStats(NamedTuple):
    sent: int
    dropped: int  # invalid, refused, beyond `max_pending`, or unsent at `close`
    pending: int


class Client:
    """Sends examples and labels from a background thread, in batches, retrying safely by id.

    `log` and `label` never block and never raise. It may be created before a server forks.
    """

    _dropped: int
    _pending: int

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        key: str | None = None,
        profile: str | None = None,
        batch_size: int = 100,
        max_pending: int = 10_000,
        linger: float = 0.2,
        timeout: float = 10.0,
    ) -> None:
        """`linger` is how many seconds a batch may wait to fill. The key defaults to LINGDRIFT_WRITE_KEY."""
        if batch_size < 1 or max_pending < 1:
            raise InputError("batch_size and max_pending must be at least 1.")
        self._settings = (url, key or os.environ.get("LINGDRIFT_WRITE_KEY"), timeout)
        Connection(*self._settings).close()  # a bad URL is reported here, at start-up
        self._profile, self._batch_size, self._max_pending, self._linger = profile, batch_size, max_pending, linger
        self._closed = False
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)
        atexit.register(self.close)

    def log(self, text: str, **fields: Any) -> str:
        """Queue an example, with any of its other fields. Returns its id, for a later `label`."""
        if fields.get("id") is None:
            fields["id"] = uuid.uuid4().hex
        if fields.get("timestamp") is None:
            fields["timestamp"] = time.time()
        self._queue("examples", fields | {"text": text})
        return str(fields["id"])

    def label(self, id: str | int, label: object = None, **fields: Any) -> None:
        """Queue a label; or `correct=`. Pass `random=True` if the example was drawn at random."""
        self._queue("labels", fields | {"id": id, "label": label})

    @property
    def stats(self) -> ClientStats:
        with self._changed:
            return ClientStats(self._sent, self._dropped, self._pending)

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until nothing is pending. False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._pending, timeout)

    def close(self, timeout: float = 5.0) -> None:
        """Send what can be sent in `timeout` seconds, and count the rest as dropped."""
        self.flush(timeout)
        with self._changed:
            unsent = self._pending
            self._dropped, self._pending, self._closed = self._dropped + unsent, 0, True
            self._items.clear()
            self._changed.notify_all()
        atexit.unregister(self.close)
        if unsent:
            log.warning("Closed with %d examples or labels unsent.", unsent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _reset(self) -> None:
        """A forked child has no thread, and what was pending is its parent's to send."""
        self._changed = threading.Condition()
        self._items: deque[_Item] = deque()
        self._thread: threading.Thread | None = None
        self._sent = self._dropped = self._pending = 0
        self._next_warning = 0.0

    def _queue(self, kind: str, fields: dict[str, Any]) -> None:
        try:
            item = kind, {"profile": self._profile} | {name: _snapshot(value) for name, value in fields.items()}
            with self._changed:
                if self._closed or self._pending >= self._max_pending:
                    self._dropped += 1
                    return
                if self._thread is None:
                    thread = threading.Thread(target=self._run, name="lingdrift-client", daemon=True)
                    thread.start()
                    self._thread = thread
                self._items.append(item)
                self._pending += 1
                if len(self._items) in (1, self._batch_size):
                    self._changed.notify_all()
        except Exception:
            with self._changed:
                self._dropped += 1

    def _run(self) -> None:
        connection = Connection(*self._settings)
        while batch := self._next_batch():
            valid: dict[str, list[object]] = {kind: [] for kind in _ROUTES}
            for kind, fields in batch:
                try:
                    checked = (Example if kind == "examples" else Label).model_validate(fields)
                    valid[kind].append(checked.model_dump(mode="json", exclude_defaults=True))
                except Exception as error:
                    self._settle(1, f"it is not valid: {error}")
            for kind, items in valid.items():
                self._send(connection, kind, items)
        connection.close()

    def _next_batch(self) -> list[_Item]:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed)
            self._changed.wait_for(lambda: len(self._items) >= self._batch_size or self._closed, self._linger)
            return [self._items.popleft() for _ in range(min(self._batch_size, len(self._items)))]

    def _send(self, connection: Connection, kind: str, items: list[object]) -> None:
        pause = 0.1
        while items and not self._closed:
            try:
                connection.call(_ROUTES[kind], {kind: items})
            except InputError as error:
                if len(items) == 1 or isinstance(error, KeyRefusedError):
                    return self._settle(len(items), str(error))
                # A batch is refused whole, so halve it to save the good ones.
                self._send(connection, kind, items[: len(items) // 2])
                return self._send(connection, kind, items[len(items) // 2 :])
            except LingdriftError as error:
                self._warn(f"Retrying: {error}")
                time.sleep(pause * random.uniform(0.5, 1))
                pause = min(2.0, 2 * pause)
            except Exception as error:
                return self._settle(len(items), type(error).__name__)
            else:
                return self._settle(len(items), None)
        return None

    def _settle(self, count: int, problem: str | None) -> None:
        if problem:
            self._warn(f"Dropped {count}: {problem}")
        with self._changed:
            if not self._closed:
                self._pending -= count
                self._dropped += count * bool(problem)
                self._sent += count * (not problem)
                self._changed.notify_all()

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARN_EVERY
            log.warning("%s", message)


def _snapshot(value: Any) -> Any:
    """Plain Python values that the caller cannot change later, from arrays and tensors too."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_snapshot(name): _snapshot(item) for name, item in value.items()}
    return [_snapshot(item) for item in value] if isinstance(value, list | tuple) else value
