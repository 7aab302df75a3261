"""The embedded store: one file, for one host."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lingdrift.errors import InputError, StoreError
from lingdrift.store.interface import FORMAT, Depth, Entry, Space, T

_APPLICATION_ID = 0x4C445246  # "LDRF"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (space TEXT, key TEXT, value BLOB, PRIMARY KEY (space, key));
CREATE TABLE IF NOT EXISTS queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queued REAL, taken REAL DEFAULT 0, deliveries INTEGER DEFAULT 0, payload BLOB
);
CREATE TABLE IF NOT EXISTS set_aside (id INTEGER PRIMARY KEY, reason TEXT, payload BLOB);
CREATE INDEX IF NOT EXISTS queue_count ON queue (queued);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_BUSY_SECONDS = 3.0
_KEYS_A_QUERY = 500


class _Connection:
    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self._lock = threading.RLock()

    @contextmanager
    def held(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self.db
        except sqlite3.Error as error:
            raise StoreError(f"The store cannot be used: {error}. Check its disk.") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.held() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db


class _Reader:
    def __init__(self, connection: _Connection, space: str) -> None:
        self._connection, self._space = connection, space

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        found: dict[str, bytes] = {}
        with self._connection.held() as db:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                part = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT key, value FROM entries WHERE space = ? AND key IN ({','.join('?' * len(part))})"
                found.update(db.execute(query, (self._space, *part)).fetchall())
        return [found.get(key) for key in keys]

    def keys(self, low: str, high: str, limit: int, *, reverse: bool, skip: int) -> list[str]:
        query = "SELECT key FROM entries WHERE space = ? AND key >= ? AND key < ? ORDER BY key {} LIMIT ? OFFSET ?"
        with self._connection.held() as db:
            rows = db.execute(query.format("DESC" if reverse else ""), (self._space, low, high, limit, skip))
            return [key for (key,) in rows.fetchall()]


class SqliteStore:
    def __init__(self, path: str) -> None:
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            # Two connections, so that a scrape never waits for a commit. Resolved, so no name is special.
            self._writer, self._reader = (_Connection(str(Path(path).resolve())) for _ in range(2))
            db = self._writer.db
            application, version = (db.execute(f"PRAGMA {p}").fetchone()[0] for p in ("application_id", "user_version"))
            if application != _APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{path} is another program's database. Pass another --store.")
            if version > FORMAT:
                raise InputError(f"{path} has format {version}; this release reads up to {FORMAT}. Upgrade lingdrift.")
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")  # a reply must outlast a power cut, not just a crash
            db.execute("PRAGMA secure_delete = ON")  # queued text is overwritten once it is scored
            db.execute("PRAGMA journal_size_limit = 8388608")
            db.executescript(_SCHEMA)
            db.execute("UPDATE queue SET taken = 0 WHERE taken > 0")  # most likely by a process that died
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot open the store {path}: {error}. Pass another --store.") from error
        self.queue = _Queue(self._writer, self._reader)

    def read(self, space: str) -> Space:
        return Space(_Reader(self._reader, space))

    def change(self, space: str, change: Callable[[Space], T]) -> T:
        with self._writer.writing() as db:
            result = change(view := Space(_Reader(self._writer, space)))
            puts, deletes = view.writes()
            db.executemany("DELETE FROM entries WHERE space = ? AND key = ?", [(space, key) for key in deletes])
            db.executemany(
                "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                [(space, *item) for item in puts.items()],
            )
        return result

    def drop(self, space: str) -> None:
        query = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE space = ? LIMIT 5000)"
        while True:
            with self._writer.writing() as db:
                if not db.execute(query, (space,)).rowcount:
                    return
            time.sleep(0.01)  # let live traffic have the lock

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        for connection in (self._reader, self._writer):
            with connection.held() as db:
                db.close()


class _Queue:
    def __init__(self, writer: _Connection, reader: _Connection) -> None:
        self._writer, self._reader = writer, reader
        self._added = threading.Event()

    def put(self, payloads: Sequence[bytes], limit: int) -> bool:
        with self._writer.writing() as db:
            waiting, set_aside, _ = _depth(db)
            if waiting + set_aside + len(payloads) > limit:
                return False
            now = time.time()
            db.executemany("INSERT INTO queue (queued, payload) VALUES (?, ?)", [(now, p) for p in payloads])
        self._added.set()
        return True

    def take(self, consumer: str, count: int, reclaim_after: float, wait: float) -> list[Entry]:
        self._added.clear()
        now = time.time()
        with self._writer.writing() as db:
            rows = db.execute(
                "UPDATE queue SET taken = ?, deliveries = deliveries + 1 "
                "WHERE id IN (SELECT id FROM queue WHERE taken <= ? ORDER BY id LIMIT ?) "
                "RETURNING id, payload, deliveries",
                (now, now - reclaim_after, count),
            ).fetchall()
        if not rows:
            self._added.wait(wait)
        return [Entry(str(number), payload, deliveries) for number, payload, deliveries in sorted(rows)]

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        with self._writer.writing() as db:
            db.executemany("DELETE FROM queue WHERE id = ?", [(entry.id,) for entry in entries])

    def set_aside(self, entry: Entry, reason: str) -> None:
        with self._writer.writing() as db:
            if db.execute("DELETE FROM queue WHERE id = ?", (entry.id,)).rowcount:
                db.execute("INSERT INTO set_aside VALUES (?, ?, ?)", (entry.id, reason, entry.payload))

    def clear_set_aside(self, *, requeue: bool) -> int:
        with self._writer.writing() as db:
            if requeue:
                db.execute("INSERT INTO queue (queued, payload) SELECT ?, payload FROM set_aside", (time.time(),))
            return db.execute("DELETE FROM set_aside").rowcount

    def depth(self) -> Depth:
        with self._reader.held() as db:
            return _depth(db)


def _depth(db: sqlite3.Connection) -> Depth:
    query = "SELECT (SELECT count(*) FROM queue), (SELECT count(*) FROM set_aside), (SELECT min(queued) FROM queue)"
    return Depth(*db.execute(query).fetchone())
