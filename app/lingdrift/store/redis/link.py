"""The connection to Redis, with its errors translated."""

import hashlib
from collections.abc import Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from lingdrift.errors import InputError, StoreError
from lingdrift.store.interface import StoreFullError

TIMEOUT = 2.0  # seconds; longer than any BLOCK


class Script:
    """A full Redis refuses a script as a whole, before it starts, unless the script is run with `force`."""

    def __init__(self, body: str) -> None:
        sources = {False: f"#!lua\n{body}", True: f"#!lua flags=allow-oom\n{body}"}
        self.forms = {
            force: (hashlib.sha1(s.encode(), usedforsecurity=False).hexdigest(), s) for force, s in sources.items()
        }


class Link:
    def __init__(self, url: str) -> None:
        try:
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=64,
                timeout=TIMEOUT,
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                retry=Retry(NoBackoff(), 0),  # a retry would hold the caller for another time-out
                protocol=2,
            )
        except ValueError as error:
            raise InputError("--store takes a file path, or a URL such as redis://host:6379/0.") from error
        self._client: Any = redis.Redis(connection_pool=pool)

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """A method of redis-py's client."""
        try:
            return getattr(self._client, method)(*arguments, **options)
        except (redis.RedisError, OSError) as error:
            if isinstance(error, redis.OutOfMemoryError) or "'maxmemory'" in str(error):
                raise StoreFullError("Redis is out of memory. Retry soon: room is being made.") from error
            raise StoreError(f"Redis cannot be used: {error}") from error

    def run(self, script: Script, keys: Sequence[str], *arguments: object, force: bool = True) -> Any:
        digest, source = script.forms[force]
        try:
            return self.call("evalsha", digest, len(keys), *keys, *arguments)
        except StoreError as error:
            if not isinstance(error.__cause__, redis.exceptions.NoScriptError):
                raise
        return self.call("eval", source, len(keys), *keys, *arguments)

    def close(self) -> None:
        self._client.connection_pool.disconnect()


def refused(error: StoreError, reason: str = "") -> bool:
    """Whether Redis is there, and answered with this error."""
    return isinstance(error.__cause__, redis.ResponseError) and reason in str(error)
