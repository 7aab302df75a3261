"""The shared store: any number of replicas and workers on one Redis."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from lingdrift.errors import InputError, StoreError
from lingdrift.store.interface import Depth, Entry, Space, T

_TIMEOUT = 2.0  # seconds; longer than any BLOCK
_CONTENTION_SECONDS = 5.0
_STREAM, _SET_ASIDE, _GROUP = "lingdrift:{queue}:waiting", "lingdrift:{queue}:set_aside", "scorers"
_IDLE_CONSUMER_MS = 3_600_000

# The queue is bounded by refusing to add: trimming a stream would silently drop unread entries.
_PUT = """
if redis.call('XLEN', KEYS[1]) + redis.call('XLEN', KEYS[2]) + #ARGV - 1 > tonumber(ARGV[1]) then return 0 end
for i = 2, #ARGV do redis.call('XADD', KEYS[1], '*', 'example', ARGV[i]) end
return 1
"""
_PUT_ASIDE = """
if #redis.call('XRANGE', KEYS[1], ARGV[2], ARGV[2]) == 1 then
    redis.call('XADD', KEYS[2], '*', 'example', ARGV[3], 'reason', ARGV[4])
    redis.call('XDEL', KEYS[1], ARGV[2])
end
redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
"""
_CLEAR = """
local entries = redis.call('XRANGE', KEYS[2], '-', '+', 'COUNT', 500)
for _, entry in ipairs(entries) do
    if ARGV[1] == '1' then redis.call('XADD', KEYS[1], '*', 'example', entry[2][2]) end
    redis.call('XDEL', KEYS[2], entry[1])
end
return #entries
"""
# One script, because removing a consumer also drops whatever it has just taken.
_FORGET = """
for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
    local name, pending, idle = consumer[2], consumer[4], consumer[6]
    if pending == 0 and idle > tonumber(ARGV[2]) then redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], name) end
