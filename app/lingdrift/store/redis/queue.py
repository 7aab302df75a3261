"""What waits to be scored, in Redis. The two streams are as they were in format 1."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from lingdrift.errors import StoreError
from lingdrift.store.interface import Call, Depth, Entry, Limit, Traffic
from lingdrift.store.redis.address import TIMEOUT
from lingdrift.store.redis.link import RedisLink, Script, refused

_QUEUE = _STREAM, _SET_ASIDE, _SIZE = [f"lingdrift:{{queue}}:{name}" for name in ("waiting", "set_aside", "size")]
_CALLS = [f"lingdrift:{{queue}}:{name}" for name in ("calls", "calls_since", "calls_size")]
_OFFERED = "lingdrift:{queue}:offered"
_GROUP = "scorers"
_IDLE_CONSUMER_MS = 3_600_000
_STEP = 200
_MOST_COMPACTED = Limit(10_000, 16 << 20)

# Entries that format 1 queued were never added to the size, so it is set right whenever the queue is empty.
_PRELUDE = f"""
local stream, set_aside, size, group = KEYS[1], KEYS[2], KEYS[3], '{_GROUP}'
local function length() return redis.call('XLEN', stream) + redis.call('XLEN', set_aside) end
local function shrink(bytes)
    if redis.call('DECRBY', size, bytes) < 0 or length() == 0 then redis.call('DEL', size) end
end
"""
# The queue is bounded by refusing to add: trimming a stream would silently drop unread entries.
_PUT = Script(_PRELUDE + """
local bytes = tonumber(redis.call('GET', size)) or 0
if length() + #ARGV - 4 > tonumber(ARGV[1]) or bytes + ARGV[3] > tonumber(ARGV[2]) then return 0 end
for i = 5, #ARGV do redis.call('XADD', KEYS[tonumber(ARGV[4])], '*', 'example', ARGV[i]) end
redis.call('INCRBY', size, ARGV[3])
return 1
""")  # fmt: skip
_DELETE = Script(_PRELUDE + """
local from, bytes = KEYS[tonumber(ARGV[1])], 0
for i = 2, #ARGV, 2 do
    redis.call('XACK', from, group, ARGV[i])
    bytes = bytes + redis.call('XDEL', from, ARGV[i]) * ARGV[i + 1]
end
shrink(bytes)
""")  # fmt: skip
_PUT_ASIDE = Script(_PRELUDE + """
if redis.call('XDEL', stream, ARGV[1]) == 1 then
    redis.call('XADD', set_aside, '*', 'example', ARGV[2], 'reason', ARGV[3])
