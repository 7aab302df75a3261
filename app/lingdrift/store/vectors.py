"""Sums with numbers for keys, which add up many times faster than dictionaries do."""

import struct
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from lingdrift.stats.sums import Indexed, Sums, Terms, add
from lingdrift.store.names import Names

_VANISHED = 1e-9  # what rounding leaves of a sum whose terms were all taken out again
_MOST_PENDING = 16
_FEWEST_INDEXED = 100
_COUNT = struct.Struct("<I")


class Vector(NamedTuple):
    keys: NDArray[np.uint32]  # distinct
    values: NDArray[np.float64]
    named: Sums  # labels' terms, by name: readers derive them, and cannot number a key without writing

    def sums(self, names: Names) -> Terms:
        if keys := self.keys.tolist():
            names.name(int(self.keys.max()))
        pairs = zip(map(names.listed.__getitem__, keys), self.values.tolist(), strict=True)
        if len(keys) < _FEWEST_INDEXED:
            return add(dict(pairs), self.named)
        found = Indexed(pairs)
        found.family = partial(self._family, names)
        return add(found, self.named)

    def _family(self, names: Names, prefix: str) -> Iterable[tuple[str, float]]:
        own = names.family(prefix)[self.keys]
        pairs = zip(map(names.listed.__getitem__, self.keys[own].tolist()), self.values[own].tolist(), strict=True)
        more = {key: value for key, value in self.named.items() if key.startswith(f"{prefix}:")}
        return add(dict(pairs), more).items() if more else pairs

    def packed(self) -> bytes:
        arrays = self.keys.astype("<u4").tobytes() + self.values.astype("<f8").tobytes()
        return _COUNT.pack(len(self.keys)) + arrays + (to_json(self.named) if self.named else b"")

    @classmethod
    def unpacked(cls, data: bytes) -> "Vector":
        (count,) = _COUNT.unpack_from(data)
        named = data[4 + 12 * count :]
        keys, values = np.frombuffer(data, "<u4", count, 4), np.frombuffer(data, "<f8", count, 4 + 4 * count)
        return cls(keys, values, from_json(named) if named else {})


_NO_KEYS, _NO_VALUES = np.zeros(0, np.uint32), np.zeros(0)


def named(terms: Mapping[str, float]) -> Vector:
    return Vector(_NO_KEYS, _NO_VALUES, terms)


class VectorTotal:
    """A running sum. The arithmetic is put off until it is read, and then done at once."""

    __slots__ = ("_added", "_most", "_removed")

    def __init__(self, most_pending: int = _MOST_PENDING) -> None:
        self._added: list[Vector] = []
        self._removed: list[Vector] = []
        self._most = most_pending

    def add(self, vector: Vector, sign: int = 1) -> None:
        pending = self._added if sign > 0 else self._removed
        pending.append(vector)
        if len(pending) > self._most:
            self.vector()

    def vector(self) -> Vector:
        added, removed = self._added, self._removed
        if len(added) == 1 and not removed:
            return added[0]
        parts = [named({}), *added, *removed]
        values = np.concatenate([part.values for part in parts])
        if taken := sum([len(part.values) for part in removed]):
            values[-taken:] *= -1
        dense = np.bincount(np.concatenate([part.keys for part in parts]), values)
        (keys,) = (np.abs(dense) > _VANISHED).nonzero()
        terms: Terms = {}
        for sign, group in ((1.0, added), (-1.0, removed)):
            for part in group:
                if part.named:
                    add(terms, part.named, sign)
        kept = {key: value for key, value in terms.items() if abs(value) > _VANISHED}
        total = Vector(keys.astype(np.uint32), dense[keys].astype(np.float64, copy=False), kept)
        self._added, self._removed = [total], []
        return total