end
"""


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except redis.WatchError:
        raise
    except (redis.RedisError, OSError) as error:
        # A failed transaction's message starts with the command, which may hold a user's words.
        reason = str(error).rpartition("caused error: ")[2]
        raise StoreError(f"Redis cannot be used: {reason}") from None


class _Reader:
    """A space is a hash of values, a sorted set of the same keys, and a version that every change raises."""

    def __init__(self, client: Any, space: str) -> None:
        self._client = client
        self.values, self.order, self.version = (f"lingdrift:{{{space}}}:{p}" for p in ("values", "order", "version"))

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        with _translated():
            return list(self._client.hmget(self.values, keys))

    def keys(self, low: str, high: str, limit: int, *, reverse: bool, skip: int) -> list[str]:
        with _translated():
            if reverse:
                found = self._client.zrevrangebylex(self.order, f"({high}", f"[{low}", skip, limit)
            else:
                found = self._client.zrangebylex(self.order, f"[{low}", f"({high}", skip, limit)
        return [key.decode() for key in found]


class RedisStore:
    def __init__(self, url: str) -> None:
        try:
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=64,
                timeout=_TIMEOUT,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                retry=Retry(NoBackoff(), 0),  # a blind retry can apply a write twice
                protocol=2,
            )
        except ValueError as error:
            raise InputError("--store takes a file path, or a URL such as redis://host:6379/0.") from error
        self._client: Any = redis.Redis(connection_pool=pool)
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self.queue = _Queue(self._client)

    def read(self, space: str) -> Space:
        return Space(_Reader(self._client, space))

    def change(self, space: str, change: Callable[[Space], T]) -> T:
        deadline = time.monotonic() + _CONTENTION_SECONDS
        turn = self._turns[space]  # this process's threads need not race each other
        if not turn.acquire(timeout=_TIMEOUT):
            raise StoreError("Redis is too slow to answer.")
        try:
            while (started := time.monotonic()) < deadline:
                try:
                    return self._attempt(space, change)
                except redis.WatchError:
                    if time.monotonic() - started >= _TIMEOUT:
                        break  # the client reports a lost connection this way too
                    time.sleep(random.uniform(0, 0.002 + time.monotonic() - started))
        finally:
            turn.release()
        raise StoreError("Redis is too slow or too contended to take this write.")

    def _attempt(self, space: str, change: Callable[[Space], T]) -> T:
        with _translated(), self._client.pipeline() as pipe:
            reader = _Reader(pipe, space)
            pipe.watch(reader.version)
            result = change(view := Space(reader))
            puts, deletes = view.writes()
            if puts or deletes:
                pipe.multi()
                if deletes:
                    pipe.hdel(reader.values, *deletes).zrem(reader.order, *deletes)
                if puts:
                    pipe.hset(reader.values, mapping=puts).zadd(reader.order, dict.fromkeys(puts, 0))
                pipe.incr(reader.version).execute()
            return result

    def drop(self, space: str) -> None:
        reader = _Reader(self._client, space)
        with _translated():
            self._client.unlink(reader.values, reader.order, reader.version)

    def warnings(self) -> list[str]:
        with _translated():
            self._client.ping()
            try:
                config = self._client.config_get("append*") | self._client.config_get("maxmemory-policy")
            except redis.ResponseError:
                return []  # a managed Redis does not say
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        return [
            f"Redis has {name} {config[name]}, so it can lose acknowledged examples. Set it to {value}."
            for name, value in wanted.items()
            if config.get(name, value) != value
        ]

    def close(self) -> None:
        self._client.connection_pool.disconnect()


class _Queue:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._put, self._put_aside, self._clear = map(client.register_script, (_PUT, _PUT_ASIDE, _CLEAR))
        self._next_tidy = 0.0

    def put(self, payloads: Sequence[bytes], limit: int) -> bool:
        with _translated():
            return bool(self._put([_STREAM, _SET_ASIDE], [limit, *payloads]))

    def take(self, consumer: str, count: int, reclaim_after: float, wait: float) -> list[Entry]:
        with _translated():
            try:
                return self._reclaim(consumer, count, reclaim_after) or self._read(consumer, count, wait)
            except redis.ResponseError as error:
                if "NOGROUP" not in str(error):
                    raise
            try:  # the first consumer, or the first since Redis lost its data
                self._client.xgroup_create(_STREAM, _GROUP, "0", mkstream=True)
            except redis.ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise
            return self._read(consumer, count, wait)

    def _read(self, consumer: str, count: int, wait: float) -> list[Entry]:
        block = round(1000 * min(wait, _TIMEOUT / 2)) or None
        streams = self._client.xreadgroup(_GROUP, consumer, {_STREAM: ">"}, count, block)
        return [Entry(n.decode(), fields.get(b"example", b""), 1) for _, entries in streams for n, fields in entries]

    def _reclaim(self, consumer: str, count: int, after: float) -> list[Entry]:
        idle = round(1000 * after)
        pending = self._client.xpending_range(_STREAM, _GROUP, "-", "+", count, idle=idle)
        if not pending:
            self._forget_departed_consumers()
            return []
        deliveries = {entry["message_id"]: entry["times_delivered"] + 1 for entry in pending}
        claimed = self._client.xclaim(_STREAM, _GROUP, consumer, idle, list(deliveries))
        return [Entry(n.decode(), fields.get(b"example", b""), deliveries[n]) for n, fields in claimed if n]

    def _forget_departed_consumers(self) -> None:
        if time.monotonic() > self._next_tidy:
            self._next_tidy = time.monotonic() + _IDLE_CONSUMER_MS / 1000
            self._client.eval(_FORGET, 1, _STREAM, _GROUP, _IDLE_CONSUMER_MS)

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        if ids := [entry.id for entry in entries]:
            with _translated():
                self._client.pipeline().xack(_STREAM, _GROUP, *ids).xdel(_STREAM, *ids).execute()

    def set_aside(self, entry: Entry, reason: str) -> None:
        with _translated():
            self._put_aside([_STREAM, _SET_ASIDE], [_GROUP, entry.id, entry.payload, reason])

    def clear_set_aside(self, *, requeue: bool) -> int:
        total = 0
        with _translated():
            while count := self._clear([_STREAM, _SET_ASIDE], [int(requeue)]):
                total += count
        return total

    def depth(self) -> Depth:
        with _translated():
            pipe = self._client.pipeline(transaction=False)
            waiting, set_aside, first = pipe.xlen(_STREAM).xlen(_SET_ASIDE).xrange(_STREAM, count=1).execute()
        return Depth(waiting, set_aside, int(first[0][0].split(b"-")[0]) / 1000 if first else None)
