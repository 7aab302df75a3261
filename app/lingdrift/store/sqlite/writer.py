"""The changes that go into the journal, within one SQLite transaction. The Redis scripts do the same."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from lingdrift.store.rows import (
    ERASED,
    NUMBER_BYTES,
    PLACE_BYTES,
    ChangeKind,
    Index,
    NewRow,
    Revision,
    StoredRow,
    erased_mark,
    framed,
    label_index,
    model_version_of,
    pack_change,
)
from lingdrift.store.sqlite.database import among

_PLACE = "INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?)"
MARK_ERASED = "INSERT OR REPLACE INTO erased VALUES (?, ?, ?)"
PUT_LABEL = "INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)"


class Writer:
    def __init__(self, db: sqlite3.Connection, monitor: int, last: int, ids: Sequence[str], now: float) -> None:
        self._db, self._monitor, self._last, self._now = db, monitor, last, now
        self._truths: dict[str, bytes] = dict(
            among(db, "SELECT id, truth FROM labels WHERE monitor = ? AND id IN", [monitor], ids)
        )
        self._examples: dict[str, dict[bytes, bytes]] = defaultdict(dict)
        query = "SELECT id, model_version, example FROM examples WHERE monitor = ? AND id IN"
        for identifier, version, example in among(db, query, [monitor], ids):
            self._examples[identifier][version] = example
        marks = {erased_mark(identifier): identifier for identifier in ids}
        for (mark,) in among(db, "SELECT mark FROM erased WHERE monitor = ? AND mark IN", [monitor], list(marks)):
            self._truths[marks[mark]] = bytes([ERASED])
        self._changes: list[tuple[int, int, bytes]] = []

    def append(self, row: NewRow) -> bool:
        truth, examples = self._truths.get(row.id, b""), self._examples[row.id]
        if row.replaces:
            if examples.get(row.model_version, b"")[:PLACE_BYTES] != row.replaces:
                return False
            delete_places(self._db, self._monitor, [row.replaces])
            query = "DELETE FROM examples WHERE monitor = ? AND id = ? AND model_version = ?"
            self._db.execute(query, (self._monitor, row.id, row.model_version))
            self._note(ChangeKind.ERASED, StoredRow(row.id, examples.pop(row.model_version), truth), truth)
        new = row.model_version not in examples and not (truth and truth[0] >= ERASED)
        if new:
            place = row.segment_and_time + (self._last + 1).to_bytes(NUMBER_BYTES)
            example = examples[row.model_version] = place + framed(row.model_version) + row.body
            insert(self._db, self._monitor, StoredRow(row.id, example, truth), row.details)
            self._note(ChangeKind.ADDED, StoredRow(row.id, example, truth), b"")
        if row.label:
            self.revise(row.label)
        return new

    def revise(self, revision: Revision) -> list[StoredRow]:
        before = self._truths.get(revision.id, b"")
        truth = revision.applied(before)
        rows = [StoredRow(revision.id, example, truth) for example in self._examples[revision.id].values()]
        if truth != before:
            self._set_truth(revision.id, truth, waiting=not rows)
            for row in rows:
                place = row.example[:PLACE_BYTES]
                if label_index(before) not in (0, label_index(truth)):
                    query = "DELETE FROM places WHERE monitor = ? AND kind = ? AND place = ?"
                    self._db.execute(query, (self._monitor, label_index(before), place))
                self._db.execute(_PLACE, (self._monitor, label_index(truth), place, row.id))
                self._note(ChangeKind.RELABELLED, row, before)
        return rows

    def erase(self, identifier: str) -> int:
        truth, examples = self._truths.get(identifier, b""), list(self._examples.pop(identifier, {}).values())
        delete_places(self._db, self._monitor, [example[:PLACE_BYTES] for example in examples])
        self._db.execute("DELETE FROM examples WHERE monitor = ? AND id = ?", (self._monitor, identifier))
        self._db.execute("DELETE FROM labels WHERE monitor = ? AND id = ?", (self._monitor, identifier))
        self._db.execute(MARK_ERASED, (self._monitor, erased_mark(identifier), self._now))
        for example in examples:
            self._note(ChangeKind.ERASED, StoredRow(identifier, example, truth), truth)
        return len(examples)

    def finish(self) -> None:
        self._db.executemany("INSERT INTO journal VALUES (?, ?, ?)", self._changes)

    def _set_truth(self, identifier: str, truth: bytes, *, waiting: bool) -> None:
        self._truths[identifier] = truth
        self._db.execute(PUT_LABEL, (self._monitor, identifier, truth, self._now if waiting else None))

    def _note(self, kind: ChangeKind, row: StoredRow, before: bytes) -> None:
        self._last += 1
        self._changes.append((self._monitor, self._last, pack_change(kind, row, before)))


def insert(db: sqlite3.Connection, monitor: int, row: StoredRow, details: bytes | None) -> None:
    place = row.example[:PLACE_BYTES]
    db.execute(
        "INSERT INTO examples VALUES (?, ?, ?, ?)", (monitor, row.id, model_version_of(row.example), row.example)
    )
    db.execute(_PLACE, (monitor, 0, place, row.id))
    if details:
        db.execute("INSERT INTO details VALUES (?, ?, ?)", (monitor, place, details))
    if row.truth:
        db.execute(PUT_LABEL, (monitor, row.id, row.truth, None))
        db.execute(_PLACE, (monitor, label_index(row.truth), place, row.id))


def delete_places(db: sqlite3.Connection, monitor: int, places: Sequence[bytes]) -> None:
    for index in (Index.EXAMPLES, Index.RANDOM_LABELS, Index.UNMARKED_LABELS):
        among(db, "DELETE FROM places WHERE monitor = ? AND kind = ? AND place IN", [monitor, int(index)], places)
    among(db, "DELETE FROM details WHERE monitor = ? AND place IN", [monitor], places)
