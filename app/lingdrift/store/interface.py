"""What the monitor asks of a store: ordered keys with atomic changes, and a queue.

Windows, labels and alarms are written once, on top of this, so the two stores cannot disagree about them.
Every method raises StoreError if the store is away or full.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from pydantic_core import from_json, to_json

FORMAT = 1
T = TypeVar("T")


class Reader(Protocol):
    def get(self, keys: Sequence[str]) -> list[bytes | None]: ...

    def keys(self, low: str, high: str, limit: int, *, reverse: bool, skip: int) -> list[str]:
        """Those with low <= key < high, in order of their UTF-8 bytes."""


def key(*parts: object) -> str:
    """No id or name holds a control character, so a tab keeps the parts apart."""
    return "\t".join(map(str, parts))


class Space:
    """One profile's keys, with JSON values. `get` sees this object's own writes; `under` does not."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._known: dict[str, Any] = {}
        self._changed: set[str] = set()

    def get(self, name: str) -> Any:
        return self.get_many([name])[0]

    def get_many(self, names: Iterable[str]) -> list[Any]:
        names = list(names)
        if missing := [name for name in names if name not in self._known]:
            for name, value in zip(missing, self._reader.get(missing), strict=True):
                self._known[name] = None if value is None else from_json(value)
        return [self._known[name] for name in names]

    def under(
        self,
        prefix: str,
        limit: int,
        *,
        since: str = "",
        before: str | None = None,
        reverse: bool = False,
        skip: int = 0,
    ) -> list[str]:
        """What follows the prefix in the keys that have it."""
        high = prefix + "\n" if before is None else key(prefix, before)
        return [
            k[len(prefix) + 1 :] for k in self._reader.keys(key(prefix, since), high, limit, reverse=reverse, skip=skip)
        ]

    def put(self, name: str, value: Any = 1) -> None:
        self._known[name] = value
        self._changed.add(name)

    def delete(self, name: str) -> None:
        self.put(name, None)

    def writes(self) -> tuple[dict[str, bytes], list[str]]:
        """What to set, and what to delete."""
        values = {name: self._known[name] for name in self._changed}
        return {k: to_json(v) for k, v in values.items() if v is not None}, [k for k, v in values.items() if v is None]


class Entry(NamedTuple):
    id: str
    payload: bytes
    deliveries: int


class Depth(NamedTuple):
    waiting: int  # those being scored included
    set_aside: int
    oldest: float | None  # when the first that waits was queued


class Queue(Protocol):
    def put(self, payloads: Sequence[bytes], limit: int) -> bool:
        """Add all of them durably; or none, if with those set aside the queue would pass `limit`."""

    def take(self, consumer: str, count: int, reclaim_after: float, wait: float) -> list[Entry]:
        """Entries that are new, or that were taken `reclaim_after` seconds ago and never acknowledged."""

    def acknowledge(self, entries: Sequence[Entry]) -> None: ...

    def set_aside(self, entry: Entry, reason: str) -> None: ...

    def clear_set_aside(self, *, requeue: bool) -> int: ...

    def depth(self) -> Depth: ...


class Store(Protocol):
    @property
    def queue(self) -> Queue: ...

    def read(self, space: str) -> Space:
        """Its reads may each see a later state. Its writes go nowhere."""

    def change(self, space: str, change: Callable[[Space], T]) -> T:
        """Apply the writes of `change` atomically and durably. It may be run more than once."""

    def drop(self, space: str) -> None: ...

    def warnings(self) -> list[str]:
        """Settings of the store under which acknowledged examples could be lost."""

    def close(self) -> None: ...


def open_store(location: str) -> Store:
    if "://" in location:
        from lingdrift.store.redis import RedisStore

        return RedisStore(location)
    from lingdrift.store.sqlite import SqliteStore

    return SqliteStore(location)
