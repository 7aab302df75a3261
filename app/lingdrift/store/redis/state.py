"""One monitor's state in Redis."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from lingdrift.store.interface import FORMAT, Journal
from lingdrift.store.redis import scripts
from lingdrift.store.redis.link import Link
from lingdrift.store.rows import PLACE_BYTES, Index, NewRow, Revision, Row, framed, unframed

MONITORS = f"lingdrift:{FORMAT}:monitors"
_STEP = 1000


class RedisState:
    def __init__(self, link: Link, name: str) -> None:
        self._link, self._name = link, name
        self._prefix = f"lingdrift:{FORMAT}:{{{hashlib.blake2b(name.encode(), digest_size=8).hexdigest()}}}:"
        self._keys = [self._prefix + key for key in scripts.KEYS]
        self._roll_ups = [self._prefix + key for key in ("head", "roll_ups", "roll_up_keys")]

    def names(self, start: int) -> list[str]:
        return [name.decode() for name in self._link.call("lrange", self._prefix + "names", start, -1)]

    def intern(self, names: Sequence[str], epoch: str) -> None:
        self._link.run(scripts.FORCED, [MONITORS], "HSETNX", self._name, 0)
        self._link.run(scripts.INTERN, [self._prefix + "names", self._prefix + "known_names"], epoch, *names)

    def claim_segment(self, name: str, now: float, since: float, limit: int) -> bool:
        return bool(self._link.run(scripts.CLAIM, [self._prefix + "segments"], name, now, since, limit))

    def segments(self) -> dict[str, float]:
        found = self._link.call("zrange", self._prefix + "segments", 0, -1, withscores=True)
        return {name.decode(): used for name, used in found}

    def drop_segment(self, name: str, before: float) -> None:
        self._link.run(scripts.DROP_SEGMENT, [self._prefix + "segments"], name, before)

    def append(self, rows: Sequence[NewRow], epoch: str, names: int, now: float, *, force: bool) -> list[bool] | None:
        fields: list[bytes] = []
        for row in rows:
            fields += (row.id.encode(), row.segment_and_time, row.model_version, row.body, row.details)
            fields += (row.label.states, row.label.answer) if row.label else (b"", b"")
        new = self._link.run(scripts.APPEND, self._keys, epoch, names, now, _joined(fields), force=force)
        return None if new is None else [flag == ord("1") for flag in new]

    def label(self, revisions: Sequence[Revision], now: float, *, force: bool) -> list[list[Row]]:
        fields = chain.from_iterable((each.id.encode(), each.states, each.answer) for each in revisions)
        found = self._link.run(scripts.LABEL, self._keys, now, _joined(fields), force=force)
        return list(_rows([revision.id for revision in revisions], found))

    def erase(self, ids: Sequence[str], now: float) -> int:
        return int(self._link.run(scripts.ERASE, self._keys, now, _joined(map(str.encode, ids))))

    def expire(self, entries: Sequence[tuple[bytes, str]]) -> None:
        self._link.run(
            scripts.EXPIRE, self._keys, _joined(place + identifier.encode() for place, identifier in entries)
        )

    def expire_waiting(self, before: float, most: int, step: int) -> int:
        return int(self._link.run(scripts.EXPIRE_WAITING, self._keys, before, most, step))

    def count(self) -> int:
        return int(self._link.call("hget", self._prefix + "head", "count") or 0)

    def rows(self, ids: Sequence[str]) -> list[Row]:
        found = self._link.run(scripts.ROWS, self._keys, _joined(map(str.encode, ids)))
        return list(chain.from_iterable(_rows(ids, found)))

    def index(
        self, index: Index, low: bytes, high: bytes, limit: int, *, reverse: bool = False, skip: int = 0
    ) -> list[tuple[bytes, str]]:
        low, high = b"[%c%b" % (index, low), b"(%c%b" % (index, high)
        query = ("ZREVRANGEBYLEX", high, low) if reverse else ("ZRANGEBYLEX", low, high)
        found = unframed(self._link.run(scripts.INDEX, self._keys, *query, skip, limit))
        return [(member[1 : 1 + PLACE_BYTES], member[1 + PLACE_BYTES :].decode()) for member in found]

    def labelled_ids(self) -> Iterator[list[str]]:
        cursor = None
        while cursor != 0:
            cursor, found = self._link.call("hscan", self._prefix + "labels", cursor or 0, count=_STEP)
            yield [identifier.decode() for identifier in found]

    def details(self, places: Sequence[bytes]) -> list[bytes | None]:
        return self._values("details", places)

    def drop_details(self, places: Sequence[bytes]) -> None:
        self._link.run(scripts.DROP_DETAILS, self._keys, _joined(places))

    def journal(self, after: int, limit: int) -> Journal:
        epoch, *rest = self._link.run(scripts.JOURNAL, self._keys, after, limit)
        return Journal(epoch.decode(), *rest)

    def trim_journal(self, through: int) -> None:
        self._link.run(scripts.TRIM, self._keys, through)

    def roll_ups(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return self._values("roll_ups", keys)

    def roll_up_keys(self, low: bytes, high: bytes, suffix: bytes = b"") -> list[bytes]:
        return list(unframed(self._link.run(scripts.ROLL_UP_KEYS, self._roll_ups, b"[" + low, b"(" + high, suffix)))

    def roll_up(self, after: int, through: int, values: Mapping[bytes, bytes]) -> bool:
        pairs = chain.from_iterable(values.items())
        return bool(self._link.run(scripts.ROLL_UP, self._roll_ups, after, through, *pairs))

    def import_roll_ups(self, values: Mapping[bytes, bytes]) -> None:
        self._link.run(scripts.ROLL_UP, self._roll_ups, "", "", *chain.from_iterable(values.items()))

    def drop_roll_ups(self, keys: Sequence[bytes]) -> None:
        self._link.run(scripts.DROP_ROLL_UPS, self._roll_ups, *keys)

    def document_keys(self, kind: str) -> list[str]:
        return [key.decode() for key in self._link.call("hkeys", f"{self._prefix}documents:{kind}")]

    def documents(self, kind: str, keys: Sequence[str] | None = None) -> dict[str, bytes]:
        if keys is None:
            found = self._link.call("hgetall", f"{self._prefix}documents:{kind}")
            return {key.decode(): value for key, value in found.items()}
        values = zip(keys, self._values(f"documents:{kind}", keys), strict=True)
        return {key: value for key, value in values if value is not None}

    def add_document(self, kind: str, key: str, value: bytes) -> bool:
        return bool(self._link.run(scripts.FORCED, [f"{self._prefix}documents:{kind}"], "HSETNX", key, value))

    def drop_document(self, kind: str, key: str) -> bool:
        return bool(self._link.call("hdel", f"{self._prefix}documents:{kind}", key))

    def drop(self) -> None:
        keys, cursor = [], None
        while cursor != 0:
            cursor, found = self._link.call("scan", cursor or 0, match=f"{self._prefix}*", count=_STEP)
            keys += found
        if keys:
            self._link.call("unlink", *keys)
        self._link.call("hdel", MONITORS, self._name)

    def _values(self, key: str, fields: Sequence[object]) -> list[bytes | None]:
        steps = (fields[start : start + _STEP] for start in range(0, len(fields), _STEP))
        return [value for step in steps for value in self._link.call("hmget", self._prefix + key, step)]


def _joined(fields: Iterable[bytes]) -> bytes:
    return b"".join(map(framed, fields))


def _rows(ids: Sequence[str], found: bytes) -> Iterator[list[Row]]:
    fields = unframed(found)
    for identifier, truth, examples in zip(ids, fields, fields, strict=True):
        yield [Row(identifier, example, truth) for example in unframed(examples)]
