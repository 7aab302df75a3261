"""One monitor's state in SQLite."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from lingdrift.store.interface import Document, Journal, Waiting
from lingdrift.store.rows import ERASED, PLACE_BYTES, Index, NewRow, Revision, StoredRow, erased_mark, framed, unframed
from lingdrift.store.sqlite.database import Database, among
from lingdrift.store.sqlite.room import NEW, QUEUED
from lingdrift.store.sqlite.writer import MARK_ERASED, PUT_LABEL, Writer, delete_places, insert

_STEP = 1000
_TABLES = {
    "names": "number", "segments": "name", "examples": "id", "places": "place", "details": "place", "labels": "id",
    "journal": "number", "roll_ups": "key", "documents": "kind", "erased": "mark",
}  # fmt: skip
_ID = "(SELECT id FROM monitors WHERE name = ?)"
_LAST = "max(trimmed, coalesce((SELECT max(number) FROM journal WHERE monitor = monitors.id), 0))"
_NAME = "(SELECT name FROM names WHERE monitor = monitors.id AND number = ?)"


class SqliteState:
    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name

    def names(self, start: int) -> list[str]:
        return self._column(f"SELECT name FROM names WHERE monitor = {_ID} AND number >= ? ORDER BY number", start)

    def intern(self, names: Sequence[str], epoch: str) -> None:
        following = "(SELECT max(number) + 1 FROM names WHERE monitor = ?1)"
        with self._writing() as (db, monitor):
            db.execute("INSERT OR IGNORE INTO names VALUES (?, 0, ?)", (monitor, epoch))
            db.executemany(f"INSERT OR IGNORE INTO names VALUES (?1, {following}, ?2)", [(monitor, n) for n in names])

    def claim_segment(self, name: str, now: float, since: float, limit: int) -> bool:
        with self._writing() as (db, monitor):
            used = db.execute("SELECT name FROM segments WHERE monitor = ? AND used >= ?", (monitor, since)).fetchall()
            if (name,) not in used and len(used) >= limit:
                return False
            upsert = (
                "INSERT INTO segments VALUES (?, ?, ?) ON CONFLICT (monitor, name) DO UPDATE SET used = max(used, ?3)"
            )
            db.execute(upsert, (monitor, name, now))
        return True

    def segments(self) -> dict[str, float]:
        return dict(self._rows(f"SELECT name, used FROM segments WHERE monitor = {_ID}"))

    def retire_segment(self, name: str, used: float) -> None:
        with self._writing() as (db, monitor):
            db.execute("UPDATE segments SET used = ? WHERE monitor = ? AND name = ?", (used, monitor, name))

    def drop_segment(self, name: str, before: float) -> None:
        with self._writing() as (db, monitor):
            db.execute("DELETE FROM segments WHERE monitor = ? AND name = ? AND used < ?", (monitor, name, before))

    def append(self, rows: Sequence[NewRow], epoch: str, names: int, now: float, *, force: bool) -> list[bool] | None:
        with self._database.writing(QUEUED if force else NEW) as db:
            if not (found := self._having(db, epoch, names)):
                return None
            writer = Writer(db, *found, [row.id for row in rows], now)
            new = [writer.append(row) for row in rows]
            writer.finish()
        return new

    def note(self, changes: Sequence[bytes], epoch: str, names: int) -> bool:
        with self._database.writing(QUEUED) as db:
            if found := self._having(db, epoch, names):
                numbered = enumerate(changes, found[1] + 1)
                db.executemany("INSERT INTO journal VALUES (?, ?, ?)", [(found[0], *each) for each in numbered])
        return bool(found)

    def label(self, revisions: Sequence[Revision], now: float, *, force: bool) -> list[list[StoredRow]]:
        with self._database.writing(QUEUED if force else NEW) as db:
            return self.label_within(db, revisions, now)

    def label_within(self, db: sqlite3.Connection, revisions: Sequence[Revision], now: float) -> list[list[StoredRow]]:
        with self._changing(db, [revision.id for revision in revisions], now) as writer:
            return [writer.revise(revision) for revision in revisions]

    def erase(self, ids: Sequence[str], now: float) -> int:
        with self._database.writing() as db, self._changing(db, ids, now) as writer:
            return sum(map(writer.erase, ids))

    def expire(self, entries: Sequence[tuple[bytes, str]]) -> None:
        with self._writing() as (db, monitor):
            delete_places(db, monitor, [place for place, _ in entries])
            query = f"DELETE FROM examples WHERE monitor = ? AND id = ? AND substr(example, 1, {PLACE_BYTES}) = ?"
            db.executemany(query, [(monitor, identifier, place) for place, identifier in entries])
            orphaned = "waiting IS NULL AND NOT EXISTS (SELECT 1 FROM examples WHERE monitor = ?1 AND id = ?2)"
            query = f"DELETE FROM labels WHERE monitor = ?1 AND id = ?2 AND {orphaned}"
            db.executemany(query, [(monitor, identifier) for _, identifier in entries])
        self._database.holds_deleted_text = True

    def expire_waiting(self, before: float, most: int, step: int) -> int:
        waiting = f"FROM labels INDEXED BY labels_waiting WHERE monitor = {_ID} AND waiting IS NOT NULL"
        excess = self._column(f"SELECT count(*) {waiting}")[0] - most
        oldest = self._rows(f"SELECT id, truth, waiting {waiting} ORDER BY waiting LIMIT ?", step)
        due = [Waiting(*row) for n, row in enumerate(oldest) if row[2] < before or n < excess]
        if due or self._column(f"SELECT 1 FROM erased WHERE monitor = {_ID} AND since < ? LIMIT 1", before):
            with self._writing() as (db, monitor):
                query = "DELETE FROM labels WHERE monitor = ? AND waiting IS NOT NULL AND id IN"
                among(db, query, [monitor], [each.id for each in due])
                marks = [(monitor, erased_mark(each.id), each.since) for each in due if each.truth[0] >= ERASED]
                db.executemany(MARK_ERASED, marks)
                db.execute("DELETE FROM erased WHERE monitor = ? AND since < ?", (monitor, before))
        return len(due)

    def count(self) -> int:
        return int(self._column(f"SELECT count(*) FROM places WHERE monitor = {_ID} AND kind = 0")[0])

    def rows(self, ids: Sequence[str]) -> list[StoredRow]:
        query = f"SELECT id, example, truth FROM examples LEFT JOIN labels USING (monitor, id) WHERE monitor = {_ID}"
        return [StoredRow(i, example, truth or b"") for i, example, truth in self._among(f"{query} AND id IN", ids)]

    def index(
        self, index: Index, low: bytes, high: bytes, limit: int, *, reverse: bool = False, skip: int = 0
    ) -> list[tuple[bytes, str]]:
        source = "'' FROM details WHERE" if index == Index.DETAILS else f"id FROM places WHERE kind = {index:d} AND"
        query = f"SELECT place, {source} monitor = {_ID} AND place >= ? AND place < ? ORDER BY place"
        return self._rows(f"{query} {'DESC' * reverse} LIMIT ? OFFSET ?", low, high, limit, skip)

    def containing(self, part: bytes) -> list[str]:
        return self._column(f"SELECT id FROM examples WHERE monitor = {_ID} AND instr(example, ?)", part)

    def labelled_ids(self) -> Iterator[list[str]]:
        query, ids = f"SELECT id FROM labels WHERE monitor = {_ID} AND id > ? ORDER BY id LIMIT ?", [""]
        while ids := self._column(query, ids[-1], _STEP):
            yield ids

    def details(self, places: Sequence[bytes]) -> list[bytes | None]:
        found = dict(self._among(f"SELECT place, value FROM details WHERE monitor = {_ID} AND place IN", places))
        return [found.get(place) for place in places]

    def drop_details(self, places: Sequence[bytes]) -> None:
        with self._writing() as (db, monitor):
            among(db, "DELETE FROM details WHERE monitor = ? AND place IN", [monitor], places)
        self._database.holds_deleted_text = True

    def journal(self, after: int, limit: int) -> Journal:
        with self._database.reading() as db:
            query = f"SELECT id, {_NAME}, trimmed, rolled_up, {_LAST} FROM monitors WHERE name = ?"
            monitor, epoch, trimmed, rolled_up, last = db.execute(query, (0, self._name)).fetchone() or (0, "", 0, 0, 0)
            query = "SELECT change FROM journal WHERE monitor = ? AND number > ? ORDER BY number LIMIT ?"
            changes = db.execute(query, (monitor, after, limit)).fetchall() if trimmed <= after < last else []
        return Journal(epoch or "", trimmed, rolled_up, last, b"".join([change for (change,) in changes]))

    def trim_journal(self, through: int) -> None:
        journal = self.journal(0, 0)
        through = min(through, journal.rolled_up)
        for start in range(journal.trimmed, through, _STEP):  # in steps, since the log takes a copy of what is deleted
            with self._writing() as (db, monitor):
                last = min(start + _STEP, through)
                db.execute("DELETE FROM journal WHERE monitor = ? AND number <= ?", (monitor, last))
                db.execute("UPDATE monitors SET trimmed = max(trimmed, ?) WHERE id = ?", (last, monitor))

    def roll_ups(self, keys: Sequence[bytes]) -> list[bytes | None]:
        found = dict(self._among(f"SELECT key, value FROM roll_ups WHERE monitor = {_ID} AND key IN", keys))
        return [found.get(key) for key in keys]

    def roll_up_keys(self, low: bytes, high: bytes, suffix: bytes = b"") -> list[bytes]:
        query = f"SELECT key FROM roll_ups WHERE monitor = {_ID} AND key >= ? AND key < ?"
        if suffix:
            return self._column(f"{query} AND substr(key, ?) = ? ORDER BY key", low, high, -len(suffix), suffix)
        return self._column(f"{query} ORDER BY key", low, high)

    def roll_up(self, after: int, through: int, values: Mapping[bytes, bytes]) -> bool:
        with self._writing() as (db, monitor):
            query = "UPDATE monitors SET rolled_up = ? WHERE id = ? AND rolled_up = ?"
            if not db.execute(query, (through, monitor, after)).rowcount:
                return False
            upsert = "INSERT INTO roll_ups VALUES (?, ?, ?) ON CONFLICT (monitor, key) DO UPDATE SET value = ?3"
            db.executemany(upsert, [(monitor, *item) for item in values.items()])
        return True

    def import_roll_ups(self, values: Mapping[bytes, bytes]) -> None:
        with self._writing() as (db, monitor):
            db.executemany("INSERT OR IGNORE INTO roll_ups VALUES (?, ?, ?)", [(monitor, *i) for i in values.items()])

    def drop_roll_ups(self, keys: Sequence[bytes]) -> None:
        with self._writing() as (db, monitor):
            among(db, "DELETE FROM roll_ups WHERE monitor = ? AND key IN", [monitor], keys)

    def document_keys(self, kind: str) -> list[str]:
        return self._column(f"SELECT key FROM documents WHERE monitor = {_ID} AND kind = ?", kind)

    def documents(self, kind: str, keys: Sequence[str] | None = None) -> dict[str, bytes]:
        query = f"SELECT key, value FROM documents WHERE monitor = {_ID} AND kind = ?"
        return dict(self._rows(query, kind) if keys is None else self._among(f"{query} AND key IN", keys, kind))

    def add_document(self, kind: str, key: str, value: bytes) -> bool:
        with self._writing() as (db, monitor):
            return bool(
                db.execute("INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?)", (monitor, kind, key, value)).rowcount
            )

    def drop_document(self, kind: str, key: str) -> bool:
        with self._writing() as (db, monitor):
            query = "DELETE FROM documents WHERE monitor = ? AND kind = ? AND key = ?"
            return bool(db.execute(query, (monitor, kind, key)).rowcount)

    def swap_document(
        self, kind: str, key: str, old: bytes | None, new: bytes | None, also: Sequence[Document] = ()
    ) -> bool:
        with self._writing() as (db, monitor):
            own, values = "FROM documents WHERE monitor = ? AND kind = ? AND key = ?", (monitor, kind, key)
            if (db.execute(f"SELECT value {own}", values).fetchone() or [None])[0] != old:
                return False
            db.execute(f"DELETE {own}", values)
            added = [*also] if new is None else [*also, Document(kind, key, new)]
            db.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", [(monitor, *each) for each in added])
        return True

    def document_kinds(self) -> list[str]:
        return self._column(f"SELECT DISTINCT kind FROM documents WHERE monitor = {_ID}")

    def waiting_labels(self) -> Iterator[list[Waiting]]:
        query = f"SELECT id, truth, waiting FROM labels WHERE monitor = {_ID} AND waiting IS NOT NULL AND id > ?"
        last = ""
        while rows := self._rows(f"{query} ORDER BY id LIMIT ?", last, _STEP):
            yield [Waiting(*row) for row in rows]
            last = rows[-1][0]

    def erased(self) -> dict[str, float]:
        return dict(self._rows(f"SELECT mark, since FROM erased WHERE monitor = {_ID}"))

    def load(
        self,
        rows: Sequence[tuple[StoredRow, bytes | None]] = (),
        waiting: Sequence[Waiting] = (),
        erased: Mapping[str, float] | None = None,
    ) -> None:
        with self._writing() as (db, monitor):
            for row, details in rows:
                insert(db, monitor, row, details)
            db.executemany(PUT_LABEL, [(monitor, *each) for each in waiting])
            db.executemany(MARK_ERASED, [(monitor, *each) for each in (erased or {}).items()])

    def load_journal(self, rolled_up: int, changes: Sequence[bytes]) -> bool:
        with self._writing() as (db, monitor):
            query = f"UPDATE monitors SET trimmed = ?1, rolled_up = ?1 WHERE id = ?2 AND {_LAST} = 0"
            if not db.execute(query, (rolled_up, monitor)).rowcount:
                return False
            each = enumerate((framed(change) for batch in changes for change in unframed(batch)), rolled_up + 1)
            db.executemany("INSERT INTO journal VALUES (?, ?, ?)", ((monitor, *change) for change in each))
        return True

    def drop(self) -> None:
        for table, key in _TABLES.items():
            some = f"SELECT {key} FROM {table} WHERE monitor = ?1 LIMIT {_STEP}"
            while True:
                with self._writing() as (db, monitor):
                    if not db.execute(
                        f"DELETE FROM {table} WHERE monitor = ?1 AND {key} IN ({some})", (monitor,)
                    ).rowcount:
                        break
                time.sleep(0.01)  # let live traffic have the lock
        with self._writing() as (db, monitor):
            db.execute("DELETE FROM monitors WHERE id = ?", (monitor,))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._database.reading() as db:
            return db.execute(query, (self._name, *values)).fetchall()

    def _column(self, query: str, *values: object) -> list[Any]:
        return [value for (value,) in self._rows(query, *values)]

    def _among(self, query: str, keys: Sequence[object], *values: object) -> list[Any]:
        with self._database.reading() as db:
            return among(db, query, [self._name, *values], keys)

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        with self._database.writing() as db:
            yield db, self._number(db)

    def _having(self, db: sqlite3.Connection, epoch: str, names: int) -> tuple[int, int] | None:
        """Its number and its last change, if it still has those names."""
        query = f"SELECT id, {_LAST}, {_NAME}, {_NAME} FROM monitors WHERE name = ?"
        found = db.execute(query, (0, names - 1, self._name)).fetchone()
        return (found[0], found[1]) if found and found[2] == epoch and found[3] is not None else None

    def _number(self, db: sqlite3.Connection) -> int:
        found = db.execute(f"SELECT {_ID}", (self._name,)).fetchone()[0]
        return found or db.execute("INSERT INTO monitors (name) VALUES (?)", (self._name,)).lastrowid or 0

    @contextmanager
    def _changing(self, db: sqlite3.Connection, ids: Sequence[str], now: float) -> Iterator[Writer]:
        monitor = self._number(db)
        (last,) = db.execute(f"SELECT {_LAST} FROM monitors WHERE id = ?", (monitor,)).fetchone()
        yield (writer := Writer(db, monitor, last, ids, now))
        writer.finish()
