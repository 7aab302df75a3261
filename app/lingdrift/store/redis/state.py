"""One monitor's state in Redis."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from lingdrift.store.interface import FORMAT, Document, Journal, Waiting
from lingdrift.store.redis import scripts
from lingdrift.store.redis.link import RedisLink
from lingdrift.store.rows import PLACE_BYTES, Index, NewRow, Revision, StoredRow, framed, unframed

MONITORS = f"lingdrift:{FORMAT}:monitors"
_STEP = 1000


class RedisState:
    def __init__(self, link: RedisLink, name: str) -> None:
        self._link, self._name = link, name
        self._prefix = _prefix(name)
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

    def retire_segment(self, name: str, used: float) -> None:
        self._link.call("zadd", self._prefix + "segments", {name: used}, xx=True)

    def drop_segment(self, name: str, before: float) -> None:
        self._link.run(scripts.DROP_SEGMENT, [self._prefix + "segments"], name, before)

    def append(self, rows: Sequence[NewRow], epoch: str, names: int, now: float, *, force: bool) -> list[bool] | None:
        fields: list[bytes] = []
        for row in rows:
            fields += (row.id.encode(), row.segment_and_time, row.model_version, row.body, row.details)
            fields += (row.label.states, row.label.answer) if row.label else (b"", b"")
            fields.append(row.replaces)
        new = self._link.run(scripts.APPEND, self._keys, epoch, names, now, _joined(fields), force=force)
        return None if new is None else [flag == ord("1") for flag in new]

    def note(self, changes: Sequence[bytes], epoch: str, names: int) -> bool:
        return bool(self._link.run(scripts.NOTE, self._keys, epoch, names, b"".join(changes)))

    def label(self, revisions: Sequence[Revision], now: float, *, force: bool) -> list[list[StoredRow]]:
        return label(self._link, {self._name: revisions}, now, force=force)[self._name]

    def erase(self, ids: Sequence[str], now: float) -> int:
        self._link.run(scripts.FORCED, [MONITORS], "HSETNX", self._name, 0)
        return int(self._link.run(scripts.ERASE, self._keys, now, _joined(map(str.encode, ids))))

    def expire(self, entries: Sequence[tuple[bytes, str]]) -> None:
        self._link.run(
            scripts.EXPIRE, self._keys, _joined(place + identifier.encode() for place, identifier in entries)
        )

    def expire_waiting(self, before: float, most: int, step: int) -> int:
        return int(self._link.run(scripts.EXPIRE_WAITING, self._keys, before, most, step))

    def count(self) -> int:
        return int(self._link.call("hget", self._prefix + "head", "count") or 0)

    def rows(self, ids: Sequence[str]) -> list[StoredRow]:
        found = self._link.run(scripts.ROWS, self._keys, _joined(map(str.encode, ids)))
        return list(chain.from_iterable(_rows(ids, found)))

    def index(
        self, index: Index, low: bytes, high: bytes, limit: int, *, reverse: bool = False, skip: int = 0
    ) -> list[tuple[bytes, str]]:
        low, high = b"[%c%b" % (index, low), b"(%c%b" % (index, high)
        query = ("ZREVRANGEBYLEX", high, low) if reverse else ("ZRANGEBYLEX", low, high)
        found = unframed(self._link.run(scripts.INDEX, self._keys, *query, skip, limit))
        return [(member[1 : 1 + PLACE_BYTES], member[1 + PLACE_BYTES :].decode()) for member in found]

    def containing(self, part: bytes) -> list[str]:
        ids, cursor = [], None
        while cursor != b"0":
            cursor, *found = self._link.run(scripts.CONTAINING, self._keys, cursor or 0, part)
            ids += [identifier.decode() for identifier in found]
        return ids

    def labelled_ids(self) -> Iterator[list[str]]:
        for found in self._link.scan("hscan", self._prefix + "labels"):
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

    def swap_document(
        self, kind: str, key: str, old: bytes | None, new: bytes | None, also: Sequence[Document] = ()
    ) -> bool:
        hashes = [f"{self._prefix}documents:{each}" for each in (kind, *(document.kind for document in also))]
        values = [b"" if value is None else framed(value) for value in (old, new)]
        others = chain.from_iterable((document.key, document.value) for document in also)
        return bool(self._link.run(scripts.SWAP_DOCUMENT, hashes, key, *values, *others))

    def document_kinds(self) -> list[str]:
        return [key.removeprefix(f"{self._prefix}documents:") for key in self._keys_from("documents:")]

    def waiting_labels(self) -> Iterator[list[Waiting]]:
        for found in self._link.scan("zscan", self._prefix + "waiting"):
            truths = zip(found, self._values("labels", [identifier for identifier, _ in found]), strict=True)
            yield [Waiting(identifier.decode(), truth, since) for (identifier, since), truth in truths if truth]

    def erased(self) -> dict[str, float]:
        return {mark.decode(): at for found in self._link.scan("zscan", self._prefix + "erased") for mark, at in found}

    def load(
        self,
        rows: Sequence[tuple[StoredRow, bytes | None]] = (),
        waiting: Sequence[Waiting] = (),
        erased: Mapping[str, float] | None = None,
    ) -> None:
        parts = (
            [(row.id.encode(), row.example, row.truth, details or b"") for row, details in rows],
            [(each.id.encode(), each.truth, repr(each.since).encode()) for each in waiting],
            [(mark.encode(), repr(since).encode()) for mark, since in (erased or {}).items()],
        )
        self._link.run(scripts.FORCED, [MONITORS], "HSETNX", self._name, 0)
        self._link.run(scripts.LOAD, self._keys, *(_joined(chain.from_iterable(part)) for part in parts), force=False)

    def load_journal(self, rolled_up: int, changes: Sequence[bytes]) -> bool:
        if not self._link.run(scripts.START_JOURNAL, self._keys, rolled_up):
            return False
        for batch in changes:
            self._link.run(scripts.EXTEND_JOURNAL, self._keys, batch)
        return True

    def drop(self) -> None:
        keys = self._keys_from("")
        if keys:
            self._link.call("unlink", *keys)
        self._link.call("hdel", MONITORS, self._name)

    def _keys_from(self, start: str) -> set[str]:
        return {key.decode() for found in self._link.scan("scan", match=f"{self._prefix}{start}*") for key in found}

    def _values(self, key: str, fields: Sequence[object]) -> list[bytes | None]:
        steps = (fields[start : start + _STEP] for start in range(0, len(fields), _STEP))
        return [value for step in steps for value in self._link.call("hmget", self._prefix + key, step)]


def label(
    link: RedisLink, revisions: Mapping[str, Sequence[Revision]], now: float, *, force: bool
) -> dict[str, list[list[StoredRow]]]:
    keys = [_prefix(name) + key for name in revisions for key in scripts.KEYS]
    fields = (
        _joined(field for each in own for field in (each.id.encode(), each.states, each.answer))
        for own in revisions.values()
    )
    found = link.run(scripts.LABEL, keys, now, *fields, force=force)
    return {
        name: list(_rows([each.id for each in own], rows))
        for (name, own), rows in zip(revisions.items(), found, strict=True)
    }


def _prefix(name: str) -> str:
    return f"lingdrift:{FORMAT}:{{{hashlib.blake2b(name.encode(), digest_size=8).hexdigest()}}}:"


def _joined(fields: Iterable[bytes]) -> bytes:
    return b"".join(map(framed, fields))


def _rows(ids: Sequence[str], found: bytes) -> Iterator[list[StoredRow]]:
    fields = unframed(found)
    for identifier, truth, examples in zip(ids, fields, fields, strict=True):
        yield [StoredRow(identifier, example, truth) for example in unframed(examples)]
