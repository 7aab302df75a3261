"""The connection to Redis, with its errors translated. It follows a failover."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import redis
from redis.sentinel import MasterNotFoundError, SentinelConnectionPool

from lingdrift.errors import StoreError
from lingdrift.store.interface import StoreFullError, WritesRefusedError
from lingdrift.store.redis.address import TIMEOUT, read_address

_REFUSALS = {
    "READONLY": "it is a replica. After a failover, point --store at the new primary, or at Sentinel",
    "MISCONF": "it cannot save to its disk, which may be full",
    "NOREPLICAS": "it has fewer replicas than its min-replicas-to-write",
}
# A retry that changes nothing must wait for the replicas too, and WAIT covers only what its own connection wrote.
_TOUCH = "#!lua flags=allow-oom\nredis.call('INCR', KEYS[1])"


class Script:
    """A full Redis refuses a script that writes as a whole, before it starts, unless it is run with `force`."""

    def __init__(self, body: str, *, writes: bool = True) -> None:
        self.writes = writes
        flags = {False: "", True: " flags=allow-oom"} if writes else dict.fromkeys((False, True), " flags=no-writes")
        sources = {force: f"#!lua{flag}\n{body}" for force, flag in flags.items()}
        self.forms = {
            force: (hashlib.sha1(s.encode(), usedforsecurity=False).hexdigest(), s) for force, s in sources.items()
        }


class RedisLink:
    def __init__(self, url: str) -> None:
        self._address, self._lock = read_address(url), threading.Lock()
        self._client: Any = redis.Redis(connection_pool=self._address.pool())

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """A method of redis-py's client."""
        return self._attempt(lambda client: getattr(client, method)(*arguments, **options))

    def run(self, script: Script, keys: Sequence[str], *arguments: object, force: bool = True) -> Any:
        digest, source = script.forms[force]
        send = self._replicated if script.writes and self._address.replicas else self.call
        try:
            return send("evalsha", digest, len(keys), *keys, *arguments)
        except StoreError as error:
            if not isinstance(error.__cause__, redis.exceptions.NoScriptError):
                raise
        if int((version := str(self.info("server").get("redis_version", 7))).partition(".")[0]) < 7:
            raise StoreError(f"This Redis is version {version}, and lingdrift needs 7.0 or later. Upgrade it.")
        return send("eval", source, len(keys), *keys, *arguments)

    def info(self, section: str) -> dict[str, Any]:
        """Empty where it is not allowed."""
        try:
            return dict(self.call("info", section))
        except StoreError as error:
            if refused(error):
                return {}
            raise

    def scan(self, method: str, *key: str, **options: Any) -> Iterator[Any]:
        """The batches of SCAN, HSCAN or ZSCAN. An item may come twice."""
        cursor = None
        while cursor != 0:
            cursor, found = self.call(method, *key, cursor or 0, count=1000, **options)
            yield found

    def follow_sentinel(self) -> None:
        """A primary that Sentinel has replaced goes on taking writes for some seconds, and then loses them."""
        if isinstance(pool := (client := self._client).connection_pool, SentinelConnectionPool):
            with suppress(redis.RedisError, OSError):  # the primary may well outlast its sentinels
                found = pool.sentinel_manager.discover_master(pool.service_name)
                if pool.master_address not in (None, found):
                    self._reconnect(client)

    def close(self) -> None:
        self._client.connection_pool.disconnect()

    def _replicated(self, method: str, *arguments: Any) -> Any:
        def send(client: Any) -> Any:
            commands = getattr(client.pipeline(transaction=False), method)(*arguments).eval(
                _TOUCH, 1, "lingdrift:writes"
            )
            replies = commands.wait(self._address.replicas, round(500 * TIMEOUT)).execute(raise_on_error=False)
            if error := next((reply for reply in replies if isinstance(reply, Exception)), None):
                raise error
            return replies

        result, _, copies = self._attempt(send)
        if copies < self._address.replicas:
            raise WritesRefusedError(
                f"{copies} of Redis's replicas have the write, and the store's URL asks for {self._address.replicas}."
            )
        return result

    def _attempt(self, send: Callable[[Any], Any]) -> Any:
        client = self._client
        try:
            try:
                return send(client)
            except redis.ReadOnlyError:  # it did nothing, and the address may lead to the new primary by now
                self._reconnect(client)
                return send(self._client)
        except (redis.RedisError, OSError) as error:
            raise _translated(error) from error

    def _reconnect(self, stale: Any) -> None:
        """With a new pool, so that a connection that is in use just now is never used again either."""
        with self._lock:
            if self._client is stale:
                self._client = redis.Redis(connection_pool=self._address.pool())


def _translated(error: Exception) -> StoreError:
    if isinstance(error, redis.OutOfMemoryError) or "'maxmemory'" in str(error):
        return StoreFullError("Redis is out of memory. Retry soon: room is being made.")
    code = "READONLY" if isinstance(error, redis.ReadOnlyError) else str(error).partition(" ")[0]
    if code in _REFUSALS:
        return WritesRefusedError(f"Redis takes no writes: {_REFUSALS[code]}.")
    if isinstance(error, redis.AuthenticationError):
        return StoreError("Redis refuses the user name or the password in the store's URL.")
    if isinstance(error, MasterNotFoundError):  # whose message may describe the connections in full
        return StoreError("No sentinel names a primary. Check their addresses, their password and the primary's name.")
    return StoreError(f"Redis cannot be used: {error}")


def refused(error: StoreError, reason: str = "") -> bool:
    """Whether Redis is there, and answered with this error."""
    return isinstance(error.__cause__, redis.ResponseError) and reason in str(error)
