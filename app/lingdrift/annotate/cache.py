"""Annotations kept on disk between runs. It holds the words of the texts, so it is opt-in."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from lingdrift.annotate.annotation import Annotation, Encoding, Request, Tokens, Words
from lingdrift.errors import InputError

_VERSION = 1
T = TypeVar("T")


class DiskCache(Generic[T]):
    """One value for each text. `models` names everything that affects a value; other models get another file."""

    def __init__(self, folder: Path, models: str, freeze: Callable[[T], bytes], thaw: Callable[[bytes], T]) -> None:
        self._freeze, self._thaw = freeze, thaw
        self._path = folder / f"{hashlib.sha256(f'{_VERSION} {models}'.encode()).hexdigest()[:16]}.sqlite"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            self._db.execute("PRAGMA journal_mode=WAL")
            self._db.execute("PRAGMA synchronous=NORMAL")
            self._db.execute("CREATE TABLE IF NOT EXISTS annotations (key BLOB PRIMARY KEY, value BLOB)")
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error

    def get(self, request: Request) -> T | None:
        try:
            row = self._db.execute("SELECT value FROM annotations WHERE key = ?", (_key(request),)).fetchone()
            return self._thaw(row[0]) if row else None
        except (sqlite3.Error, SafetensorError) as error:
            raise self._unusable(error) from error

    def put(self, requests: Sequence[Request], values: Sequence[T]) -> None:
        rows = zip(map(_key, requests), map(self._freeze, values), strict=True)
        try:
            with self._db:
                self._db.executemany("INSERT OR REPLACE INTO annotations VALUES (?, ?)", rows)
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> InputError:
        return InputError(f"The cache {self._path} cannot be used ({error}). Delete it, or leave out --cache.")


def annotation_cache(folder: Path, models: str) -> DiskCache[Annotation]:
    return DiskCache(folder, models, _freeze, _thaw)


def _key(request: Request) -> bytes:
    return hashlib.sha256(json.dumps([request.text, request.text_pair]).encode()).digest()


def _freeze(annotation: Annotation) -> bytes:
    arrays, rest = {}, {}
    for part in ("words", "tokens", "encoding"):
        for name, value in vars(getattr(annotation, part)).items():
            if isinstance(value, np.ndarray):
                arrays[f"{part}.{name}"] = np.ascontiguousarray(value, np.float16 if name == "vectors" else None)
            else:
                rest[f"{part}.{name}"] = value
    return save(arrays | {"rest": np.frombuffer(json.dumps(rest).encode(), np.uint8)})


def _thaw(blob: bytes) -> Annotation:
    arrays = load(blob)
    stored: dict[str, Any] = arrays | json.loads(arrays["rest"].tobytes())

    def part(kind: Any) -> Any:
        return kind(**{field.name: stored.get(f"{kind.__name__.lower()}.{field.name}") for field in fields(kind)})

    return Annotation(part(Words), part(Tokens), part(Encoding))
