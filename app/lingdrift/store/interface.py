"""What monitors ask of a store. Each write is atomic, durable and idempotent, and writers never conflict.

A monitor's state is its examples, their labels, and a journal of every change to either. Writers only append.
Readers follow the journal, and a periodic task adds it to the roll-ups (sums by time), so neither costs more than
what has changed.

Here examples are bytes; `records` gives them their meaning. Every method raises StoreError if the store is away,
and WritesRefusedError if it can only be read.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from lingdrift.errors import StoreError
from lingdrift.store.rows import Index, NewRow, Revision, StoredRow

FORMAT = 2


class WritesRefusedError(StoreError):
    """The store can still be read."""


class StoreFullError(WritesRefusedError):
    """The store can be read and pruned, but takes nothing new."""


class Journal(NamedTuple):
    epoch: str  # changes if the store loses this monitor's state
    trimmed: int  # changes up to this number are gone
    rolled_up: int  # and up to this one, in the roll-ups
    last: int
    changes: bytes  # those asked for, each framed


class Document(NamedTuple):
    kind: str
    key: str
    value: bytes


class Waiting(NamedTuple):
    """A label whose example has not come."""

    id: str
    truth: bytes
    since: float


class MonitorState(Protocol):
    """One monitor's part of a store. With `force`, a write goes through even if Redis is full."""

    def names(self, start: int) -> list[str]:
        """The strings that records refer to by number, from that number on."""

    def intern(self, names: Sequence[str], epoch: str) -> None:
        """Number those that are new. `epoch` becomes name 0 if there is none."""

    def claim_segment(self, name: str, now: float, since: float, limit: int) -> bool:
        """Mark the segment as in use. False, and it is not, if `limit` others have been used since `since`."""

    def segments(self) -> dict[str, float]:
        """When each was last claimed."""

    def retire_segment(self, name: str, used: float) -> None:
        """Date its last use back, so that it gives up its place."""

    def drop_segment(self, name: str, before: float) -> None: ...

    def append(self, rows: Sequence[NewRow], epoch: str, names: int, now: float, *, force: bool) -> list[bool] | None:
        """Whether each row was new.

        The rows refer to the first `names` names of that `epoch`. If the store has lost those, it writes nothing and
        returns None.
        """

    def note(self, changes: Sequence[bytes], epoch: str, names: int) -> bool:
        """Add changes to the journal alone. False if the store has lost the names, as in `append`."""

    def label(self, revisions: Sequence[Revision], now: float, *, force: bool) -> list[list[StoredRow]]:
        """Apply each, and return its id's examples. A label whose example has not come is kept until it does."""

    def erase(self, ids: Sequence[str], now: float) -> int:
        """Take their examples and labels out of everything, and refuse these ids from now on. Counts the examples."""

    def expire(self, entries: Sequence[tuple[bytes, str]]) -> None:
        """Delete these examples, by place and id. The roll-ups keep their sums."""

    def expire_waiting(self, before: float, most: int, step: int) -> int:
        """Delete up to `step` of the labels that have no example: those older than `before`, or beyond `most`.

        Ids that were erased before then are no longer refused.
        """

    def count(self) -> int: ...

    def rows(self, ids: Sequence[str]) -> list[StoredRow]: ...

    def index(
        self, index: Index, low: bytes, high: bytes, limit: int, *, reverse: bool = False, skip: int = 0
    ) -> list[tuple[bytes, str]]:
        """The places with low <= place < high, in order, and their ids."""

    def containing(self, part: bytes) -> list[str]:
        """The ids of the examples that have these bytes. One may come twice."""

    def labelled_ids(self) -> Iterator[list[str]]:
        """In batches. An id may come twice."""

    def details(self, places: Sequence[bytes]) -> list[bytes | None]: ...

    def drop_details(self, places: Sequence[bytes]) -> None: ...

    def journal(self, after: int, limit: int) -> Journal: ...

    def trim_journal(self, through: int) -> None:
        """Never beyond what is rolled up."""

    def roll_ups(self, keys: Sequence[bytes]) -> list[bytes | None]: ...

    def roll_up_keys(self, low: bytes, high: bytes, suffix: bytes = b"") -> list[bytes]:
        """The keys with low <= key < high that end with `suffix`, in order."""

    def roll_up(self, after: int, through: int, values: Mapping[bytes, bytes]) -> bool:
        """Write them, unless another process has rolled up beyond `after`, and so has done this work."""

    def import_roll_ups(self, values: Mapping[bytes, bytes]) -> None: ...

    def drop_roll_ups(self, keys: Sequence[bytes]) -> None: ...

    def document_keys(self, kind: str) -> list[str]: ...

    def documents(self, kind: str, keys: Sequence[str] | None = None) -> dict[str, bytes]:
        """Small things: alarms, reviews and profile versions."""

    def add_document(self, kind: str, key: str, value: bytes) -> bool:
        """True for the one caller that was first."""

    def drop_document(self, kind: str, key: str) -> bool:
        """True for the one caller that was first."""

    def swap_document(
        self, kind: str, key: str, old: bytes | None, new: bytes | None, also: Sequence[Document] = ()
    ) -> bool:
        """If it is still `old`, make it `new` and add the others, all at once. None stands for no document."""

    def drop(self) -> None: ...

    # For copying a store.

    def document_kinds(self) -> list[str]: ...

    def waiting_labels(self) -> Iterator[list[Waiting]]: ...

    def erased(self) -> dict[str, float]:
        """The `erased_mark` of each id that is refused, and since when."""

    def load(
        self,
        rows: Sequence[tuple[StoredRow, bytes | None]] = (),
        waiting: Sequence[Waiting] = (),
        erased: Mapping[str, float] | None = None,
    ) -> None:
        """Add them as they are, with nothing in the journal. Each row comes with its details, and must be new."""

    def load_journal(self, rolled_up: int, changes: Sequence[bytes]) -> bool:
        """Start the journal after `rolled_up`, with these batches. False if it has already started."""


