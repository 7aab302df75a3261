"""The embedded store: one file, for one host."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import from_json, to_json

from lingdrift.errors import StoreError
from lingdrift.store.interface import StoreFullError
from lingdrift.store.rows import Revision, StoredRow
from lingdrift.store.sqlite.database import FULL, Database, among
from lingdrift.store.sqlite.queue import SqliteCalls, SqliteQueue
from lingdrift.store.sqlite.room import NEW
from lingdrift.store.sqlite.state import SqliteState


class SqliteStore:
    def __init__(self, path: str) -> None:
        self._database = Database(path)
        self.queue, self.calls = SqliteQueue(self._database), SqliteCalls(self._database)
        self.released = _Released(self._database)

    def monitor(self, name: str) -> SqliteState:
        return SqliteState(self._database, name)

    def label(self, revisions: Mapping[str, Sequence[Revision]], now: float) -> dict[str, list[list[StoredRow]]]:
        with self._database.writing(NEW) as db:
            return {name: self.monitor(name).label_within(db, own, now) for name, own in revisions.items()}

    def monitors(self) -> dict[str, float]:
        with self._database.reading() as db:
            return dict(db.execute("SELECT name, wanted_until FROM monitors").fetchall())

    def check(self, leases: Mapping[str, float] | None = None) -> None:
        with self._database.writing() as db:
            db.execute("INSERT INTO checks VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET count = count + 1")
            leased = [(until, name) for name, until in (leases or {}).items()]
            db.executemany("UPDATE monitors SET wanted_until = ? WHERE name = ?", leased)
        if self._database.short_of_room(1 / 100):
            raise StoreFullError(FULL)

    def short_of_room(self) -> bool:
        return self._database.short_of_room(1 / 4)

    def scrub(self) -> None:
        self.queue.scrub()

    def rewrite(self) -> list[str]:
        done = self._database.rewrite()
        if not self._database.empty_log():
            raise StoreError("Another program is reading the store, so its log still holds deleted text. Try again.")
        return [] if done else ["The store's file may hold stray copies. Free twice its size of disk, and erase again."]

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        self._database.close()


class _Released:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spaces(self) -> list[str]:
        spaces = [""]
        with self._database.reading() as db:
            while space := db.execute("SELECT min(space) FROM entries WHERE space > ?", spaces[-1:]).fetchone()[0]:
                spaces.append(space)
        return spaces[1:]

    def get(self, space: str, keys: Sequence[str]) -> list[Any]:
        with self._database.reading() as db:
            found = dict(among(db, "SELECT key, value FROM entries WHERE space = ? AND key IN", [space], keys))
        return [from_json(found[key]) if key in found else None for key in keys]

    def keys(self, space: str, low: str, high: str, limit: int) -> list[str]:
        query = "SELECT key FROM entries WHERE space = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?"
        with self._database.reading() as db:
            return [key for (key,) in db.execute(query, (space, low, high, limit))]

    def put(self, space: str, key: str, value: object) -> None:
        with self._database.writing() as db:
            db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", (space, key, to_json(value)))

    def delete(self, space: str, keys: Sequence[str]) -> None:
        with self._database.writing() as db:
            among(db, "DELETE FROM entries WHERE space = ? AND key IN", [space], keys)
        self._database.holds_deleted_text = True
