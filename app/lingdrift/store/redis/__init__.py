"""The shared store: any number of replicas and workers on one Redis."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from pydantic_core import from_json, to_json

from lingdrift.errors import StoreError
from lingdrift.store.interface import FORMAT
from lingdrift.store.redis import files
from lingdrift.store.redis.link import RedisLink, Script, refused
from lingdrift.store.redis.queue import RedisCalls, RedisQueue
from lingdrift.store.redis.state import MONITORS, RedisState, label
from lingdrift.store.rows import Revision, StoredRow

_FORMAT_KEY = "lingdrift:format"
_NEARLY_FULL = 0.9
_LEASE = Script("""
for i = 1, #ARGV, 2 do
    if redis.call('HEXISTS', KEYS[1], ARGV[i]) == 1 then redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
end
""")
_CHECK = Script("""
local format = math.max(tonumber(redis.call('GET', KEYS[1])) or 0, tonumber(ARGV[1]))
redis.call('SET', KEYS[1], format)
return format
""")


class RedisStore:
    def __init__(self, url: str) -> None:
        self._link = RedisLink(url)
        self.queue, self.calls, self.released = RedisQueue(self._link), RedisCalls(self._link), _Released(self._link)

    def monitor(self, name: str) -> RedisState:
        return RedisState(self._link, name)

    def label(self, revisions: Mapping[str, Sequence[Revision]], now: float) -> dict[str, list[list[StoredRow]]]:
        return label(self._link, revisions, now, force=False)

    def monitors(self) -> dict[str, float]:
        return {name.decode(): float(until) for name, until in self._link.call("hgetall", MONITORS).items()}

    def check(self, leases: Mapping[str, float] | None = None) -> None:
        self._link.follow_sentinel()
        if leases:
            self._link.run(_LEASE, [MONITORS], *chain.from_iterable(leases.items()))
        if (found := self._link.run(_CHECK, [_FORMAT_KEY], FORMAT, force=False)) > FORMAT:
            raise StoreError(f"The store has format {found}; this release reads up to {FORMAT}. Upgrade lingdrift.")

    def short_of_room(self) -> bool:
        """False where the queue takes much of the memory, since scoring frees that without deleting examples."""
        memory = self._link.info("memory")
        used = memory.get("used_memory", 0) - memory.get("mem_not_counted_for_evict", 0)
        limit = memory.get("maxmemory", 0)
        return bool(limit and used > _NEARLY_FULL * limit and self.queue.depth().size < limit / 4)

    def scrub(self) -> None:
        """Nothing: Redis rewrites its files by itself from time to time."""

    def rewrite(self) -> list[str]:
        long = "The queue is long, so Redis keeps traces of its deleted texts. Erase again once it has drained."
        return ([] if self.queue.compact() else [long]) + files.rewrite(self._link)

    def warnings(self) -> list[str]:
        self._link.call("ping")
        # A managed Redis often has no CONFIG. INFO has all but appendfsync.
        info = self._link.info("memory") | self._link.info("persistence")
        found = {"appendonly": {0: "no", 1: "yes"}.get(info.get("aof_enabled", -1))}
        found["maxmemory-policy"] = info.get("maxmemory_policy")
        try:
            found |= self._link.call("config_get", "appendfsync")
        except StoreError as error:
            if not refused(error):
                raise
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        return [
            f"Redis has {name} {found[name]}, so it can lose acknowledged examples. Set it to {value}."
            if found.get(name)
            else f"Redis does not say what its {name} is. Unless it is {value}, acknowledged examples can be lost."
            for name, value in wanted.items()
            if found.get(name) != value
        ]

    def close(self) -> None:
        self._link.close()


# Format 1's writers watch the version, so raising it makes them read the head again.
_PUT = Script("""
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('ZADD', KEYS[2], 0, ARGV[1])
redis.call('INCR', KEYS[3])
""")
_DELETE = Script("""
for _, key in ipairs(ARGV) do
    redis.call('HDEL', KEYS[1], key)
    redis.call('ZREM', KEYS[2], key)
end
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('DEL', KEYS[3]) else redis.call('INCR', KEYS[3]) end
""")


class _Released:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    def spaces(self) -> list[str]:
        keys = chain.from_iterable(self._link.scan("scan", match="lingdrift:{*}:values"))
        return sorted({key.decode().removeprefix("lingdrift:{").removesuffix("}:values") for key in keys})

    def get(self, space: str, keys: Sequence[str]) -> list[Any]:
        return [value and from_json(value) for value in self._link.call("hmget", _keys(space)[0], keys)] if keys else []

    def keys(self, space: str, low: str, high: str, limit: int) -> list[str]:
        return [
            key.decode() for key in self._link.call("zrangebylex", _keys(space)[1], f"[{low}", f"({high}", 0, limit)
        ]

    def put(self, space: str, key: str, value: object) -> None:
        self._link.run(_PUT, _keys(space), key, to_json(value))

    def delete(self, space: str, keys: Sequence[str]) -> None:
        self._link.run(_DELETE, _keys(space), *keys)


def _keys(space: str) -> list[str]:
    return [f"lingdrift:{{{space}}}:{part}" for part in ("values", "order", "version")]