end
redis.call('XACK', stream, group, ARGV[1])
""")  # fmt: skip
_CLEAR = Script(_PRELUDE + """
local entries = redis.call('XRANGE', set_aside, '-', '+', 'COUNT', 500)
for _, entry in ipairs(entries) do
    redis.call('XDEL', set_aside, entry[1])
    if ARGV[1] == '1' then redis.call('XADD', stream, '*', 'example', entry[2][2]) else shrink(#entry[2][2]) end
end
return #entries
""")  # fmt: skip
_POSTPONE = Script(_PRELUDE + """
for i = 2, #ARGV, 2 do redis.call('XCLAIM', stream, group, ARGV[1], 0, ARGV[i], 'RETRYCOUNT', ARGV[i + 1], 'JUSTID') end
""")  # fmt: skip
_CREATE_GROUP = Script(_PRELUDE + "redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')")
# One script, because removing a consumer also drops whatever it has just taken.
_FORGET_CONSUMERS = Script(_PRELUDE + """
for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
    local name, pending, idle = consumer[2], consumer[4], consumer[6]
    if pending == 0 and idle > tonumber(ARGV[1]) then redis.call('XGROUP', 'DELCONSUMER', stream, group, name) end
end
""")  # fmt: skip
_DEPTH = Script(_PRELUDE + """
local first = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
local bytes = redis.call('GET', size) or 0
return {redis.call('XLEN', stream), redis.call('XLEN', set_aside), first and first[1] or '', bytes}
""", writes=False)  # fmt: skip
_TRAFFIC = Script("""
local offered, info = redis.call('INCRBY', KEYS[2], ARGV[1]), redis.pcall('XINFO', 'STREAM', KEYS[1])
local fields = {}
for i = 1, #info, 2 do fields[info[i]] = info[i + 1] end
return {offered, fields['entries-added'] or 0, fields['length'] or 0}
""")
# XDEL only marks an entry: its bytes stay, in memory and in any dump, until its neighbours have gone too. So the
# entries that are left move to a new stream, with their ids and deliveries. KEYS: the stream, and a spare key.
_COMPACT = Script(f"""
local old, new = unpack(KEYS)
if redis.call('XLEN', old) == 0 then return end
local function field(pairs, name) for i = 1, #pairs, 2 do if pairs[i] == name then return pairs[i + 1] end end end
local last = field(redis.call('XINFO', 'STREAM', old), 'last-generated-id')
local group = redis.call('XINFO', 'GROUPS', old)[1]
local pending = group and redis.call('XPENDING', old, '{_GROUP}', '-', '+', 1000000) or {{}}
repeat
    local entries = redis.call('XRANGE', old, '-', '+', 'COUNT', {_STEP})
    for _, entry in ipairs(entries) do redis.call('XADD', new, entry[1], unpack(entry[2])) end
until redis.call('XTRIM', old, 'MAXLEN', redis.call('XLEN', old) - #entries) == 0
redis.call('XSETID', new, last)
if group then redis.call('XGROUP', 'CREATE', new, '{_GROUP}', field(group, 'last-delivered-id')) end
for _, p in ipairs(pending) do
    redis.call('XCLAIM', new, '{_GROUP}', p[2], 0, p[1], 'IDLE', p[3], 'RETRYCOUNT', p[4], 'FORCE', 'JUSTID')
end
redis.call('RENAME', new, old)
""")


class RedisQueue:
    def __init__(self, link: RedisLink) -> None:
        self._link = link
        self._next_tidy = 0.0

    def put(self, payloads: Sequence[bytes], limit: Limit, *, set_aside: bool = False) -> bool:
        return bool(
            self._link.run(_PUT, _QUEUE, *limit, sum(map(len, payloads)), 1 + set_aside, *payloads, force=False)
        )

    def take(self, consumer: str, count: int, reclaim_after: float, wait: float) -> list[Entry]:
        try:
            return self._reclaim(consumer, count, reclaim_after) or self._read(consumer, count, wait)
        except StoreError as error:
            if not refused(error, "NOGROUP"):
                raise
        self._link.run(_CREATE_GROUP, _QUEUE)  # the first consumer, or the first since Redis lost its data
        return self._read(consumer, count, wait)

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        self._delete(_STREAM, entries)

    def postpone(self, consumer: str, entries: Sequence[Entry]) -> None:
        self._link.run(_POSTPONE, _QUEUE, consumer, *chain.from_iterable((e.id, e.deliveries - 1) for e in entries))

    def set_aside(self, entry: Entry, reason: str) -> None:
        self._link.run(_PUT_ASIDE, _QUEUE, entry.id, entry.payload, reason)

    def clear_set_aside(self, *, requeue: bool) -> int:
        total = 0
        while count := self._link.run(_CLEAR, _QUEUE, int(requeue)):
            total += count
        return total

    def erase(self, doomed: Callable[[Sequence[bytes]], Sequence[bool]]) -> int:
        count = 0
        for stream in (_STREAM, _SET_ASIDE):
            for entries in self._batches(stream):
                picked = zip(entries, doomed([entry.payload for entry in entries]), strict=True)
                self._delete(stream, chosen := [entry for entry, yes in picked if yes])
                count += len(chosen)
        return count

    def payloads(self, *, set_aside: bool) -> Iterator[list[bytes]]:
        return ([entry.payload for entry in entries] for entries in self._batches(_SET_ASIDE if set_aside else _STREAM))

    def compact(self) -> bool:
        """False if the queue is so long that this would hold up Redis."""
        waiting, set_aside, _, size = self.depth()
        if waiting + set_aside > _MOST_COMPACTED.entries or size > _MOST_COMPACTED.size:
            return False
        for stream in (_STREAM, _SET_ASIDE):
            self._link.run(_COMPACT, [stream, f"{stream}:new"])
        return True

    def depth(self) -> Depth:
        waiting, set_aside, first, size = self._link.run(_DEPTH, _QUEUE)
        return Depth(waiting, set_aside, _time_of(first) if first else None, int(size))

    def traffic(self, offered: int) -> Traffic:
        return Traffic(*self._link.run(_TRAFFIC, [_STREAM, _OFFERED], offered))

    def _batches(self, stream: str) -> Iterator[list[Entry]]:
        start, newest = "-", self._link.call("xrevrange", stream, count=1)
        while newest and (found := self._link.call("xrange", stream, start, newest[0][0], _STEP)):
            yield (entries := [_entry(number, fields, 0) for number, fields in found])
            start = f"({entries[-1].id}"

    def _delete(self, stream: str, entries: Sequence[Entry]) -> None:
        if entries:
            sizes = chain.from_iterable((entry.id, len(entry.payload)) for entry in entries)
            self._link.run(_DELETE, _QUEUE, _QUEUE.index(stream) + 1, *sizes)

    def _read(self, consumer: str, count: int, wait: float) -> list[Entry]:
        block = round(1000 * min(wait, TIMEOUT / 2)) or None
        streams = self._link.call("xreadgroup", _GROUP, consumer, {_STREAM: ">"}, count, block)
        return [_entry(number, fields, 1) for _, entries in streams for number, fields in entries]

    def _reclaim(self, consumer: str, count: int, after: float) -> list[Entry]:
        idle = round(1000 * after)
        pending = self._link.call("xpending_range", _STREAM, _GROUP, "-", "+", count, idle=idle)
        if not pending:
            if time.monotonic() > self._next_tidy:
                self._next_tidy = time.monotonic() + _IDLE_CONSUMER_MS / 1000
                self._link.run(_FORGET_CONSUMERS, _QUEUE, _IDLE_CONSUMER_MS)
            return []
        deliveries = {entry["message_id"]: entry["times_delivered"] + 1 for entry in pending}
        claimed = self._link.call("xclaim", _STREAM, _GROUP, consumer, idle, list(deliveries))
        return [_entry(number, fields, deliveries[number]) for number, fields in claimed if number]


def _entry(number: bytes, fields: dict[bytes, bytes], deliveries: int) -> Entry:
    return Entry(number.decode(), fields.get(b"example", b""), deliveries, _time_of(number))


def _time_of(number: bytes) -> float:
    return int(number.partition(b"-")[0]) / 1000


_ADD_CALL = Script("""
local calls, since, size = unpack(KEYS)
local old = redis.call('HGET', calls, ARGV[1])
local parts = old and cmsgpack.unpack(old) or {}
for i = 5, #ARGV, 2 do parts[ARGV[i]] = parts[ARGV[i]] or ARGV[i + 1] end
local new, bytes = cmsgpack.pack(parts), tonumber(redis.call('GET', size)) or 0
local full = redis.call('HLEN', calls) >= tonumber(ARGV[3]) or bytes + #new > tonumber(ARGV[4])
if full and not old then return false end
redis.call('HSET', calls, ARGV[1], new)
redis.call('ZADD', since, 'NX', ARGV[2], ARGV[1])
redis.call('INCRBY', size, #new - #(old or ''))
local flat = {}
for part, payload in pairs(parts) do flat[#flat + 1] = {part, payload} end
return flat
""")
_OLDEST_CALLS = Script("""
local found = {}
for i, name in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', '(' .. ARGV[1], 'LIMIT', ARGV[2], ARGV[3])) do
    local flat, parts = {}, cmsgpack.unpack(redis.call('HGET', KEYS[1], name))
    for part, payload in pairs(parts) do flat[#flat + 1] = {part, payload} end
    found[i] = {name, flat}
end
return found
""", writes=False)  # fmt: skip
_REMOVE_CALL = Script("""
redis.call('DECRBY', KEYS[3], redis.call('HSTRLEN', KEYS[1], ARGV[1]))
redis.call('HDEL', KEYS[1], ARGV[1])
redis.call('ZREM', KEYS[2], ARGV[1])
""")


class RedisCalls:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    def add(self, name: str, parts: Call, now: float, limit: Limit) -> Call | None:
        found = self._link.run(_ADD_CALL, _CALLS, name, now, *limit, *chain.from_iterable(parts.items()), force=False)
        return None if found is None else _call(found)

    def oldest(self, before: float, limit: int, skip: int = 0) -> dict[str, Call]:
        return {
            name.decode(): _call(parts) for name, parts in self._link.run(_OLDEST_CALLS, _CALLS, before, skip, limit)
        }

    def remove(self, name: str) -> None:
        self._link.run(_REMOVE_CALL, _CALLS, name)


def _call(parts: Any) -> Call:
    return {part.decode(): payload for part, payload in parts}