class Entry(NamedTuple):
    id: str
    payload: bytes
    deliveries: int
    queued: float


class Depth(NamedTuple):
    waiting: int  # those being scored included
    set_aside: int
    oldest: float | None  # when the first that waits was queued
    size: int  # bytes, of both


class Traffic(NamedTuple):
    """The first two are running totals over every replica. They may start again."""

    offered: int  # to `--sample-rate auto`
    queued: int
    waiting: int


class Limit(NamedTuple):
    entries: int
    size: int  # bytes


class Queue(Protocol):
    def put(self, payloads: Sequence[bytes], limit: Limit, *, set_aside: bool = False) -> bool:
        """Add all of them durably; or none, if with those set aside the queue would pass the limit."""

    def take(self, consumer: str, count: int, reclaim_after: float, wait: float) -> list[Entry]:
        """Entries that are new, or that were taken `reclaim_after` seconds ago and never acknowledged."""

    def acknowledge(self, entries: Sequence[Entry]) -> None: ...

    def postpone(self, consumer: str, entries: Sequence[Entry]) -> None:
        """Leave them to be taken again after `reclaim_after`, without counting this delivery."""

    def set_aside(self, entry: Entry, reason: str) -> None: ...

    def clear_set_aside(self, *, requeue: bool) -> int: ...

    def erase(self, doomed: Callable[[Sequence[bytes]], Sequence[bool]]) -> int:
        """Delete the entries, waiting or set aside, that `doomed` picks. It is given their payloads in batches."""

    def payloads(self, *, set_aside: bool) -> Iterator[list[bytes]]:
        """Those that are there now, in batches."""

    def depth(self) -> Depth: ...

    def traffic(self, offered: int) -> Traffic:
        """After adding so many to the examples that were offered."""


Call = dict[str, bytes]  # its parts, by name


class Calls(Protocol):
    """Logged model calls whose request or response has come, and that wait for the other."""

    def add(self, name: str, parts: Call, now: float, limit: Limit) -> Call | None:
        """The whole call so far, in which a part that came earlier wins. None if there is no room."""

    def oldest(self, before: float, limit: int, skip: int = 0) -> dict[str, Call]: ...

    def remove(self, name: str) -> None: ...


class Released(Protocol):
    """State of format 1 that is not yet migrated: named spaces of ordered keys with JSON values."""

    def spaces(self) -> list[str]: ...

    def get(self, space: str, keys: Sequence[str]) -> list[Any]: ...

    def keys(self, space: str, low: str, high: str, limit: int) -> list[str]: ...

    def put(self, space: str, key: str, value: object) -> None: ...

    def delete(self, space: str, keys: Sequence[str]) -> None: ...


class Store(Protocol):
    @property
    def queue(self) -> Queue: ...

    @property
    def calls(self) -> Calls: ...

    @property
    def released(self) -> Released: ...

    def monitor(self, name: str) -> MonitorState: ...

    def label(self, revisions: Mapping[str, Sequence[Revision]], now: float) -> dict[str, list[list[StoredRow]]]:
        """As `MonitorState.label`, for several monitors by name: in all of them, or in none."""

    def monitors(self) -> dict[str, float]:
        """Each one's name, and until when its examples are wanted."""

    def check(self, leases: Mapping[str, float] | None = None) -> None:
        """Make a write that a full store refuses. `leases` says until when each monitor's examples are wanted."""

    def short_of_room(self) -> bool:
        """Whether it is full, or nearly, and deleting examples would help."""

    def scrub(self) -> None:
        """Clear scored texts out of the store's files, where that is cheap."""

    def rewrite(self) -> list[str]:
        """Write the store's files anew, without anything that was deleted. Returns what is left for its operator."""

    def warnings(self) -> list[str]:
        """Settings of the store under which acknowledged examples could be lost."""

    def close(self) -> None: ...
